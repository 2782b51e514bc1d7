// Reads a tensor-core operand from a tile in shared memory into registers, whichever way the tile lies.
//
// A fragment is 16 positions (along M or N) by one slice of K, which is 32 bytes. With g = lane / 4 and
// t = lane % 4, a lane's four registers hold word t of fragment rows g and g + 8, then word t + 4 of the
// same.
//
// A `Tile` has `k_major`, `element_bytes`, `pitch` and `at(row, byte)`, the offset of a byte of a row as it
// lies in global memory.
#pragma once

#include "cuda/ptx.cuh"

constexpr int slice_bytes = 32;

/// Only 16-bit elements have a transposing load. Other MN-major tiles are read two neighbouring positions at
/// a time, which makes those the fragment's rows g and g + 8.
template <typename Tile>
constexpr bool interleaves = !Tile::k_major && Tile::element_bytes != 2;

template <bool interleaved>
FUNCTION int position_of(int fragment_row) {
  return interleaved ? fragment_row % 8 * 2 + fragment_row / 8 : fragment_row;
}

/// Where a lane's `i`th sum lies, of the 8 that it holds of a warp's 16 rows by 16 columns.
template <bool interleaved>
FUNCTION int sum_row(int i) {
  return position_of<interleaved>((threadIdx.x >> 2 & 7) + (i & 2) * 4);
}
FUNCTION int sum_column(int i) { return (threadIdx.x * 2 & 6) + (i & 4) * 2 + (i & 1); }

/// `first` is the fragment's first position. `as_b` changes no value: it loads registers 0 and 2 side by
/// side, and then 1 and 3, as mma wants its second operand.
template <typename Tile, bool as_b = false>
FUNCTION void read_fragment(u32 (&to)[4], u32 tile, int first, int slice) {
  const int lane = threadIdx.x % 32;
  const int upper_rows = as_b ? lane / 16 : lane / 8 % 2;
  const int upper_k = as_b ? lane / 8 % 2 : lane / 16;
  u32& second = to[as_b ? 2 : 1];
  u32& third = to[as_b ? 1 : 2];
  // A swizzle repeats after the rows of a slice, but not after its bytes along a row.
  if constexpr (!Tile::k_major) tile += slice * (slice_bytes / Tile::element_bytes * Tile::pitch);

  if constexpr (Tile::k_major) {
    load_matrices<false>(
        to[0], second, third, to[3],
        tile + Tile::at(first + 8 * upper_rows + lane % 8, slice * slice_bytes + 16 * upper_k));
  } else if constexpr (Tile::element_bytes == 2) {
    load_matrices<true>(to[0], second, third, to[3],
                        tile + Tile::at(8 * upper_k + lane % 8, 2 * first + 16 * upper_rows));
  } else if constexpr (Tile::element_bytes == 4) {
    // Odd lanes take their two rows in the other order, so that no two lanes meet in a bank.
    const bool odd = lane % 2 != 0;
    const int row = lane % 4 + 4 * odd;
    const int byte = 4 * first + lane / 4 * 8;
    u32 words[4];
    load_shared<8>(words, tile + Tile::at(row, byte));
    load_shared<8>(words + 2, tile + Tile::at(row ^ 4, byte));
#pragma unroll
    for (int i = 0; i < 4; ++i) to[i] = odd ? words[i ^ 2] : words[i];
  } else {
    // A transposed matrix gives a lane two positions at two steps of K, and two matrices give it four steps.
    // Lanes with t >= 2 get their later steps first, so that each matrix's rows cover all the banks.
    const int receiver = lane % 8 / 2;
    const int row = 16 * (lane / 16) + 4 * receiver + 2 * (lane / 8 % 2 ^ receiver / 2) + lane % 2;
    u32 words[4];
    load_matrices<true>(words[0], words[1], words[2], words[3], tile + Tile::at(row, first));
    const u32 even_bytes = lane % 4 < 2 ? 0x6420 : 0x2064;
#pragma unroll
    for (int i = 0; i < 4; ++i) to[i] = __byte_perm(words[i & 2], words[i | 1], even_bytes + i % 2 * 0x1111);
  }
}
