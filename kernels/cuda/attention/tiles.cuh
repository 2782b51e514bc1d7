// A tile of one head's tensor in shared memory.
#pragma once

#include "cuda/hopper.cuh"
#include "cuda/pieces.cuh"

/// A row for each position, in strips of channels that lie side by side. A strip's rows are `pitch` bytes,
/// and swizzled. An f32 tensor has the strips of each bf16 piece in turn.
template <typename Side, int positions>
struct HeadTile {
  static constexpr int rows = positions;
  static constexpr int piece_pitch = Side::piece_pitch;  ///< In global memory.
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
      use(i * strip_bytes, i / strips * piece_pitch + i % strips * (pitch / 2));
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

/// A ring of resident rows, a ring of streamed tiles for each side, then the columns' statistics.
template <typename Pass>
struct PassTiles {
  /// Those as deep as a value. A pass that finds the deltas keeps O after its gradient.
  static constexpr int value_residents = has_scores<Pass>(1) + Pass::finds_deltas;
  static constexpr int resident_bytes =
      ResidentTile<Pass, 0>::padded_bytes + value_residents * ResidentTile<Pass, 1>::padded_bytes;
  static constexpr int stage_bytes =
      StreamedTile<Pass, 0>::padded_bytes + StreamedTile<Pass, 1>::padded_bytes;
  static constexpr int statistics_bytes = Pass::has_key_rows ? 8 * Pass::columns : 0;
  static constexpr int stages_at = Pass::resident_stages * resident_bytes;
  static constexpr int statistics_at = stages_at + Pass::stages * stage_bytes;
  static constexpr int bytes = statistics_at + Pass::stages * statistics_bytes;

  u32 base;

  __device__ u32 resident(int stage, int side) const {
    return base + stage * resident_bytes + side * ResidentTile<Pass, 0>::padded_bytes;
  }
  __device__ u32 resident_o(int stage) const {
    return resident(stage, 1) + ResidentTile<Pass, 1>::padded_bytes;
  }
  __device__ u32 streamed(int stage, int side) const {
    return base + stages_at + stage * stage_bytes + side * StreamedTile<Pass, 0>::padded_bytes;
  }
  __device__ u32 statistics(int stage) const { return base + statistics_at + stage * statistics_bytes; }
};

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
