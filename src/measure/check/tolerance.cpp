#include "measure/check/tolerance.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "device/vendor_call.hpp"
#include "problem/conv/conv_operands.hpp"

namespace warpsmith {
namespace {

constexpr double f32_roundoff = 0x1p-24;

/// The error of a sum of `k` products of values uniform in [-1, 1].
double accumulation_error(ElementType type, double k) {
  if (is_integer(type)) return 0;
  // Roundings to nearest cancel like a random walk; this is about 40 of its standard deviations.
  double error = 4 * f32_roundoff * (k + 4);
  // Matrix units truncate, so their error follows the sum itself, which grows as the root of k.
  if (type != ElementType::f32) error += f32_roundoff * k * std::sqrt(k) / 4;
  // tf32 cuts each input to 11 bits; Hopper keeps about 13 bits of a partial sum of 8-bit floats.
  if (type == ElementType::tf32 || size_bytes(type) == 1) error += 4 * 0x1p-10 * std::sqrt(k);
  return error;
}

bool is_exact_factor(double factor) { return factor == 0 || std::abs(factor) == 1; }

/// The error that comes of rounding the running sum to a 16-bit D after each of `parts` parts of K.
double rounded_parts_error(const Gemm& gemm, Pattern pattern, int parts) {
  const double typical_sum = pattern == Pattern::random ? std::sqrt(static_cast<double>(gemm.k)) / 3
                                                        : 2.5 * std::sqrt(exact_products);
  const double roundoff = std::ldexp(0.5, -traits(gemm.out_type).fraction_bits);
  // The largest of many sums is six times a typical one, and the roundings cancel like a random walk.
  return 8 * roundoff * std::sqrt(parts) * (std::abs(gemm.alpha) * typical_sum + std::abs(gemm.beta));
}

}  // namespace

std::string_view name(Pattern pattern) {
  return std::array{"integer", "full-precision", "partly non-finite", "random"}.at(
      static_cast<std::size_t>(pattern));
}

std::vector<Pattern> untimed_patterns_for(const Gemm& gemm) {
  std::vector patterns{Pattern::exact};
  // With an alpha of 0, BLAS lets a GEMM leave A and B unread.
  if (is_integer(gemm.a_type) || is_integer(gemm.out_type) || gemm.alpha == 0) return patterns;
  if (size_bytes(gemm.a_type) == 4 && size_bytes(gemm.out_type) == 4) patterns.push_back(Pattern::precise);
  // An 8-bit output saturates.
  if (size_bytes(gemm.out_type) > 1) patterns.push_back(Pattern::non_finite);
  return patterns;
}

Arithmetic arithmetic_of(const Launchable& launchable) {
  const auto* vendor_call = dynamic_cast<const VendorCall*>(&launchable);
  return {launchable.method(), vendor_call != nullptr ? vendor_call->rounded_parts() : 0};
}

bool is_held_to(Pattern pattern, const Launchable& launchable) {
  if (pattern == Pattern::exact || pattern == Pattern::random) return true;
  // A transform mixes each input into the outputs around it, so it has no bound for a single element.
  if (launchable.method() == Method::transformed) return false;
  return pattern == Pattern::precise || dynamic_cast<const VendorCall*>(&launchable) == nullptr;
}

double random_range(ElementType type) { return is_integer(type) ? 127 : 1; }

Slack allowed_slack(const Gemm& gemm, Pattern pattern, Arithmetic arithmetic) {
  Slack slack;
  if (pattern == Pattern::random) {
    slack.absolute = std::abs(gemm.alpha) * accumulation_error(gemm.a_type, static_cast<double>(gemm.k));
  }
  if (pattern == Pattern::precise && gemm.a_type == ElementType::f32) {
    // About eight standard deviations of rounding to nearest. The error of truncation grows with the count.
    const double products = std::min(static_cast<double>(gemm.k), long_sum_products);
    slack.long_sums = (4 + 2 * std::sqrt(products)) * f32_roundoff;
  }
  const bool exact_factors = is_exact_factor(gemm.alpha) && is_exact_factor(gemm.beta);
  const bool in_integers =
      is_integer(gemm.a_type) && is_integer(gemm.out_type) && gemm.alpha == 1 && gemm.beta >= 0;
  if (!exact_factors || (pattern == Pattern::random && !in_integers)) {
    // Rounding alpha and beta to f32, two products and a sum. C's term can cancel the other.
    const double largest_c = pattern == Pattern::random    ? random_range(gemm.out_type)
                             : pattern == Pattern::precise ? 0
                                                           : 2;
    slack.relative = 4 * f32_roundoff;
    slack.absolute += 2 * slack.relative * std::abs(gemm.beta) * largest_c;
    if (arithmetic.rounded_parts > 1 && size_bytes(gemm.out_type) == 2)
      slack.absolute += rounded_parts_error(gemm, pattern, arithmetic.rounded_parts);
  }
  return slack;
}

Slack allowed_slack(const Conv& conv, Pattern pattern, Arithmetic arithmetic) {
  const std::int64_t length = reduction_length(conv);
  Slack slack = allowed_slack(make_gemm(conv.type, 1, 1, length), pattern);
  // A transform in 16 bits loses far more than a direct sum does, and gets no room.
  if (arithmetic.method == Method::transformed && size_bytes(conv.type) == 4) {
    const double exact_product = conv.type == ElementType::f32 ? 4096 : 4;
    const double typical_sum = pattern == Pattern::exact ? std::sqrt(exact_products) * exact_product
                                                         : std::sqrt(static_cast<double>(length)) / 3;
    // A typical error of tf32 inputs is 2^-11.3 of a typical sum, and the worst of many is five times that.
    slack.absolute += (conv.type == ElementType::f32 ? 0x1p-12 : 0x1p-6) * typical_sum;
  }
  return slack;
}

}  // namespace warpsmith
