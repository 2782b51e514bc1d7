// Finds the largest finite magnitude in each line of two operands, for the scales of f16 pieces.
#pragma once

#include "cuda/split_lines.cuh"

extern "C" __global__ void __launch_bounds__(pass_threads) clear_maxima(u32* maxima, int count) {
  wait_for_previous_kernel();
  let_next_kernel_start();
  if (GLOBAL_INDEX < count) maxima[GLOBAL_INDEX] = 0;
}

/// Magnitudes order as their bits do. A maximum does not depend on the order of the atomics.
extern "C" __global__ void __launch_bounds__(pass_threads)
    find_maxima(const float* a, const __grid_constant__ LinePass a_pass, const float* b,
                const __grid_constant__ LinePass b_pass, u32* maxima) {
  const bool is_a = blockIdx.x < a_pass.blocks;
  const LineReader reader(is_a ? a : b, is_a ? a_pass : b_pass, blockIdx.x - (is_a ? 0 : a_pass.blocks));
  wait_for_previous_kernel();
  let_next_kernel_start();
  const int end =
      min(reader.first_step + reader.pass.block_steps, (reader.pass.depth + piece_depth - 1) / piece_depth);
  u32 maximum = 0;
#pragma unroll 1
  for (int step = reader.first_step; step < end; step += pass_steps) {
    float values[pass_steps][8];
    reader.read(values, step);
#pragma unroll
    for (int i = 0; i < 8 * pass_steps; ++i) {
      const u32 magnitude = bits_of(values[i / 8][i % 8]) & F32_MAGNITUDE;
      maximum = max(maximum, magnitude < F32_INFINITY ? magnitude : 0);
    }
  }
  const int lane = threadIdx.x % 32;
  maximum = max(maximum, __shfl_sync(~0u, maximum, lane ^ 1));
  maximum = max(maximum, __shfl_sync(~0u, maximum, lane ^ 2));
  if (lane % 4 == 0 && reader.line < reader.pass.lines) atomicMax(maxima + reader.maximum_index(), maximum);
}
