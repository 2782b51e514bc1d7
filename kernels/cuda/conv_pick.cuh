// A pre-pass that copies a channels-first tensor to channels-last, taking only the pixels that are needed.
// Its lanes run on from one image into the next, so small planes leave none idle.
#pragma once

#include "cuda/ptx.cuh"
#include "params/conv_passes.h"
#include "portable/divisor.h"

/// A block takes 128 bytes of each of 64 pixels, and two lanes write one sector.
extern "C" __global__ void __launch_bounds__(256)
    pick(const u8* from, u8* to, const __grid_constant__ PickJob job) {
  constexpr int bytes = Config::element_bytes;
  constexpr int per_chunk = 16 / bytes;
  int across = blockIdx.x;
  const int pixel = divide(&across, job.blocks_across) * 64 + threadIdx.x / 2 % 64;
  const int first = (8 * across + threadIdx.x / 128 * 4 + threadIdx.x % 2) * per_chunk;
  int column = pixel;
  const int image = divide(&column, job.per_image);
  const int row = divide(&column, job.per_row);
  from += image * job.stride_n + row * job.stride_h + column * job.stride_w + first * job.stride_c;
  to += pixel * job.to_pitch + (s64)first * bytes;
  const int left = job.channels - first;

  wait_for_previous_kernel();
  let_next_kernel_start();
  if (pixel >= job.pixels) return;
  u32 elements[2][per_chunk];
#pragma unroll
  for (int i = 0; i < 2 * per_chunk; ++i) {
    const int channel = i + i / per_chunk * per_chunk;
    elements[i / per_chunk][i % per_chunk] =
        channel < left ? load_element<bytes>(from + channel * job.stride_c) : 0;
  }
#pragma unroll
  for (int chunk = 0; chunk < 2; ++chunk) {
    if (2 * chunk * per_chunk < left) *(uint4*)(to + 32 * chunk) = joined(elements[chunk]);
  }
}
