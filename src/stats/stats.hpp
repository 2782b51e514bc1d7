// Pure statistics on timing samples. Every function needs at least one value.
#pragma once

#include <span>

namespace warpsmith {

struct Interval {
  double value = 0;
  double low = 0;
  double high = 0;

  /// Half the interval's width, as a share of the value.
  double relative_error() const { return (high - low) / (2 * value); }
};

double mean(std::span<const double> values);
double median(std::span<const double> values);
double geometric_mean(std::span<const double> values);
/// Of a sample; 0 for one value.
double standard_deviation(std::span<const double> values);
/// That of the logarithms, which for a small spread is its share of the values.
double relative_deviation(std::span<const double> values);
/// Interpolates between neighbours; `share` is in [0, 1].
double quantile(std::span<const double> values, double share);

/// The fewest samples that give a median a 95% interval.
inline constexpr int min_interval_samples = 6;

/// The median with its distribution-free 95% interval, from order statistics. Below
/// `min_interval_samples` the interval is the range, which covers less than 95%.
Interval median_estimate(std::span<const double> values);

/// The fewest pairs on which a speed-up is judged, and the fewest whose ranks give it a 99% interval.
inline constexpr int min_judged_pairs = 4;
inline constexpr int min_ranked_pairs = 8;

/// How many times faster the candidate is. Sample i of each was taken in the same turn, so the ratio of a
/// pair cancels whatever drifted during the run. The interval is at 99%, since at 95% a noisy table of
/// twenty equal cases would be expected to hold a win or a loss. Below `min_ranked_pairs` it is Student's.
Interval paired_speedup(std::span<const double> baseline_ns, std::span<const double> candidate_ns);

enum class Outcome { win, tie, loss };

/// A speed-up whose interval overlaps 0.99 to 1.01 is a tie.
Outcome outcome(const Interval& speedup);

}  // namespace warpsmith
