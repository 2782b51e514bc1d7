// One operand's tile in shared memory: how TMA fills it and how wgmma reads it.
#pragma once

#include "cuda/fragments.cuh"
#include "cuda/hopper.cuh"

/// A tile of `extent` elements along M or N by `depth_bytes` along K, kept as it lies in global memory:
/// strips side by side, whose rows are `pitch` bytes, swizzled. A K-major tile's strips have `extent` rows,
/// and there is only one unless it holds three pieces. An MN-major tile's have `depth` rows.
///
/// `sharers` blocks of a cluster need the same tile, so each fetches its share of the rows for all.
template <typename Layout, int bytes_of_element, int depth_bytes = 128>
struct OperandTile {
  static constexpr bool k_major = Layout::k_major;
  static constexpr int element_bytes = bytes_of_element;
  static constexpr int extent = Layout::extent;
  static constexpr int depth = depth_bytes / element_bytes;
  static constexpr int pitch = Layout::span;
  static constexpr int bytes = extent * depth_bytes;
  static constexpr int strip_rows = k_major ? extent : depth;
  static constexpr int sharers = Layout::sharers;
  static constexpr int own_rows = bytes / pitch / sharers;

  static_assert(bytes % 1024 == 0 && own_rows % Layout::box_rows == 0 && strip_rows % Layout::box_rows == 0);

  /// Calls `use` with the offset and the coordinates of each box in this block's `share` of a tile.
  template <typename Use>
  static __device__ void for_boxes(int start, int step, int share, Use use) {
#pragma unroll
    for (int box = 0; box < own_rows; box += Layout::box_rows) {
      const int row = share * own_rows + box;
      const bool is_one_strip = k_major && pitch == depth_bytes;
      const int along = is_one_strip ? 0 : row / strip_rows * (pitch / element_bytes);
      const int down = is_one_strip ? row : row % strip_rows;
      use(row * pitch, (k_major ? step * depth : start) + along, (k_major ? start : step * depth) + down);
    }
  }

  /// `blocks` is the sharers' mask.
  static __device__ void load(u32 tile, const TileMap& map, int start, int step, int batch, Barrier done,
                              int share, u16 blocks) {
    for_boxes(start, step, share, [&](u32 offset, int x, int y) {
      if constexpr (Layout::sharers > 1) {
        multicast_box(tile + offset, map, x, y, batch, done, blocks);
      } else {
        load_box(tile + offset, map, x, y, batch, done);
      }
    });
  }

  static __device__ u32 at(u32 row, u32 byte) {
    return byte / pitch * strip_rows * pitch + swizzled<pitch>(row * pitch + byte % pitch);
  }

  /// wgmma's descriptor for the tile's first slice of K. Add `offset` for any other part.
  static __device__ u64 descriptor(u32 tile) {
    return (tile & 0x3ffff) / 16 | matrix_layout<pitch>(k_major ? 16 : strip_rows * pitch);
  }

  /// To element `across`, a multiple of 64, of a slice.
  static constexpr __device__ u32 offset(int across, int slice) {
    const int along = slice * slice_bytes;
    return (k_major ? (along / pitch * extent + across) * pitch + along % pitch
                    : across * depth_bytes + along / element_bytes * pitch) /
           16;
  }
};
