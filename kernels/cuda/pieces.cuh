// f32 on the tensor cores, as products of 16-bit pieces. docs/internals/f32.md has the error bounds.
//
// Three bf16 pieces hold every bit of an f32, and six of their nine products give f32's accuracy. Two f16
// pieces hold 22 bits, and need three products. Either way the tensor cores truncate their sums, so they
// start from zero at every step, and the step's result is added to the running sum in f32.
#pragma once

#include "cuda/fragments.cuh"
#include "params/pieces.h"
#include "portable/divisor.h"
#include "portable/elements.h"

/// Both operands are multiplied by this before they become bf16 pieces. The last bit of the least subnormal
/// then fits a piece, and a step's sum is rounded, not truncated, if it is itself subnormal.
constexpr float bf16_scale = 0x1p23f;

/// The power of two that brings a line's largest magnitude, given as its bits, to just below 2^15.
FUNCTION int f16_scale_exponent(u32 maximum) { return min(141 - (int)(maximum >> 23), 126); }

/// What a product of pieces has in the workspace, apart from the pieces themselves.
struct PieceMemory {
  const u32* maxima;
  const PieceWork& work;
  float4* totals;

  /// What a line of an operand is multiplied by before it is split.
  template <int pieces>
  __device__ float row_scale(int row, int batch) const {
    return pieces == 3 ? bf16_scale : scale(work.rows, row, batch);
  }
  template <int pieces>
  __device__ float column_scale(int column, int batch) const {
    return pieces == 3 ? bf16_scale : scale(work.columns, column, batch);
  }

 private:
  __device__ float scale(const MaximumIndex& index, int line, int batch) const {
    const int quotient = divide(&line, index.per);
    return power_of_two(f16_scale_exponent(maxima[index.first + batch * index.per_batch +
                                                  min(index.takes_remainder ? line : quotient, index.last)]));
  }
};

/// Divides a sum of f16 products by its two scales, in two halves, so that neither factor leaves f32's range.
FUNCTION float unscaled(float sum, float row_scale, float column_scale) {
  const int exponent = (int)(bits_of(row_scale) >> 23) + (int)(bits_of(column_scale) >> 23) - 2 * 127;
  return sum * power_of_two(-(exponent >> 1)) * power_of_two((exponent >> 1) - exponent);
}

/// Each piece is the rounding of what the earlier ones left, and holds `first` in its lower half.
template <int pieces>
FUNCTION void split_pair(u32 (&to)[pieces], float first, float second) {
#pragma unroll
  for (u32& piece : to) {
    if constexpr (pieces == 3) {
      asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(piece) : "f"(second), "f"(first));
      first -= __uint_as_float(piece << 16);
      second -= __uint_as_float(piece & 0xffff0000);
    } else {
      asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(piece) : "f"(second), "f"(first));
      first -= decode_f16(piece & 0xffff);
      second -= decode_f16(piece >> 16);
    }
  }
}

/// A lane holds elements t and t + 4 of each eight along K, where a 16-bit fragment has neighbours. The order
/// of a sum is free, so both operands keep element `k` at this place.
FUNCTION int place_in_piece(int k) { return k / 8 * 8 + k % 4 * 2 + k / 4 % 2; }

/// Reads 16 positions by the `slice`th 16 elements along K of an f32 tile, as one fragment for each piece.
/// `scales` are for the lane's two positions.
template <typename Tile, int pieces>
FUNCTION void read_pieces(u32 (&to)[pieces][4], u32 tile, int first, int slice, const float (&scales)[2]) {
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    u32 words[4];
    read_fragment<Tile>(words, tile, first, 2 * slice + half);
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      u32 pair[pieces];
      split_pair(pair, __uint_as_float(words[row]) * scales[row],
                 __uint_as_float(words[row + 2]) * scales[row]);
#pragma unroll
      for (int piece = 0; piece < pieces; ++piece) to[piece][2 * half + row] = pair[piece];
    }
  }
}

template <typename Tile>
FUNCTION float tile_element(u32 tile, int position, int k) {
  u32 bits;
  load_shared<4>(&bits, tile + (Tile::k_major ? Tile::at(position, 4 * k) : Tile::at(k, 4 * position)));
  return __uint_as_float(bits);
}

/// Calls `multiply` with the pieces of A and of B in each product that counts. The smallest come first, so
/// that the tensor cores truncate them against a sum that is still small.
template <int pieces, typename Multiply>
FUNCTION void for_products(Multiply multiply) {
#pragma unroll
  for (int order = pieces - 1; order >= 0; --order) {
#pragma unroll
    for (int a = 0; a <= order; ++a) multiply(a, order - a);
  }
}

/// Adds a step to the sums. With bf16 pieces, an infinity, a NaN, an input of 2^105 or more and a step's sum
/// of 2^82 or more all leave `step[i]` not finite, and `by_fma(i)` is then added in its place.
///
/// Lanes may diverge here. `step` is only read, or ptxas would serialise the wgmma that writes it.
template <int pieces, int count, typename ByFma>
FUNCTION void add_step(float (&sums)[count], const float (&step)[count], ByFma by_fma) {
  if constexpr (pieces == 2) {
#pragma unroll
    for (int i = 0; i < count; ++i) sums[i] += step[i];
    return;
  }
  constexpr float unscale = 1 / (bf16_scale * bf16_scale);
  float totals[4] = {step[0], step[1], step[2], step[3]};
#pragma unroll
  for (int i = 4; i < count; ++i) totals[i % 4] += step[i];
  if (__builtin_expect(is_finite(totals[0] + totals[1] + (totals[2] + totals[3])), true)) {
#pragma unroll
    for (int i = 0; i < count; ++i) sums[i] = fmaf(step[i], unscale, sums[i]);
    return;
  }
#pragma unroll
  for (int first = 0; first < count; first += 32) {
    const int end = first + 32 < count ? first + 32 : count;
    u32 pending = 0;
#pragma unroll
    for (int i = first; i < end; ++i) {
      // A NaN is final, so a row of NaNs is slow for only one step.
      const bool is_known = is_finite(step[i]) | isnan(sums[i]);
      sums[i] = is_known ? fmaf(step[i], unscale, sums[i]) : sums[i];
      pending |= (u32)!is_known << (i - first);
    }
#pragma unroll 1
    for (; pending != 0; pending &= pending - 1) {
      const int chosen = first + __ffs(pending) - 1;
      const float sum = by_fma(chosen);
#pragma unroll
      for (int i = first; i < end; ++i) sums[i] = i == chosen ? sums[i] + sum : sums[i];
    }
  }
}

/// A value that is too large for bf16 pieces, or is not finite, is stored as a NaN and then its own bits.
constexpr u32 marks_raw_bits = 0x7fff;

/// The inverse of the pre-pass, for one element's three pieces.
FUNCTION float join_pieces(const u32 (&pieces)[3]) {
  if (pieces[0] == marks_raw_bits) return __uint_as_float(pieces[1] << 16 | pieces[2]);
  const float rest = __uint_as_float(pieces[2] << 16) + __uint_as_float(pieces[1] << 16);
  return (rest + __uint_as_float(pieces[0] << 16)) * (1 / bf16_scale);
}
