// Runs the user's own kernel under the runtime's race detector, on a small problem like the one that was
// timed.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "bench/user_kernel.hpp"
#include "results/results.hpp"
#include "worker/race_detector.hpp"

namespace warpsmith {

class CandidateRaces {
 public:
  /// `worker_command` is a program that passes a request with "races" to `launch_for_race_detector`.
  CandidateRaces(std::vector<std::string> worker_command, std::string device, double timeout_s);

  /// Marks `result` wrong if there is a race, or notes why none could be looked for.
  void examine(const UserKernel& kernel, const Problem& problem, Result& result);

 private:
  std::vector<std::string> worker_command_;
  std::string device_;
  double timeout_s_;
  std::map<std::string, RaceReport> reports_;  ///< By request, since many problems shrink to one.
};

/// The worker's side.
RaceLaunch launch_for_race_detector(const Json& request);

}  // namespace warpsmith
