// Timings with a purpose: picking the fastest candidate, and getting samples that nothing disturbed.
#pragma once

#include <vector>

#include "measure/timing/timer.hpp"
#include "results/results.hpp"

namespace warpsmith {

struct Race {
  std::vector<std::vector<double>> samples_ns;  ///< Of each contender, for as long as it stayed in.
  std::size_t winner = 0;  ///< Its time is biased low by the choice, so it must be measured again.
};

/// Successive halving: samples in rounds. Each drops the slower half, and whatever is far behind. After
/// `budget_s` no further round starts, and the leader wins.
Race race_by_halving(const std::vector<const Batch*>& batches, double budget_s, Monitor& monitor);

struct TimingSettings {
  bool warm = false;
  StopRule stop;
  int retries = 2;  ///< Of a disturbed timing, before it is marked so.
  TimingMethod method = TimingMethod::in_program;
};

/// For passing settings to a worker.
void to_json(Json& json, const TimingSettings& settings);
void from_json(const Json& json, TimingSettings& settings);

struct Timing {
  std::vector<std::vector<double>> samples_ns;
  std::vector<int> launches_per_sample;
  Conditions conditions;
};

/// Runs `work` under a new monitor. While that reports a disturbance it pauses and starts again, up to
/// `retries` times. Returns the conditions of the last attempt.
Conditions until_undisturbed(const std::function<std::unique_ptr<Monitor>()>& make_monitor, int retries,
                             const std::function<void(Monitor&)>& work);

/// Samples so, under the device's monitor.
Timing time_undisturbed(const Device& device, const std::vector<const Batch*>& batches,
                        const TimingSettings& settings);

/// Gives `result` the samples of one contender, and the status `ok` or `disturbed`.
void record_timing(Result& result, const Timing& timing, std::size_t contender);

}  // namespace warpsmith
