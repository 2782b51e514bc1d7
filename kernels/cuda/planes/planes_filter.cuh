// A pre-pass that copies a 16-bit filter into the order of planes_conv.cu's slices: for each output channel,
// slab by slab and then tap by tap. Channels beyond the last are zeros.
#pragma once

#include "cuda/ptx.cuh"
#include "params/conv_passes.h"
#include "portable/divisor.h"

/// The lanes go along the taps, as a channels-first filter does, and two of them write one sector.
extern "C" __global__ void __launch_bounds__(256)
    order_filter(const u16* from, u16* to, const __grid_constant__ OrderJob job) {
  const int index = blockIdx.x * 256 + threadIdx.x;
  int tap = index / 2;
  int inner = divide(&tap, job.taps);
  const int outer = divide(&inner, job.inner);
  const int filter = job.filters_inner ? inner : outer;
  int channel = 16 * (job.filters_inner ? outer : inner) + 8 * (index % 2);
  const int left = job.channels - channel;
  from += job.first + filter * job.stride_filter + channel * job.stride_channel + tap * job.stride_tap;
  const int slab = divide(&channel, job.depth);
  to += (s64)filter * job.pitch + (slab * job.taps.value + tap) * job.depth.value + channel;

  wait_for_previous_kernel();
  let_next_kernel_start();
  if (index >= job.chunks) return;
  u32 elements[8];
#pragma unroll
  for (int i = 0; i < 8; ++i) elements[i] = i < left ? from[i * job.stride_channel] : 0;
  *(uint4*)to = joined(elements);
}
