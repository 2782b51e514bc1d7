// Runs a worker under the runtime's own race detector: Oclgrind for OpenCL, compute-sanitizer for CUDA.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"

namespace warpsmith {

struct RaceReport {
  std::string tool;
  /// For each kind of fault, such as "a data race in local memory", where the first is: " at line 7".
  std::map<std::string, std::string> faults;
  /// Why races may have gone unseen, with what to install if the tool is missing; else empty.
  std::string obstacle;
};

/// The worker's answer, once it has launched the kernel.
struct RaceLaunch {
  std::string device_name;
  bool has_short_buffers = false;  ///< So an access past their ends is no fault of the kernel.
  bool should_retry = false;       ///< It could not launch, but a new process may.
};

void to_json(Json& json, const RaceLaunch& value);

/// Sends `request` to a new worker, and reads the detector's report. The request's "device" is an id, which
/// under Oclgrind is replaced by the simulator's. What was found before a timeout or a fault still counts,
/// and no `timeout_s` makes it wait longer than 20 s.
RaceReport detect_races(const std::vector<std::string>& worker_command, Json request, double timeout_s);

/// The faults in what either tool printed.
std::map<std::string, std::string> read_race_log(std::string_view log);

}  // namespace warpsmith
