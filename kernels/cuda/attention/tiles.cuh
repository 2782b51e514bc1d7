// A tile of one head's tensor in shared memory.
#pragma once

#include "cuda/hopper.cuh"
#include "cuda/pieces.cuh"

/// `rows` positions, in strips of channels that lie side by side. A strip's rows are `pitch` bytes, and
/// swizzled. An f32 tensor has the strips of each bf16 piece in turn.
template <typename Side, int rows>
struct HeadTile {
  static constexpr int pitch = Side::span;
  static constexpr int slices = (Side::channels + 15) / 16;  ///< Of 16 channels.
  static constexpr int strips = (2 * Side::channels + pitch - 1) / pitch;
  static constexpr int strip_bytes = rows * pitch;
  static constexpr int piece_bytes = strips * strip_bytes;
  static constexpr int bytes = Config::pieces * piece_bytes;
  static constexpr int padded_bytes = (bytes + 1023) / 1024 * 1024;

  /// For `read_fragment`, where the sum is over the channels.
  static constexpr bool k_major = true;
  static constexpr int element_bytes = 2;
  static __device__ u32 at(u32 row, u32 byte) {
    return byte / pitch * strip_bytes + swizzled<pitch>(row * pitch + byte % pitch);
  }

  /// Calls `use` with each strip's offset, and its first channel in global memory.
  template <typename Use>
  static __device__ void for_strips(Use use) {
#pragma unroll
    for (int i = 0; i < Config::pieces * strips; ++i)
      use(i * strip_bytes, i / strips * Side::piece_pitch + i % strips * (pitch / 2));
  }
};

/// A side's tiles in a pass.
template <typename Pass, int side>
struct SideOf {
  using Side = typename Pass::Keys;
};
template <typename Pass>
struct SideOf<Pass, 1> {
  using Side = typename Pass::Values;
};
template <typename Pass, int side>
using ResidentTile = HeadTile<typename SideOf<Pass, side>::Side, Pass::rows>;
template <typename Pass, int side>
using StreamedTile = HeadTile<typename SideOf<Pass, side>::Side, Pass::columns>;

/// Whether a side has a product that gives scores, and one that gives sums.
template <typename Pass>
constexpr __device__ bool has_scores(int side) {
  return side == 0 || Pass::sums_keys;
}
template <typename Pass>
constexpr __device__ bool has_sums(int side) {
  return side == 0 ? Pass::sums_keys : Pass::sums_values;
}

/// Calls `multiply` for each slice of each product of pieces, and says whether an earlier one has started the
/// sum.
template <int slices, typename Multiply>
FUNCTION void for_slices(Multiply multiply) {
  bool accumulates = false;
  for_products<Config::pieces>([&](int a_piece, int b_piece) {
#pragma unroll
    for (int slice = 0; slice < slices; ++slice, accumulates = true)
      multiply(a_piece, b_piece, slice, accumulates);
  });
}
