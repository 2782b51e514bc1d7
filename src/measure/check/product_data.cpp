#include "measure/check/product_data.hpp"

#include <algorithm>
#include <cmath>

namespace warpsmith {
namespace {

constexpr double f32_roundoff = 0x1p-24;

/// What two f16 pieces of each factor can lose of a product: 2^-22 for each, and as much for the dropped
/// term.
constexpr double f16x3_roundoff = 12 * f32_roundoff;

/// Whether inputs have all of f32's bits, or nearly, and sums are rounded to nearest.
bool has_all_bits(InputType type) { return strict_if_f16x3(type) == ElementType::f32; }

/// The error of a sum of `k` products of values uniform in [-1, 1].
double accumulation_error(InputType type, double k) {
  if (is_integer(type)) return 0;
  // Roundings to nearest cancel like a random walk; this is about 40 of its standard deviations.
  double error = 4 * f32_roundoff * (k + 4);
  // Matrix units truncate, so their error follows the sum itself, which grows as the root of k.
  if (!has_all_bits(type)) error += f32_roundoff * k * std::sqrt(k) / 4;
  // tf32 cuts each input to 11 bits; Hopper keeps about 13 bits of a partial sum of 8-bit floats.
  if (type == tf32 || size_bytes(type) == 1) error += 4 * 0x1p-10 * std::sqrt(k);
  return error;
}

bool is_exact_factor(double factor) { return factor == 0 || std::abs(factor) == 1; }

/// The error that comes of rounding the running sum to a 16-bit D after each of `parts` parts of K.
double rounded_parts_error(const SumOfProducts& sum, Pattern pattern, int parts) {
  const double typical_sum = pattern == Pattern::random ? std::sqrt(static_cast<double>(sum.depth)) / 3
                                                        : 2.5 * std::sqrt(exact_products);
  const double roundoff = std::ldexp(0.5, -traits(sum.out_type).fraction_bits);
  // The largest of many sums is six times a typical one, and the roundings cancel like a random walk.
  return 8 * roundoff * std::sqrt(parts) *
         (std::abs(sum.epilogue.alpha) * typical_sum + std::abs(sum.epilogue.beta));
}

/// Random values of `type` lie within plus or minus this.
double random_range(ElementType type) { return is_integer(type) ? 127 : 1; }

}  // namespace

std::vector<Pattern> untimed_patterns_for(const SumOfProducts& sum) {
  std::vector patterns{Pattern::exact};
  // With an alpha of 0, BLAS lets a GEMM leave A and B unread.
  if (is_integer(sum.type) || is_integer(sum.out_type) || sum.epilogue.alpha == 0) return patterns;
  if (size_bytes(sum.type) == 4 && size_bytes(sum.out_type) == 4) patterns.push_back(Pattern::precise);
  // An 8-bit output saturates.
  if (size_bytes(sum.out_type) > 1) patterns.push_back(Pattern::non_finite);
  return patterns;
}

FillRule fill_rule(const SumOfProducts& sum, std::size_t operand, ElementType type, Pattern pattern,
                   const DeviceInfo& device) {
  FillRule rule{.seed = (std::uint64_t{operand} + 1) << 56U, .range = random_range(type), .wide_parity = -1};
  const auto depth = static_cast<double>(sum.depth);
  // Its matrix cores take f16's subnormals for zero, in every library's kernels.
  if (device.arch == "gfx90a" && type == ElementType::f16) rule.least = 0x1p-14;
  if (pattern == Pattern::random) return rule;
  if (operand == operand_c) {
    // The precise pattern's C is all zeros, so that every result is a product or a sum of one sign.
    if (pattern == Pattern::precise) return {};
    rule.density = 1;
    return rule;
  }
  if (pattern == Pattern::precise) {
    const bool strict = has_all_bits(sum.type);
    rule.factor_bits = strict ? 24 : 11;
    rule.scales_lines = int{sum.type == f16x3};
    rule.is_selector = int{operand == sum.selector};
    rule.density = strict ? long_sum_products / depth : 0;
    return rule;
  }
  rule.density = std::sqrt(exact_products / depth);
  // Integers that tf32 cannot hold expose it at any K. Each product has one such factor, so sums stay exact.
  if (has_all_bits(sum.type) && sum.out_type == ElementType::f32)
    rule.wide_parity = int{operand == operand_b};
  if (pattern == Pattern::non_finite) {
    // The first line stays finite, since it may be the only one.
    rule.line_period = 7;
    rule.first_line = 1;
  }
  return rule;
}

Slack allowed_slack(const SumOfProducts& sum, Pattern pattern, Arithmetic arithmetic) {
  Slack slack;
  if (pattern == Pattern::random) {
    slack.absolute =
        std::abs(sum.epilogue.alpha) * accumulation_error(sum.type, static_cast<double>(sum.depth));
  }
  if (pattern == Pattern::precise && has_all_bits(sum.type)) {
    // About eight standard deviations of rounding to nearest. The error of truncation grows with the count.
    const double products = std::min(static_cast<double>(sum.depth), long_sum_products);
    slack.long_sums = (4 + 2 * std::sqrt(products)) * f32_roundoff;
  }
  const bool exact_factors = is_exact_factor(sum.epilogue.alpha) && is_exact_factor(sum.epilogue.beta);
  const bool in_integers =
      is_integer(sum.type) && is_integer(sum.out_type) && sum.epilogue.alpha == 1 && sum.epilogue.beta >= 0;
  if (!exact_factors || (pattern == Pattern::random && !in_integers)) {
    // Rounding alpha and beta to f32, two products and a sum. C's term can cancel the other.
    const double largest_c = pattern == Pattern::random    ? random_range(sum.out_type)
                             : pattern == Pattern::precise ? 0
                                                           : 2;
    slack.relative = 4 * f32_roundoff;
    slack.absolute += 2 * slack.relative * std::abs(sum.epilogue.beta) * largest_c;
    if (arithmetic.rounded_parts > 1 && size_bytes(sum.out_type) == 2)
      slack.absolute += rounded_parts_error(sum, pattern, arithmetic.rounded_parts);
  }
  // The tensor cores may also truncate the sum of the three products.
  if (pattern == Pattern::precise && sum.type == f16x3) slack.relative += f16x3_roundoff + 4 * f32_roundoff;
  return slack;
}

}  // namespace warpsmith
