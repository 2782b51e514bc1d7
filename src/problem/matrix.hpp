// A batch of row-major matrices, as it lies in memory.
#pragma once

#include <cstdint>

#include "base/element_type.hpp"

namespace warpsmith {

/// Element (b, r, c) is at `b * batch_stride + r * pitch + c`.
struct Matrix {
  ElementType type = ElementType::f32;
  std::int64_t batch = 1;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t pitch = 0;
  std::int64_t batch_stride = 0;  ///< 0 shares one matrix across the batch.

  /// From the first element to the last, gaps included.
  std::int64_t span_elements() const { return (batch - 1) * batch_stride + (rows - 1) * pitch + columns; }
  std::int64_t span_bytes() const { return span_elements() * size_bytes(type); }
};

}  // namespace warpsmith
