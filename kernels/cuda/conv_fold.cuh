// A pre-pass for few channels. It copies an image, or a filter, so that `rows_together` rows of it become the
// channels of one cell, and writes its padding out. One row of a filter's taps is then one run of cells in
// memory, which TMA reads as the channels of a single tap.
#pragma once

#include "cuda/ptx.cuh"
#include "params/conv_passes.h"
#include "portable/divisor.h"

/// Also clears conv_repair.cuh's `alarm`.
extern "C" __global__ void __launch_bounds__(256)
    fold(const u8* from, uint4* to, u32* alarm, const __grid_constant__ FoldJob job) {
  constexpr int bytes = Config::element_bytes;
  const int index = blockIdx.x * 256 + threadIdx.x;
  int chunk = index;
  int column = divide(&chunk, job.cell_chunks);
  int row = divide(&column, job.cells_across);
  const int image = divide(&row, job.cells_down);
  int channel = chunk * (16 / bytes);
  int inner_row = divide(&channel, job.channels);
  row = row * job.rows_together - job.pad_top;
  column -= job.pad_left;
  from += (image * job.stride_n + column * job.stride_w) * bytes;

  wait_for_previous_kernel();
  let_next_kernel_start();
  if (index >= job.chunks) return;
  if (index == 0) *alarm = 0;
  u32 elements[16 / bytes];
#pragma unroll
  for (int i = 0; i < 16 / bytes; ++i) {
    const bool inside =
        inner_row < job.rows_together && (u32)(row + inner_row) < job.height && (u32)column < job.width;
    const u8* const element = from + ((row + inner_row) * job.stride_h + channel * job.stride_c) * bytes;
    elements[i] = inside ? load_element<bytes>(element) : 0;
    if (++channel == job.channels.value) {
      channel = 0;
      ++inner_row;
    }
  }
  to[index] = joined(elements);
}
