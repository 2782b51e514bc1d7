#include "measure/timing/race.hpp"

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>
#include <numeric>
#include <thread>

#include "base/stopwatch.hpp"
#include "stats/stats.hpp"

namespace warpsmith {
namespace {

/// Every round takes about as long, so the closer the field, the more samples tell it apart.
constexpr double round_ns = 15e6;
/// A median of three survives one interruption.
constexpr double min_turns = 3;
constexpr double max_turns = 32;
constexpr double far_behind = 1.25;

/// The better half of `field`, the leader first. All have taken the same turns, so their medians compare.
std::vector<std::size_t> survivors(std::vector<std::size_t> field, const Race& race) {
  const auto time_ns = [&](std::size_t i) { return median(race.samples_ns[i]); };
  std::ranges::stable_sort(field, {}, time_ns);
  field.resize((field.size() + 1) / 2);
  const double limit_ns = far_behind * time_ns(field.front());
  std::erase_if(field, [&](std::size_t i) { return time_ns(i) > limit_ns; });
  return field;
}

}  // namespace

Race race_by_halving(const std::vector<const Batch*>& batches, double budget_s, Monitor& monitor) {
  const Stopwatch watch;
  Race race{.samples_ns = std::vector<std::vector<double>>(batches.size())};
  std::vector<std::size_t> field(batches.size());
  std::iota(field.begin(), field.end(), 0);
  do {
    std::vector<const Batch*> running;
    double turn_ns = 0;
    for (const std::size_t i : field) {
      running.push_back(batches[i]);
      turn_ns += batches[i]->best_ns().value_or(round_ns) * batches[i]->launches();
    }
    const auto turns = static_cast<std::int64_t>(std::clamp(round_ns / turn_ns, min_turns, max_turns));
    const auto samples_ns = sample_interleaved(running, {.warmup_turns = 0, .samples = turns}, monitor);
    for (std::size_t i = 0; i < field.size(); ++i)
      std::ranges::copy(samples_ns[i], std::back_inserter(race.samples_ns[field[i]]));
    field = survivors(field, race);
  } while (field.size() > 1 && watch.seconds() < budget_s);
  race.winner = field.front();
  return race;
}

void to_json(Json& json, const TimingSettings& settings) {
  const StopRule& stop = settings.stop;
  json = {settings.warm,  settings.retries, stop.warmup_s, stop.warmup_turns.value_or(-1),
          stop.precision, stop.min_samples, stop.budget_s, stop.samples.value_or(-1),
          settings.method};
}

void from_json(const Json& json, TimingSettings& settings) {
  const auto given = [](std::int64_t value) { return value < 0 ? std::nullopt : std::optional(value); };
  settings = {.warm = json[0],
              .stop = {json[2], given(json[3]), json[4], json[5], json[6], given(json[7])},
              .retries = json[1],
              .method = json[8]};
}

Conditions until_undisturbed(const std::function<std::unique_ptr<Monitor>()>& make_monitor, int retries,
                             const std::function<void(Monitor&)>& work) {
  for (int attempt = 0;; ++attempt) {
    const std::unique_ptr<Monitor> monitor = make_monitor();
    work(*monitor);
    Conditions conditions = monitor->finish();
    if (conditions.disturbance.empty() || attempt >= retries) return conditions;
    std::this_thread::sleep_for(std::chrono::milliseconds(250 << std::min(attempt, 4)));
  }
}

Timing time_undisturbed(const Device& device, const std::vector<const Batch*>& batches,
                        const TimingSettings& settings) {
  Timing timing;
  for (const Batch* batch : batches) timing.launches_per_sample.push_back(batch->launches());
  if (batches.empty()) return timing;
  timing.conditions = until_undisturbed(
      [&] { return device.monitor(); }, settings.retries,
      [&](Monitor& monitor) { timing.samples_ns = sample_interleaved(batches, settings.stop, monitor); });
  return timing;
}

void record_timing(Result& result, const Timing& timing, std::size_t contender) {
  result.status = timing.conditions.disturbance.empty() ? Status::ok : Status::disturbed;
  result.reason = timing.conditions.disturbance;
  result.samples_ns = timing.samples_ns[contender];
  result.launches_per_sample = timing.launches_per_sample[contender];
  result.core_clock_mhz = timing.conditions.core_clock_mhz;
  result.memory_clock_mhz = timing.conditions.memory_clock_mhz;
}

}  // namespace warpsmith
