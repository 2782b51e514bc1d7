// The structs that the checker passes to its kernels.
#pragma once

#include "problem/matrix.hpp"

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

}  // namespace warpsmith
