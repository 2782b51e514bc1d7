// A consumer warpgroup's sums for one tile: from the ring, and from the other blocks of a split.
#pragma once

#include "cuda/wgmma_ring.cuh"

/// Of one stage.
constexpr int slices = 128 / slice_bytes;

/// Starts the products of `count` slices of a stage, as one group.
template <int first_slice, int count, typename Product>
FUNCTION void start_products(typename Ring<Product>::Sums& sums, Ring<Product> shared, int stage,
                             int first_row, bool accumulate) {
  using A = typename Ring<Product>::A;
  using B = typename Ring<Product>::B;
  constexpr int fragments = Ring<Product>::fragments;
  u32 a[count][fragments][4];
  if constexpr (Ring<Product>::a_in_registers) {
#pragma unroll
    for (int i = 0; i < count * fragments; ++i) {
      read_fragment<A>(a[i / fragments][i % fragments], shared.a(stage),
                       first_row + i % fragments * 64 + threadIdx.x / 32 % 4 * 16,
                       first_slice + i / fragments);
    }
  }
  const u64 a_tile = A::descriptor(shared.a(stage) + 16 * A::offset(first_row, 0));
  const u64 b_tile = B::descriptor(shared.b(stage));
  pin(sums);
  wgmma_fence();
#pragma unroll
  for (int i = 0; i < count; ++i) {
    const u64 b = b_tile + B::offset(0, first_slice + i);
#pragma unroll
    for (int f = 0; f < fragments; ++f) {
      if constexpr (Ring<Product>::a_in_registers) {
        Product::multiply(sums[f], a[i][f], b, accumulate || i > 0);
      } else {
        Product::multiply(sums[f], a_tile + A::offset(64 * f, first_slice + i), b, accumulate || i > 0);
      }
    }
  }
  wgmma_commit();
}

/// Overwrites `sums` with the products of the ring's next `steps` stages. `before_step` is called with
/// the index of each, and `all_started` once the last of them is under way.
template <typename Product, typename BeforeStep, typename Started>
FUNCTION void multiply_tile(typename Ring<Product>::Sums& sums, Ring<Product> shared,
                            typename Ring<Product>::Position& ring, int steps, int first_row,
                            BeforeStep before_step, Started all_started) {
  constexpr int fragments = Ring<Product>::fragments;
  __builtin_assume(steps > 0);
  if constexpr (Product::promotes) {
    // The tensor cores keep about 14 bits of a sum of 8-bit floats, so each stage is added in f32.
#pragma unroll
    for (int i = 0; i < fragments * Product::tile_n / 2; ++i) sums[i % fragments][i / fragments] = 0;
    typename Ring<Product>::Sums part;
#pragma unroll 1
    for (int step = 0; step < steps; ++step, ring.advance()) {
      before_step(step);
      shared.full(ring.stage).wait(ring.parity);
      start_products<0, slices>(part, shared, ring.stage, first_row, false);
      wgmma_wait<0>();
      pin(part);
      shared.release(ring.stage);
#pragma unroll
      for (int i = 0; i < fragments * Product::tile_n / 2; ++i)
        sums[i % fragments][i / fragments] += part[i % fragments][i / fragments];
    }
    all_started();
  } else {
    int previous_stage = 0;
#pragma unroll 1
    for (int step = 0; step < steps; ++step, ring.advance()) {
      before_step(step);
      shared.full(ring.stage).wait(ring.parity);
      // Through registers, one half of a stage is read while the other is multiplied.
      start_products<0, Ring<Product>::a_in_registers ? slices / 2 : slices>(sums, shared, ring.stage,
                                                                             first_row, step > 0);
      wgmma_wait<1>();
      if (step > 0) shared.release(previous_stage);
      previous_stage = ring.stage;
      if constexpr (Ring<Product>::a_in_registers) {
        start_products<slices / 2, slices / 2>(sums, shared, ring.stage, first_row, true);
        wgmma_wait<1>();
      }
    }
    all_started();
    wgmma_wait<0>();
    shared.release(previous_stage);
    pin(sums);
  }
}

/// Split K: each warp's rows belong to one block of the cluster. The others send it their sums, and it adds
/// them in the blocks' order, so that every run gives the same bits. True in the block that has the total.
template <typename Product>
FUNCTION bool gather_split(typename Ring<Product>::Sums& sums, Ring<Product> shared, int warp, int block) {
  constexpr int fragments = Ring<Product>::fragments;
  constexpr int width = Product::tile_n / 2;
  constexpr int share_bytes = 32 * sizeof(sums);
  const int lane = threadIdx.x % 32;
  const int owner = warp % Product::split;
  const u32 inbox = shared.inbox(warp / Product::split) + 16 * lane;
  const Barrier delivered = shared.delivered(warp / Product::split);

  if (block != owner) {
    const u32 to = in_block(inbox + (block - (block > owner)) * share_bytes, owner);
    const u32 barrier = in_block(delivered.address, owner);
#pragma unroll
    for (int i = 0; i < fragments * width; i += 4) {
      const auto* four = &sums[i / width][i % width];
      send(to + 128 * i, barrier, bits_of(four[0]), bits_of(four[1]), bits_of(four[2]), bits_of(four[3]));
    }
    return false;
  }
  if (lane == 0) delivered.arrive_expecting(Ring<Product>::inbox_bytes);
  delivered.wait_for_cluster(0);
#pragma unroll 1
  for (int sender = 0; sender < Product::split - 1; ++sender) {
#pragma unroll
    for (int i = 0; i < fragments * width; i += 4) {
      u32 four[4];
      load_shared<16>(four, inbox + sender * share_bytes + 128 * i);
#pragma unroll
      for (int j = 0; j < 4; ++j) add_bits(sums[i / width][i % width + j], four[j]);
    }
  }
  return true;
}
