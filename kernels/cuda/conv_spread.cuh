// A pre-pass that makes the filter for a block of outputs. The block's window has more taps than one
// output's, so each output gets its own copy of the filter, moved to its place among zeros.
#pragma once

#include "cuda/ptx.cuh"
#include "params/conv_passes.h"
#include "portable/divisor.h"

/// Also clears conv_repair.cuh's `alarm`.
extern "C" __global__ void __launch_bounds__(256)
    spread(const u8* from, uint4* to, u32* alarm, const __grid_constant__ SpreadJob job) {
  constexpr int per_chunk = 16 / Config::element_bytes;
  const int index = blockIdx.x * 256 + threadIdx.x;
  int chunk = index;
  int row = divide(&chunk, job.row_chunks);
  int tap_across = divide(&row, job.rows);
  const int tap_down = divide(&tap_across, job.taps_across);

  wait_for_previous_kernel();
  let_next_kernel_start();
  if (index >= job.chunks) return;
  if (index == 0) *alarm = 0;
  u32 elements[per_chunk];
#pragma unroll
  for (int i = 0; i < per_chunk; ++i) {
    const int column = chunk * per_chunk + i;
    int fast = job.k_major ? row : column;
    const int slow = divide(&fast, job.filters_fastest ? job.filters : job.outputs);
    int across = job.filters_fastest ? slow : fast;
    const int down = divide(&across, job.outputs_across);
    const int r = job.down.first + down * job.down.per_output + tap_down * job.down.per_tap;
    const int s = job.across.first + across * job.across.per_output + tap_across * job.across.per_tap;
    const u8* const element = from + (job.filters_fastest ? fast : slow) * job.stride_filter +
                              (job.k_major ? column : row) * job.stride_c + r * job.stride_h +
                              s * job.stride_w;
    const bool inside = column < job.columns && (u32)r < job.down.filter && (u32)s < job.across.filter;
    elements[i] = inside ? load_element<Config::element_bytes>(element) : 0;
  }
  to[index] = joined(elements);
}
