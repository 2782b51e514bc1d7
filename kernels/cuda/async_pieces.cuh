// A warp's part of an f32 tile through mma.sync; see pieces.cuh. It splits both operands in its
// registers, so only f16x3 has a pre-pass, which finds its scales.
#pragma once

#include "cuda/async_math.cuh"
#include "cuda/pieces.cuh"
#include "gpu/tile_order.cuh"

/// Used like the classes of async_math.cuh. A whole stage is multiplied at its first slice, since a sum that
/// is not finite must read the stage again, and the pipeline gives a stage up before its last slice.
template <typename A, typename B, typename Settings = Config>
class PieceMath {
  static constexpr int down = Settings::tile_m / Settings::warps_m / 16;
  static constexpr int across = Settings::tile_n / Settings::warps_n / 16;
  static constexpr int pieces = Settings::pieces;
  static constexpr int piece_slices = Settings::depth / 16;

 public:
  static constexpr int slices = 2;
  static constexpr bool flips_pairs = false;

  /// Strict f32 needs no scales from memory.
  __device__ PieceMath() {
    for (auto& pair : row_scales_) pair[0] = pair[1] = bf16_scale;
    for (auto& pair : column_scales_) pair[0] = pair[1] = bf16_scale;
  }

  __device__ PieceMath(const PieceMemory& memory, Tile at) {
#pragma unroll
    for (int i = 0; i < 2 * down; ++i) {
      row_scales_[i / 2][i % 2] = memory.row_scale<pieces>(
          at.row + warp_first_row() + i / 2 * 16 + sum_row<interleaves<A>>(2 * i), at.batch);
    }
#pragma unroll
    for (int i = 0; i < 2 * across; ++i) {
      column_scales_[i / 2][i % 2] = memory.column_scale<pieces>(
          at.column + warp_first_column() + i / 2 * 16 + sum_row<interleaves<B>>(2 * i), at.batch);
    }
  }

  __device__ void read(int set, u32 a, u32 b, int) {
    if (set == 0) a_tile_ = a, b_tile_ = b;
  }

  __device__ void multiply(int set) {
    if (set != 0) return;
    u32 a[down][piece_slices][pieces][4];
#pragma unroll
    for (int i = 0; i < down * piece_slices; ++i) {
      read_pieces<A>(a[i / piece_slices][i % piece_slices], a_tile_,
                     warp_first_row() + 16 * (i / piece_slices), i % piece_slices,
                     row_scales_[i / piece_slices]);
    }
#pragma unroll
    for (int j = 0; j < across; ++j) {
      const int first_column = warp_first_column() + 16 * j;
      u32 b[piece_slices][pieces][4];
#pragma unroll
      for (int slice = 0; slice < piece_slices; ++slice)
        read_pieces<B>(b[slice], b_tile_, first_column, slice, column_scales_[j]);
      float blocks[2 * down][4] = {};
      for_products<pieces>([&](int a_piece, int b_piece) {
#pragma unroll
        for (int n = 0; n < piece_slices * 2 * down; ++n) {
          const int slice = n / (2 * down), i = n % (2 * down);
          const u32(&own)[4] = b[slice][b_piece];
          Settings::multiply(blocks[i], a[i / 2][slice][a_piece], own[i % 2], own[i % 2 + 2]);
        }
      });
      float step[8 * down];
      memcpy(step, blocks, sizeof(step));
      add_step<pieces>(sums_[j], step, [&](int i) {
        return sum_by_fma(warp_first_row() + i / 8 * 16 + sum_row<interleaves<A>>(i),
                          first_column + position_of<interleaves<B>>(sum_column(i)));
      });
      __syncwarp();
    }
  }

  __device__ void stage(u32 to) {
    if constexpr (pieces == 2) {
#pragma unroll
      for (int n = 0; n < across * 8 * down; ++n) {
        const int j = n / (8 * down), i = n % (8 * down);
        // A column's scale is with the lanes that read it as a row of B's fragment.
        const float column_scale = __shfl_sync(~0u, column_scales_[j][i / 4 % 2], sum_column(i) % 8 * 4);
        sums_[j][i] = unscaled(sums_[j][i], row_scales_[i / 8][i / 2 % 2], column_scale);
      }
    }
    stage_blocks<A, B, down, across>(to, [&](int i, int j) { return sums_[j / 2] + 8 * i + j % 2 * 4; });
  }

 private:
  __device__ float sum_by_fma(int row, int column) const {
    float sum = 0;
#pragma unroll 1
    for (int k = 0; k < Settings::depth; ++k)
      sum = fmaf(tile_element<A>(a_tile_, row, k), tile_element<B>(b_tile_, column, k), sum);
    return sum;
  }

  u32 a_tile_, b_tile_;
  float row_scales_[down][2], column_scales_[across][2];
  float sums_[across][8 * down] = {};
};
