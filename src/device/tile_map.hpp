// Descriptors for a tensor copy engine (TMA), which moves boxes between device and shared memory.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/precision.hpp"
#include "problem/matrix.hpp"

namespace warpsmith {

/// Makes a box a run of pixels of a channels-last tensor. They are taken `strides` apart, row by row and
/// image by image, from `lower` to the last position plus `upper`. Pairs are (across, down).
struct PixelWalk {
  std::uint64_t images = 1;
  std::uint64_t image_stride_bytes = 0;
  std::array<int, 2> lower{}, upper{};
  std::array<std::uint32_t, 2> strides{1, 1};
};

/// Boxes of a tensor, innermost dimension first. The address and the strides are multiples of 16 bytes.
/// Reads outside the tensor give zeros. Writes there are dropped, except that the 16 bytes in which a row
/// ends are written whole.
struct TileMapSpec {
  static constexpr std::size_t rank = 3;

  InputType type;  ///< Only its size matters, except that tf32 is rounded on the way in.
  std::array<std::uint64_t, rank> sizes{};
  std::array<std::uint64_t, rank - 1> stride_bytes{};
  std::array<std::uint32_t, rank> box{};  ///< Its rows are 32, 64 or 128 bytes, the swizzle's span.
  std::optional<PixelWalk>
      walk;  ///< With one, the sizes are channels, width and height, and a box's rows are pixels.
};

/// A batch of matrices, addressed as (column, row, batch).
TileMapSpec boxes_of(const Matrix& matrix, int box_rows, int box_columns);

struct alignas(64) TileMap {
  std::array<std::uint64_t, 16> opaque;
};

}  // namespace warpsmith
