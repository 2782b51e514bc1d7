// A consumer warpgroup's sums for one tile of an f32 product; see pieces.cuh.
//
// The ring holds A as f32, which each warp splits in its registers, and B as the pieces that a pre-pass made.
// A consumer cannot multiply while it splits or adds, so it takes two to keep the tensor cores busy.
// They fall out of step by themselves, and making them take turns is up to 7% slower.
#pragma once

#include "cuda/pieces.cuh"
#include "cuda/wgmma_ring.cuh"
#include "gpu/tile_order.cuh"
#include "portable/divisor.h"

/// The scales of a product of f16 pieces.
struct Scales {
  const u32* maxima;
  const ScaleWork& work;

  __device__ int row_exponent(int row, int batch) const { return exponent(work.rows, row, batch); }
  __device__ int column_exponent(int column, int batch) const {
    return exponent(work.columns, column, batch);
  }

 private:
  __device__ int exponent(const MaximumIndex& index, int line, int batch) const {
    const int quotient = divide(&line, index.per);
    return f16_scale_exponent(maxima[index.first + batch * index.per_batch +
                                     min(index.takes_remainder ? line : quotient, index.last)]);
  }
};

/// One sum's products in a stage, as an FMA kernel would add them.
template <typename Product>
FUNCTION float sum_by_fma(Ring<Product> shared, int stage, int row, int column) {
  float sum = 0;
#pragma unroll 1
  for (int k = 0; k < split_depth; ++k) {
    u32 pieces[3];
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      load_shared<2>(pieces + i, shared.b(stage) +
                                     Ring<Product>::B::at(column, 2 * (i * split_depth + place_in_piece(k))));
    }
    sum = fmaf(tile_element<typename Ring<Product>::A>(shared.a(stage), row, k), join_pieces(pieces), sum);
  }
  return sum;
}

/// Adds the ring's next `steps` stages to `sums`, which must be zeros. The warp's first row is `first_row` of
/// the tile, and `at` in the product.
template <typename Product>
FUNCTION void multiply_pieces(typename Ring<Product>::Sums& sums, Ring<Product> shared,
                              typename Ring<Product>::Position& ring, int steps, int first_row, Tile at,
                              const Scales& scales) {
  using A = typename Ring<Product>::A;
  using B = typename Ring<Product>::B;
  constexpr int pieces = Product::pieces, fragments = Ring<Product>::fragments, width = Product::tile_n / 2;
  constexpr int piece_slices = split_depth / 16;
  const auto row_of = [](int fragment, int i) { return 64 * fragment + sum_row<interleaves<A>>(i); };
  const auto column_of = [](int i) { return i / 8 * 16 + sum_column(i); };

  // The maxima come from an earlier launch, and the producer may not have waited for that yet.
  if constexpr (pieces == 2) wait_for_previous_kernel();
  float row_scales[fragments][2];
#pragma unroll
  for (int i = 0; i < 2 * fragments; ++i) {
    row_scales[i / 2][i % 2] =
        pieces == 3 ? bf16_scale : power_of_two(scales.row_exponent(at.row + row_of(i / 2, 2 * i), at.batch));
  }

  typename Ring<Product>::Sums step_sums = {};
  __builtin_assume(steps > 0);
#pragma unroll 1
  for (int step = 0; step < steps; ++step, ring.advance()) {
    shared.full(ring.stage).wait(ring.parity);
    u32 a[fragments][piece_slices][pieces][4];
#pragma unroll
    for (int i = 0; i < fragments * piece_slices; ++i) {
      const int f = i / piece_slices;
      read_pieces<A>(a[f][i % piece_slices], shared.a(ring.stage), first_row + 64 * f, i % piece_slices,
                     row_scales[f]);
    }
    const u64 b = B::descriptor(shared.b(ring.stage));
    pin(a);
    pin(step_sums);
    wgmma_fence();
    bool accumulates = false;
    for_products<pieces>([&](int a_piece, int b_piece) {
#pragma unroll
      for (int slice = 0; slice < piece_slices; ++slice, accumulates = true) {
#pragma unroll
        for (int f = 0; f < fragments; ++f) {
          Product::multiply(step_sums[f], a[f][slice][a_piece],
                            b + B::offset(0, b_piece * piece_slices + slice), accumulates);
        }
      }
    });
    wgmma_commit();
    wgmma_wait<0>();
    pin(step_sums);
#pragma unroll
    for (int f = 0; f < fragments; ++f) {
      if constexpr (pieces == 3) {
        add_step(sums[f], step_sums[f], [&](int i) {
          return sum_by_fma(shared, ring.stage, first_row + row_of(f, i), column_of(i));
        });
      } else {
#pragma unroll
        for (int i = 0; i < width; ++i) sums[f][i] += step_sums[f][i];
      }
    }
    __syncwarp();
    shared.release(ring.stage);
  }

  if constexpr (pieces == 2) {
#pragma unroll
    for (int i = 0; i < fragments * width; ++i) {
      const int row_exponent = (int)(bits_of(row_scales[i / width][i / 2 % 2]) >> 23) - 127;
      const int exponent = row_exponent + scales.column_exponent(at.column + column_of(i % width), at.batch);
      // In two halves, so that neither factor leaves f32's range.
      float& sum = sums[i / width][i % width];
      sum = sum * power_of_two(-(exponent >> 1)) * power_of_two((exponent >> 1) - exponent);
    }
  }
}
