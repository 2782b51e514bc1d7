// What the sweeps of `bench` and `tune` share: their devices, their plan and their lanes.
#pragma once

#include <string>
#include <vector>

#include "measure/timing/race.hpp"
#include "problem/list.hpp"
#include "workflow/sweep/case_runner.hpp"

namespace warpsmith {

/// Throws `missing` if a worker has `opened` another device under the id of the one that was `chosen`.
void require_same_device(const DeviceInfo& chosen, const DeviceInfo& opened);

/// The devices of `first`'s runtime that are of its model, one for each piece of hardware. Warns of the rest.
std::vector<DeviceInfo> devices_like(const DeviceInfo& first, const Warn& warn);

/// Its method has the timing so far. Its shards are balanced by an estimate that is the same on every
/// machine.
SweepPlan plan_problems(const std::string& command, const std::vector<CountedProblem>& cases,
                        const std::optional<Shard>& shard, const TimingSettings& timing);

/// `run_cases` on a plan of `cases`, with a `ProblemLane` for each device.
template <typename ProblemLane>
StoredSweep run_problems(const SweepPlan& plan, const std::vector<DeviceInfo>& devices,
                         const std::vector<CountedProblem>& cases, const auto& settings,
                         const auto& observer) {
  CaseRunner runner{.lanes = devices.size(), .warn = observer.warn};
  runner.open = [&](std::size_t lane, const Warn& warn) {
    return std::make_unique<ProblemLane>(devices[lane], cases, settings, observer, warn);
  };
  runner.starting = [&](const StoredSweep& /*so_far*/, std::int64_t started, std::size_t place) {
    observer.starting(started, cases[place].problem);
  };
  return run_cases(plan, settings.storage, runner);
}

}  // namespace warpsmith
