// Builds the kernels for a list of problems ahead of time, with no device.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "device/runtimes.hpp"
#include "generate/core/resources.hpp"
#include "tuning/tuning_db.hpp"
#include "workflow/sweep/sweep.hpp"

namespace warpsmith {

struct CompiledKernel {
  std::string problem;
  std::string label;
  std::string config;
  std::string unsupported;  ///< Why there is no kernel; empty if there is one.
  KernelResources resources;
  std::string file;    ///< Its standalone source, once exported.
  std::string tuning;  ///< "tuned", "untuned" or "stale"; empty for a configuration that was asked for.
  std::string note;    ///< Why a stale winner was ignored.
};

struct CompileSettings {
  std::vector<std::string> configs;  ///< For each problem; none means the one that `bench` would choose.
  bool all_configs = false;          ///< Every one that the cost model considers.
  std::optional<std::int64_t> top;   ///< Those that `tune --top` would try.
  TuningTable winners;               ///< Used where none of the above says what to build.
};

/// Fills the cache, on all cores, with what `bench` needs for these cases, the checker included.
std::vector<CompiledKernel> compile_cases(const Target& target, const std::vector<CountedProblem>& cases,
                                          const CompileSettings& settings);

}  // namespace warpsmith
