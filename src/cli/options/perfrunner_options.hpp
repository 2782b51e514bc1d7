// The flags of rocMLIR's perfRunner that choose what `bench` does.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "problem/list.hpp"
#include "vendor/amd/driver_call.hpp"

namespace warpsmith::cli {

struct PerfRunnerMode {
  const char* flags;
  const char* help;
  std::vector<std::string> providers;       ///< None for the mode that tunes.
  std::string file;                         ///< Its CSV's name after the chip's; empty for the dated one.
  std::vector<std::string> mlir_providers;  ///< Take the place of `providers` where rocMLIR is under test.

  bool tunes() const { return providers.empty(); }
  /// The name that perfRunner gives this mode's results.
  std::string file_name(const std::string& chip, const std::vector<CountedProblem>& cases,
                        const std::string& gemm_library) const;
};

/// The parser writes into this object, so it stays where it is made.
class PerfRunnerOptions {
 public:
  explicit PerfRunnerOptions(Options& options);
  PerfRunnerOptions(const PerfRunnerOptions&) = delete;
  PerfRunnerOptions& operator=(const PerfRunnerOptions&) = delete;

  /// Throws `bad_input` if two modes were asked for.
  std::optional<PerfRunnerMode> mode() const;

  /// The build folders as they were named or, under a mode, as perfRunner would find them. If `device`,
  /// the request, is no AMD GPU they are all empty, with a warning for each option that was given.
  DriverSettings drivers(const std::string& device) const;

 private:
  std::array<bool, 7> chosen_{};
  std::string mlir_build_;
  std::string miopen_build_;
  std::string gen_flags_;
  std::string tuned_;
  std::string quick_;
  std::string gemm_library_;
  bool asks_for_defaults_ = false;
};

/// Puts a provider for each of rocMLIR's tuning databases after "rocmlir", or else in its place.
void add_tuned_rocmlir(std::vector<std::string>& providers, const DriverSettings& drivers,
                       bool keeps_untuned);

}  // namespace warpsmith::cli
