// The one timer. docs/reference/method.md explains its choices.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/gpu/timing_method.hpp"
#include "device/launchable.hpp"

namespace warpsmith {

class OrdinaryLaunch;

/// How launches are kept from finding their operands in the cache.
struct Rotation {
  int sets = 1;
  bool flush = false;  ///< The sets together are too small, so the cache is flushed before each pass.
};

/// Enough sets of `set_bytes` to fill the last-level cache twice; one if `warm`.
Rotation plan_rotation(const DeviceInfo& device, std::int64_t set_bytes, bool warm);

/// One contender's launches for one sample.
class Batch {
 public:
  /// `bias_ns` is what the timestamps, or the ordinary kernel in front, add to each launch.
  Batch(std::unique_ptr<Recording> recording, int launches, double bias_ns = 0)
      : recording_(std::move(recording)), launches_(launches), bias_ns_(bias_ns) {}

  /// Runs them all, and returns the time of one.
  double sample_ns() const {
    if (before_sample_) before_sample_();
    const double launch_ns = std::max(recording_->run() / launches_ - bias_ns_, 1.0);
    note_ns(launch_ns);
    return launch_ns;
  }
  void note_ns(double launch_ns) const { best_ns_ = std::min(best_ns_.value_or(launch_ns), launch_ns); }
  /// The least time that has been sampled or noted.
  std::optional<double> best_ns() const { return best_ns_; }
  int launches() const { return launches_; }
  /// `call` is outside the time.
  void before_each_sample(std::function<void()> call) { before_sample_ = std::move(call); }

 private:
  std::unique_ptr<Recording> recording_;
  int launches_;
  double bias_ns_;
  std::function<void()> before_sample_;
  mutable std::optional<double> best_ns_;
};

/// Makes batches that pass over every set a whole number of times. It must outlive them, as must their
/// launchables.
class BatchMaker {
 public:
  /// Long enough that the few microseconds around a batch do not show.
  static constexpr double sample_span_ns = 3e6;

  /// On a CPU no launch overlaps another or slows the clock, so the two methods take the same samples.
  BatchMaker(Device& device, std::vector<BufferSet> sets, bool flush, TimingMethod method);

  /// `launchable` must have run before: a first launch may load or compile code. The best of
  /// `probes` passes sizes the batch.
  Batch make(Launchable& launchable, double span_ns = sample_span_ns, int probes = 5) const;

  /// One pass, with no probe.
  Batch make_pass(Launchable& launchable) const { return record(launchable, 1, false); }

  /// For work that changes its own inputs: each launch is timed alone on the first set, after `reset` and
  /// the flush. The cost of its own pair of timestamps is measured on an empty kernel and taken off.
  Batch make_isolated(Launchable& launchable, const std::function<void()>& reset) const;

 private:
  Batch record(Launchable& launchable, int passes, bool lead_in) const;
  Batch record_isolated(Launchable& launchable, const std::function<void()>& reset, int launches,
                        double bias_ns) const;

  Device& device_;
  std::vector<BufferSet> sets_;
  std::shared_ptr<Buffer> flush_buffer_;
  std::shared_ptr<OrdinaryLaunch> ordinary_;  ///< Runs before each launch; null where they are back to back.
  double ordinary_ns_ = 0;
};

struct StopRule {
  double warmup_s = 0.05;
  std::optional<std::int64_t> warmup_turns;  ///< Replaces `warmup_s`.
  double precision = 0.005;                  ///< The intervals' half-width to reach, as a share of the value.
  std::int64_t min_samples = 20;             ///< Before tight intervals end the sampling.
  double budget_s = 1;                       ///< Ends it once there are samples enough for any interval.
  std::optional<std::int64_t> samples;       ///< Exactly this many, whatever the rest says.
};

/// Whether sampling may end, given each contender's samples so far.
bool should_stop(const std::vector<std::vector<double>>& samples_ns, double elapsed_s, const StopRule& rule);

/// From here on, the host's clock around a checked launch is as good as the timer.
inline constexpr double long_launch_ns = 1e8;

/// Whether every contender's launch is long, and even the fewest samples that give a verdict outlast the
/// budget.
bool samples_are_slow(const std::vector<double>& launches_ns, const StopRule& rule);

/// Samples the batches in turns: in a random order, then in its reverse, and so on. Returns each one's times
/// per launch.
std::vector<std::vector<double>> sample_interleaved(const std::vector<const Batch*>& batches,
                                                    const StopRule& rule, Monitor& monitor);

}  // namespace warpsmith
