// The ratio of two times that were measured apart, with an interval that holds among many such ratios.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "stats/stats.hpp"

namespace warpsmith {

/// How far the logarithm of an estimate may be off.
struct Noise {
  double error = 0;    ///< One standard error.
  double freedom = 1;  ///< The degrees of freedom with which that is known.
};

/// What one process measured.
struct Level {
  double value = 0;
  std::optional<Noise> noise;  ///< Nothing for a single sample.
};

/// The median of samples, which are above zero.
Level level_of(std::span<const double> samples);

struct Ratio {
  double value = 0;
  std::optional<Noise> noise;
  /// The standard deviation of the logarithm from round to round; nothing if each side has one round.
  std::optional<double> drift;
};

/// The baseline's geometric mean over the candidate's, each taken over its rounds.
Ratio ratio_of(const std::vector<Level>& baseline, const std::vector<Level>& candidate);

/// The share of sets of intervals in which any one misses its true value.
inline constexpr double family_error_rate = 0.05;

/// The half-width, in logarithms, of one interval among `comparisons`: Student's t with Bonferroni's
/// correction.
double half_width(const Noise& noise, std::size_t comparisons);

/// The fewest rounds a side that narrow the half-width to `wanted`; nothing if over a hundred are needed.
std::optional<int> rounds_needed(double drift, double wanted, std::size_t comparisons);

}  // namespace warpsmith
