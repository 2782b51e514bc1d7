// The options that choose what a problem line leaves out, and the warnings about a list.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "problem/list.hpp"

namespace warpsmith::cli {

/// Declares `--op`, `--dtype`, `--layout`, `--direction` and `--skip-damaged`. It stays where it is made, as
/// `Output` does.
class SweepOptions {
 public:
  explicit SweepOptions(Options& options);
  SweepOptions(const SweepOptions&) = delete;
  SweepOptions& operator=(const SweepOptions&) = delete;

  /// Throws `bad_input`, with the choices, for a value that is not one.
  Sweep sweep() const;
  bool skips_damaged() const { return skips_damaged_; }

 private:
  std::string operation_;
  std::vector<std::string> types_;
  std::vector<std::string> perfrunner_types_;
  std::vector<std::string> layouts_;
  std::vector<std::string> directions_;
  bool skips_damaged_ = false;
};

/// Warns of the list's skipped lines.
void warn_of_skipped(const ProblemList& list);

}  // namespace warpsmith::cli
