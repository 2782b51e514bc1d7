// A block of a product on Ampere and every later GPU, whatever its operands are: on the tensor cores through
// mma.sync, or by FMAs.
//
// All its threads keep a ring of stages full with cp.async, and all multiply; there is one barrier for each
// step.
#pragma once

#include "cuda/async_math.cuh"
#include "cuda/async_operand.cuh"
#include "cuda/async_pieces.cuh"

using A = PaddedTile<Config::A>;
using B = PaddedTile<Config::B>;

template <bool tensor_cores, bool splits>
struct MathFor {
  using Type = ScalarMath<A, B>;
};
template <>
struct MathFor<true, false> {
  using Type = TensorMath<A, B>;
};
template <>
struct MathFor<true, true> {
  using Type = PieceMath<A, B>;
};
using Math = MathFor<Config::tensor_cores, (Config::pieces > 1)>::Type;

constexpr int stage_bytes = A::bytes + B::bytes;
constexpr int ring_bytes = Config::stages * stage_bytes;
static_assert(ring_bytes <= Config::shared_bytes &&
              Config::tile_m * Config::sums_pitch <= Config::shared_bytes);
static_assert(Math::slices % 2 == 0);

FUNCTION u32 next_stage(u32 offset) { return offset + stage_bytes == ring_bytes ? 0 : offset + stage_bytes; }

/// Opaque to the compiler, which would otherwise hold what follows from it in registers all through the main
/// loop.
FUNCTION u32 own_block() {
  u32 block;
  asm volatile("mov.u32 %0, %%ctaid.x;" : "=r"(block));
  return block;
}

/// A tile's sums, in rows of `Config::sums_pitch` bytes. Other warps' are there only after a barrier.
struct StagedSums {
  u32 address;
};

/// As gpu/gemm.cuh describes it. `Math` is made only after the previous kernel has ended.
template <typename Copy, typename... MathArguments>
FUNCTION StagedSums sum_tile(u32 ring, int k_left, Copy copy, MathArguments... math_arguments) {
  u32 filling = 0;
  const auto fetch = [&] {
    if (k_left > 0) {
      TileSink<Config::A> a(ring + filling);
      TileSink<Config::B> b(ring + filling + A::bytes);
      copy(a, b, k_left);
    }
    commit_copies();
    k_left -= Config::depth;
    filling = next_stage(filling);
  };

  wait_for_previous_kernel();
#pragma unroll 1
  for (int stage = 0; stage < Config::stages - 1; ++stage) fetch();
  wait_for_copies<Config::stages - 2>();
  __syncthreads();

  Math math{math_arguments...};
  u32 reading = 0;
  math.read(0, ring, ring + A::bytes, 0);
#pragma unroll 1
  do {
#pragma unroll
    for (int slice = 0; slice < Math::slices; ++slice) {
      // Past this barrier the next stage has landed, and no thread reads the present one again.
      if (slice == Math::slices - 1) {
        wait_for_copies<Config::stages - 2>();
        __syncthreads();
        reading = next_stage(reading);
      }
      math.read((slice + 1) % 2, ring + reading, ring + reading + A::bytes, (slice + 1) % Math::slices);
      if (slice == 0) fetch();
      math.multiply(slice % 2);
    }
  } while (k_left > -(Config::stages - 1) * Config::depth);

  // Blocks that start early take whichever SMs come free first, which unbalances a long kernel.
  if constexpr (Config::tensor_cores) let_next_kernel_start();
  __syncthreads();
  math.stage(ring);
  return {ring};
}
