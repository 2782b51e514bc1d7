// The data that a problem is checked on, and how far from the reference a correct result may lie.
// docs/reference/method.md derives the bounds.
#pragma once

#include <string_view>
#include <vector>

#include "device/launchable.hpp"

namespace warpsmith {

enum class Pattern {
  exact,       ///< Sparse small integers: every order of summation gives the same sum.
  precise,     ///< Positive factors with all the bits of f32 or tf32, and a wide range of exponents.
  non_finite,  ///< The exact pattern, with some infinities and NaNs.
  random,      ///< Uniform values, as used for timing.
};

/// As it stands before the word "data" in a message.
std::string_view name(Pattern pattern);

/// Products that are not zero in one element of the exact pattern: few enough that bf16 holds their sum.
constexpr double exact_products = 64;
/// The most in a long sum of the precise pattern. Many more would bias even rounding to nearest.
constexpr double long_sum_products = 4096;

/// All that these types need, but for `Pattern::random`.
std::vector<Pattern> untimed_patterns_for(const Gemm& gemm);

/// What an implementation declares about its arithmetic.
struct Arithmetic {
  Method method = Method::direct;
  int rounded_parts = 0;  ///< As in `VendorCall`.
};

Arithmetic arithmetic_of(const Launchable& launchable);

/// Whether `launchable` must pass on `pattern`.
bool is_held_to(Pattern pattern, const Launchable& launchable);

/// The room before the output's own rounding: `absolute + relative * |reference|`.
struct Slack {
  double absolute = 0;
  double relative = 0;
  double long_sums = 0;  ///< Added to `relative` in the precise pattern's long sums.
};

/// Random values of `type` lie within plus or minus this.
double random_range(ElementType type);

Slack allowed_slack(const Gemm& gemm, Pattern pattern, Arithmetic arithmetic = {});
Slack allowed_slack(const Conv& conv, Pattern pattern, Arithmetic arithmetic);

}  // namespace warpsmith
