// The structs that the checker passes to its kernels.
#pragma once

#include <cmath>

#include "measure/check/tolerance.hpp"

namespace warpsmith {

#include <measure/check_types.h>

/// `matrix` for the checker's kernels. A matrix that the batch shares counts once.
inline Tensor to_tensor(const Matrix& matrix) {
  const ElementTraits& type = traits(matrix.type);
  return {.batch = matrix.batch_stride == 0 ? 1 : matrix.batch,
          .rows = matrix.rows,
          .columns = matrix.columns,
          .pitch = matrix.pitch,
          .batch_stride = matrix.batch_stride,
          .max_value = type.max_value,
          .bytes = type.bytes,
          .exponent_bits = type.exponent_bits,
          .fraction_bits = type.fraction_bits,
          .saturates = type.bytes == 1 ? 1 : 0};
}

/// What the inputs of a product are filled for.
struct ProductShape {
  ElementType out_type;
  std::int64_t depth;    ///< The most terms in a sum.
  GemmOperand selector;  ///< The input that the precise pattern makes sparse.
};

inline FillRule fill_rule(GemmOperand operand, ElementType type, const ProductShape& product, Pattern pattern,
                          const DeviceInfo& device) {
  FillRule rule{.seed = (std::uint64_t{operand} + 1) << 56U, .range = random_range(type), .wide_parity = -1};
  const auto depth = static_cast<double>(product.depth);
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
    const bool strict = type == ElementType::f32;
    rule.factor_bits = strict ? 24 : 11;
    rule.is_selector = int{operand == product.selector};
    rule.density = strict ? long_sum_products / depth : 0;
    return rule;
  }
  rule.density = std::sqrt(exact_products / depth);
  // Integers that tf32 cannot hold expose it at any K. Each product has one such factor, so sums stay exact.
  if (type == ElementType::f32 && product.out_type == ElementType::f32)
    rule.wide_parity = int{operand == operand_b};
  if (pattern == Pattern::non_finite) {
    // The first line stays finite, since it may be the only one.
    rule.line_period = 7;
    rule.first_line = 1;
  }
  return rule;
}

}  // namespace warpsmith
