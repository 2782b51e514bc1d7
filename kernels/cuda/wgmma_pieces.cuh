// A consumer warpgroup's sums for one tile of an f32 product; see pieces.cuh.
//
// The ring holds A as f32, which each warp splits in its registers, and B as the pieces that a pre-pass made.
// A consumer cannot multiply while it splits or adds, so it takes two to keep the tensor cores busy.
// They fall out of step by themselves, and making them take turns is up to 7% slower.
#pragma once

#include "cuda/pieces.cuh"
#include "cuda/wgmma_ring.cuh"
#include "gpu/tile_order.cuh"

/// The column of a lane's `i`th sum in a whole row of the tile.
FUNCTION int wide_column(int i) { return i / 8 * 16 + sum_column(i); }

/// One sum's products in a stage, as an FMA kernel would add them.
template <typename Product>
FUNCTION float sum_by_fma(Ring<Product> shared, int stage, int row, int column) {
  float sum = 0;
#pragma unroll 1
  for (int k = 0; k < piece_depth; ++k) {
    u32 pieces[3];
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      load_shared<2>(pieces + i, shared.b(stage) +
                                     Ring<Product>::B::at(column, 2 * (i * piece_depth + place_in_piece(k))));
    }
    sum = fmaf(tile_element<typename Ring<Product>::A>(shared.a(stage), row, k), join_pieces(pieces), sum);
  }
  return sum;
}

/// Multiplies the ring's next `count` stages from zero into `step_sums`, and adds those to `sums`. The warp's
/// first row is `first_row` of the tile.
template <int count, typename Product>
FUNCTION void add_stages(typename Ring<Product>::Sums& sums, typename Ring<Product>::Sums& step_sums,
                         Ring<Product> shared, typename Ring<Product>::Position& ring, int first_row,
                         const float (&row_scales)[Ring<Product>::fragments][2]) {
  using A = typename Ring<Product>::A;
  using B = typename Ring<Product>::B;
  constexpr int pieces = Product::pieces, fragments = Ring<Product>::fragments;
  constexpr int piece_slices = piece_depth / 16;

  int stages[count];
  u32 a[count][fragments][piece_slices][pieces][4];
#pragma unroll
  for (int s = 0; s < count; ++s, ring.advance()) {
    stages[s] = ring.stage;
    shared.full(ring.stage).wait(ring.parity);
#pragma unroll
    for (int i = 0; i < fragments * piece_slices; ++i) {
      const int f = i / piece_slices;
      read_pieces<A>(a[s][f][i % piece_slices], shared.a(ring.stage), first_row + 64 * f, i % piece_slices,
                     row_scales[f]);
    }
  }
  u64 b[count];
#pragma unroll
  for (int s = 0; s < count; ++s) b[s] = B::descriptor(shared.b(stages[s]));
  pin(a);
  pin(step_sums);
  wgmma_fence();
  bool accumulates = false;
  for_products<pieces>([&](int a_piece, int b_piece) {
#pragma unroll
    for (int i = 0; i < count * piece_slices; ++i, accumulates = true) {
      const int s = i / piece_slices, slice = i % piece_slices;
#pragma unroll
      for (int f = 0; f < fragments; ++f) {
        Product::multiply(step_sums[f], a[s][f][slice][a_piece],
                          b[s] + B::offset(0, b_piece * piece_slices + slice), accumulates);
      }
    }
  });
  wgmma_commit();
  wgmma_wait<0>();
  pin(step_sums);
  const auto release = [&] {
#pragma unroll
    for (const int stage : stages) shared.release(stage);
  };
  // Strict f32 may have to read its stage again.
  if constexpr (pieces == 2) release();
#pragma unroll
  for (int f = 0; f < fragments; ++f) {
    add_step<pieces>(sums[f], step_sums[f], [&](int i) {
      return sum_by_fma(shared, stages[0], first_row + 64 * f + sum_row<interleaves<A>>(i), wide_column(i));
    });
  }
  __syncwarp();
  if constexpr (pieces == 3) release();
}

/// Adds the ring's next `steps` stages to `sums`. A stage of f16x3 has too few products to hide the other
/// consumer's splitting and adding, so those go two at a time.
template <typename Product>
FUNCTION void add_run(typename Ring<Product>::Sums& sums, Ring<Product> shared,
                      typename Ring<Product>::Position& ring, int steps, int first_row,
                      const float (&row_scales)[Ring<Product>::fragments][2]) {
  constexpr int together = Product::pieces == 2 ? 2 : 1;
  typename Ring<Product>::Sums step_sums = {};
  __builtin_assume(steps > 0);
#pragma unroll 1
  for (; steps >= together; steps -= together)
    add_stages<together>(sums, step_sums, shared, ring, first_row, row_scales);
  if (together > 1 && steps > 0) add_stages<1>(sums, step_sums, shared, ring, first_row, row_scales);
}

/// Puts the products of the ring's next `steps` stages into `sums`, which must be zeros. The warp's first row
/// is `first_row` of the tile, and `at` in the product.
///
/// Each step that is added to a sum rounds it once more, so a long sum starts again from zero after every run
/// of steps. The registers are full, and the total of the earlier runs waits in the workspace.
template <typename Product>
FUNCTION void multiply_pieces(typename Ring<Product>::Sums& sums, Ring<Product> shared,
                              typename Ring<Product>::Position& ring, int steps, int first_row, Tile at,
                              const PieceMemory& memory) {
  constexpr int fragments = Ring<Product>::fragments, width = Product::tile_n / 2;
  constexpr bool interleaved = interleaves<typename Ring<Product>::A>;
  constexpr int consumer_threads = 128 * Product::consumers;

  // The maxima come from an earlier launch, and the producer may not have waited for that yet.
  if constexpr (Product::pieces == 2) wait_for_previous_kernel();
  float row_scales[fragments][2];
#pragma unroll
  for (int i = 0; i < 2 * fragments; ++i) {
    row_scales[i / 2][i % 2] =
        memory.row_scale<Product::pieces>(at.row + i / 2 * 64 + sum_row<interleaved>(2 * i), at.batch);
  }

#pragma unroll 1
  for (int left = steps;;) {
    const bool is_first = left == steps;
    const int count = memory.work.has_runs && left >= 2 * steps_per_run ? steps_per_run : left;
    add_run(sums, shared, ring, count, first_row, row_scales);
    left -= count;
    float4* total = memory.totals + blockIdx.x * (consumer_threads * fragments * width / 4) + threadIdx.x;
    if (!is_first) {
#pragma unroll
      for (int i = 0; i < fragments * width; i += 4) {
        const float4 four = total[i / 4 * consumer_threads];
        float* own = &sums[i / width][i % width];
        own[0] += four.x, own[1] += four.y, own[2] += four.z, own[3] += four.w;
      }
    }
    if (left == 0) break;
#pragma unroll
    for (int i = 0; i < fragments * width; i += 4) {
      float* own = &sums[i / width][i % width];
      total[i / 4 * consumer_threads] = {own[0], own[1], own[2], own[3]};
      own[0] = own[1] = own[2] = own[3] = 0;
    }
  }

  if constexpr (Product::pieces == 2) {
#pragma unroll
    for (int i = 0; i < fragments * width; ++i) {
      float& sum = sums[i / width][i % width];
      sum = unscaled(sum, row_scales[i / width][i / 2 % 2],
                     memory.column_scale<2>(at.column + wide_column(i % width), at.batch));
    }
  }
}
