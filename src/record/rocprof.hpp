// Traces HIP programs by running them under ROCm's rocprofv3.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files/files.hpp"
#include "trace/trace.hpp"

namespace warpsmith {

/// Whether the machine has an AMD GPU that ROCm can compute on, and none of NVIDIA's.
bool is_amd_machine();

class RocprofRun {
 public:
  /// Nothing unless `program` is linked with HIP, or this is an AMD machine with rocprofv3.
  /// WARPSMITH_ROCPROF=always or never overrides that. Throws `missing` if rocprofv3 is needed and is absent.
  /// Make it just before the program starts: times count from then.
  static std::optional<RocprofRun> plan(const std::string& program, const Path& scratch);

  /// rocprofv3 replaces itself with the program, which so keeps its streams, its signals and its exit status.
  std::vector<std::string> command(const std::vector<std::string>& program, bool record_calls) const;

  /// What its processes wrote as they ended. Throws `bad_input` for a damaged file.
  Trace read() const;

 private:
  RocprofRun(Path profiler, Path folder);

  Path profiler_;
  Path folder_;
  std::int64_t start_ns_;
};

}  // namespace warpsmith
