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
  std::array<int, 2> lower{}, upper{};
  std::array<std::uint32_t, 2> strides{1, 1};
};

/// Boxes of a tensor, innermost dimension first. The address and the strides are multiples of 16 bytes.
/// Reads outside the tensor give zeros. Writes there are dropped, except that the 16 bytes in which a row
/// ends are written whole.
struct TileMapSpec {
  InputType type;        ///< Only its size matters, except that tf32 is rounded on the way in.
  std::size_t rank = 3;  ///< Or 4.
  std::array<std::uint64_t, 4> sizes{};
  std::array<std::uint64_t, 3> stride_bytes{};
  std::array<std::uint32_t, 4> box{};
  bool swizzles = true;  ///< A box's rows are then 32, 64 or 128 bytes.
  /// With one, the sizes are channels, width, height and images, and a box's rows are pixels.
  std::optional<PixelWalk> walk;

  /// The bytes within which 16-byte chunks are exchanged.
  int swizzle_span() const { return swizzles ? static_cast<int>(box[0]) * size_bytes(type) : 16; }
};

/// A batch of matrices, addressed as (column, row, batch).
TileMapSpec boxes_of(const Matrix& matrix, int box_rows, int box_columns);

struct alignas(64) TileMap {
  std::array<std::uint64_t, 16> opaque;
};

}  // namespace warpsmith
