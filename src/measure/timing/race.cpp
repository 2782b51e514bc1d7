#include "measure/timing/race.hpp"

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>
#include <numeric>
#include <thread>

#include "stats/stats.hpp"

namespace warpsmith {
namespace {

constexpr double heat_span_ns = 3e5;
/// Two samples as long as this say as much as a final of short ones.
constexpr double settling_span_ns = 3e7;
constexpr double finalist_margin = 1.2;
constexpr std::size_t max_finalists = 6;

}  // namespace

std::size_t fastest(const std::vector<Candidate>& candidates, const BatchMaker& maker) {
  if (candidates.size() == 1) return 0;
  std::vector<Batch> batches;
  batches.reserve(candidates.size());
  for (const Candidate& candidate : candidates)
    batches.push_back(maker.make(*candidate.launchable, heat_span_ns));
  std::vector<double> heat_ns(batches.size());
  std::ranges::transform(batches, heat_ns.begin(), [](const Batch& batch) {
    const double first_ns = batch.best_ns() ? *batch.best_ns() : batch.sample_ns();
    return std::min(first_ns, batch.sample_ns());
  });

  std::vector<std::size_t> order(batches.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return heat_ns[i]; });
  std::vector<const Batch*> finalists;
  for (const std::size_t i : order) {
    if (finalists.size() < max_finalists && heat_ns[i] <= finalist_margin * heat_ns[order.front()])
      finalists.push_back(&batches[i]);
  }
  const bool settled = heat_ns[order.front()] * finalists.front()->launches() > settling_span_ns;
  if (finalists.size() == 1 || settled) return order.front();

  Monitor unwatched;
  const auto samples = sample_interleaved(finalists, {.warmup_s = 0.02, .budget_s = 0.15}, unwatched);
  const auto best = std::ranges::max_element(
      samples, {}, [&](const auto& own) { return paired_speedup(samples.front(), own).value; });
  return order[static_cast<std::size_t>(best - samples.begin())];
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
