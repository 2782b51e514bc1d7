// The data that a sum of products is checked on, and how far from the reference a correct result may lie.
// docs/reference/method.md derives the bounds.
#pragma once

#include <vector>

#include "measure/check/reference_model.hpp"
#include "measure/check/tensor.hpp"
#include "problem/product.hpp"

namespace warpsmith {

/// Products that are not zero in one element of the exact pattern: few enough that bf16 holds their sum.
inline constexpr double exact_products = 64;
/// The most in a long sum of the precise pattern. Many more would bias even rounding to nearest.
inline constexpr double long_sum_products = 4096;

/// Each element of a GEMM's or a convolution's output.
struct SumOfProducts {
  InputType type;
  ElementType out_type;
  std::int64_t depth;  ///< The most terms in a sum.
  Epilogue epilogue;
  GemmOperand selector = operand_b;  ///< The input that the precise pattern makes sparse.
};

/// All that these types need, but for `Pattern::random`.
std::vector<Pattern> untimed_patterns_for(const SumOfProducts& sum);

/// For an operand that is stored as `type`.
FillRule fill_rule(const SumOfProducts& sum, std::size_t operand, ElementType type, Pattern pattern,
                   const DeviceInfo& device);

Slack allowed_slack(const SumOfProducts& sum, Pattern pattern, Arithmetic arithmetic = {});

}  // namespace warpsmith
