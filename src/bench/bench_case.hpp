// Checks and times one problem on several providers, in this process.
#pragma once

#include <vector>

#include "device/launchable.hpp"
#include "measure/timing/race.hpp"
#include "results/results.hpp"
#include "worker/worker.hpp"

namespace warpsmith {

/// Announced while the providers take turns.
inline constexpr const char* timing_stage = "*";

/// One result for each provider, in order, with only the measured fields set. Before a provider's code
/// runs alone its name is announced, and "" before anything else. A fault is thrown.
std::vector<Result> bench_case(Device& device, const Problem& problem,
                               const std::vector<Provider*>& providers, const TimingSettings& settings,
                               const Announce& announce);

}  // namespace warpsmith
