#include "measure/timing/timer.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <random>
#include <thread>

#include "base/arithmetic.hpp"
#include "base/stopwatch.hpp"
#include "measure/timing/surroundings.hpp"
#include "stats/stats.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t max_sets = 256;
constexpr int max_launches = 1024;
constexpr int max_isolated_launches = 8;
/// Below this, what the previous contender left in the instruction caches and clocks could show.
constexpr double lead_in_below_ns = 1e6;
/// A longer sample reaches the power limit by itself, so a longer rest would only cost time.
constexpr double longest_rest_ns = 2e7;
/// When a few turns take this long, each already averages many launches, so outliers are rare and a
/// t-interval is safe.
constexpr double long_turns_s = 2;

std::int64_t cold_bytes(const DeviceInfo& device) {
  // For a GPU, OpenCL drivers report an inner cache: 4 MiB on an H100, whose L2 has 50.
  const std::int64_t least = device.arch == "gpu" ? 256 * mebibyte : 16 * mebibyte;
  return 2 * std::max(device.cache_bytes, least);
}

/// Leaves the GPU idle after each run for as long as that took. Without a rest, large products take it to its
/// power limit, where its clock wanders by a fifth within a second and no two runs agree.
class RestingRecording final : public Recording {
 public:
  RestingRecording(std::unique_ptr<Recording> work, std::shared_ptr<OrdinaryLaunch> ordinary)
      : ordinary_(std::move(ordinary)), work_(std::move(work)) {}

  double run() override {
    ordinary_->reset_stream();
    const double duration_ns = work_->run();
    std::this_thread::sleep_for(
        std::chrono::duration<double, std::nano>(std::min(duration_ns, longest_rest_ns)));
    return duration_ns;
  }

 private:
  std::shared_ptr<OrdinaryLaunch> ordinary_;  ///< `work_` uses its kernel and its memory.
  std::unique_ptr<Recording> work_;
};

double typical_ns(const Batch& batch) {
  std::vector<double> samples(7);
  std::ranges::generate(samples, [&] { return batch.sample_ns(); });
  return median(samples);
}

/// Of a chain of a small kernel that has no operands.
double period_ns(Device& device, Launchable& launchable) {
  const BatchMaker maker(device, {BufferSet{}}, false, TimingMethod::back_to_back);
  // Alone between two timestamps such a kernel seems several times as long, and the batch is that much
  // shorter.
  return typical_ns(maker.make(launchable));
}

}  // namespace

Rotation plan_rotation(const DeviceInfo& device, std::int64_t set_bytes, bool warm) {
  if (warm) return {};
  const std::int64_t wanted = ceil_div(cold_bytes(device), std::max<std::int64_t>(set_bytes, 1));
  return {.sets = static_cast<int>(std::min(wanted, max_sets)), .flush = wanted > max_sets};
}

BatchMaker::BatchMaker(Device& device, std::vector<BufferSet> sets, bool flush, TimingMethod method)
    : device_(device),
      sets_(std::move(sets)),
      flush_buffer_(flush ? device.allocate(cold_bytes(device.info())) : nullptr) {
  if (method == TimingMethod::back_to_back || device.info().is_cpu) return;
  ordinary_ = std::make_shared<OrdinaryLaunch>(device);
  ordinary_->reset_stream();
  ordinary_ns_ = period_ns(device, *ordinary_);
}

Batch BatchMaker::make(Launchable& launchable, double span_ns, int probes) const {
  // Half of the span is for the rest.
  if (ordinary_) span_ns /= 2;
  Batch one_pass = make_pass(launchable);
  double launch_ns = one_pass.sample_ns();
  if (launch_ns >= std::max(lead_in_below_ns, span_ns / one_pass.launches())) return one_pass;

  // One interrupted probe would give this contender shorter samples than its rivals', and so fewer
  // interruptions.
  for (int probe = 1; probe < probes; ++probe) launch_ns = std::min(launch_ns, one_pass.sample_ns());
  // A second pass after one flush would find its operands in the cache.
  const int kernels_per_pass = one_pass.launches() * (ordinary_ ? 2 : 1);
  const int max_passes = flush_buffer_ ? 1 : std::max(1, max_launches / kernels_per_pass);
  const auto spanning = [&](double each_ns) {
    const double passes = std::ceil(span_ns / (each_ns * one_pass.launches()));
    return record(launchable, static_cast<int>(std::clamp<double>(passes, 1, max_passes)),
                  launch_ns < lead_in_below_ns);
  };
  Batch batch = spanning(launch_ns);
  if (!device_.info().is_cpu || batch.launches() == one_pass.launches()) return batch;

  // Waking a CPU's threads costs each sample as much as a small kernel, and erratically. Sized by a lone
  // pass, rivals' batches would differ in length, and so in what share of them that cost is.
  for (int probe = 0; probe < probes; ++probe) batch.sample_ns();
  return spanning(*batch.best_ns());
}

Batch BatchMaker::record(Launchable& launchable, int passes, bool lead_in) const {
  std::vector<Step> steps;
  if (lead_in) steps.push_back({[this, &launchable] { launchable.enqueue(sets_.back()); }});
  if (flush_buffer_) steps.push_back({[this] { device_.fill(*flush_buffer_, 1); }});
  const auto launches = [this, &launchable, passes] {
    for (int pass = 0; pass < passes; ++pass) {
      for (const BufferSet& set : sets_) {
        if (ordinary_) ordinary_->enqueue({});
        launchable.enqueue(set);
      }
    }
  };
  steps.push_back({launches, true});
  std::unique_ptr<Recording> recording = device_.record(std::move(steps));
  if (ordinary_) recording = std::make_unique<RestingRecording>(std::move(recording), ordinary_);
  return {std::move(recording), passes * static_cast<int>(sets_.size()), ordinary_ns_};
}

Batch BatchMaker::make_isolated(Launchable& launchable, const std::function<void()>& reset) const {
  // On a CPU, what a lone launch adds is the waking of threads, which is too erratic to take off.
  double bias_ns = 0;
  if (!device_.info().is_cpu) {
    EmptyLaunch empty(device_);
    empty.enqueue({});
    const double in_a_row_ns = period_ns(device_, empty);
    bias_ns =
        std::max(typical_ns(record_isolated(empty, reset, max_isolated_launches, 0)) - in_a_row_ns, 0.0);
  }

  reset();
  launchable.enqueue(sets_.front());
  device_.synchronize();
  Batch single = record_isolated(launchable, reset, 1, bias_ns);
  if (device_.info().is_cpu || single.sample_ns() >= lead_in_below_ns) return single;
  return record_isolated(launchable, reset, max_isolated_launches, bias_ns);
}

Batch BatchMaker::record_isolated(Launchable& launchable, const std::function<void()>& reset, int launches,
                                  double bias_ns) const {
  std::vector<Step> steps;
  for (int i = 0; i < launches; ++i) {
    steps.push_back({reset});
    if (flush_buffer_) steps.push_back({[this] { device_.fill(*flush_buffer_, 1); }});
    steps.push_back({[this, &launchable] { launchable.enqueue(sets_.front()); }, true});
  }
  return {device_.record(std::move(steps)), launches, bias_ns};
}

bool should_stop(const std::vector<std::vector<double>>& samples_ns, double elapsed_s, const StopRule& rule) {
  const std::int64_t count = std::ssize(samples_ns.front());
  if (rule.samples) return count >= *rule.samples;
  if (elapsed_s >= rule.budget_s)
    return count >= (elapsed_s < long_turns_s ? min_ranked_pairs : min_judged_pairs);
  // Each look is a chance to stop on a lucky interval, so look seldom.
  if (count == 0 || count % rule.min_samples != 0) return false;
  return std::ranges::all_of(samples_ns, [&](const std::vector<double>& samples) {
    return median_estimate(samples).relative_error() <= rule.precision &&
           paired_speedup(samples_ns.front(), samples).relative_error() <= rule.precision;
  });
}

bool samples_are_slow(const std::vector<double>& launches_ns, const StopRule& rule) {
  if (rule.samples || launches_ns.empty() || std::ranges::min(launches_ns) < long_launch_ns) return false;
  return 1e-9 * std::reduce(launches_ns.begin(), launches_ns.end()) * min_judged_pairs >= rule.budget_s;
}

std::vector<std::vector<double>> sample_interleaved(const std::vector<const Batch*>& batches,
                                                    const StopRule& rule, Monitor& monitor) {
  std::vector<std::vector<double>> samples_ns(batches.size());
  if (batches.empty()) return samples_ns;

  // Batches that have just run for longer than the warm-up are warm.
  double warm_s = 0;
  for (const Batch* batch : batches) warm_s += 1e-9 * batch->best_ns().value_or(0) * batch->launches();
  const Stopwatch warmup;
  for (std::int64_t turn = 0;
       rule.warmup_turns ? turn < *rule.warmup_turns : warm_s + warmup.seconds() < rule.warmup_s; ++turn) {
    for (const Batch* batch : batches) batch->sample_ns();
  }

  std::vector<std::size_t> order(batches.size());
  std::iota(order.begin(), order.end(), 0);
  std::minstd_rand random(std::random_device{}());
  const Stopwatch sampling;
  while (!should_stop(samples_ns, sampling.seconds(), rule)) {
    if (samples_ns.front().size() % 2 == 0) {
      std::ranges::shuffle(order, random);
    } else {
      std::ranges::reverse(order);
    }
    for (const std::size_t i : order) samples_ns[i].push_back(batches[i]->sample_ns());
    monitor.poll();
  }
  return samples_ns;
}

}  // namespace warpsmith
