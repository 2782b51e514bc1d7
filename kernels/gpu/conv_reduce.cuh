// The end of backward-weight: adds the parts' sums in a fixed order, and writes the filter in its own layout.
#pragma once

#include "gpu/output.cuh"
#include "params/conv_passes.h"
#include "portable/divisor.h"

/// The row of a part that has this element of a filter.
FUNCTION int row_of(const ReduceJob& job, int element) {
  int channel = element;
  int s = job.channels_fastest ? divide(&channel, job.channels) : element;
  int r = divide(&s, job.width);
  if (!job.channels_fastest) channel = divide(&r, job.height);
  const int together = divide(&r, job.rows_together);
  return together * job.rows_per_r + s * job.rows_per_s + r * job.channels.value + channel;
}

/// A block takes a square of elements by filters, and as many groups of its threads as that leaves share the
/// parts.
extern "C" __global__ void __launch_bounds__(256)
    reduce_parts(const float* sums, Config::OutBits* filter,
                 const __grid_constant__ ReduceJob job EPILOGUE_PARAMETERS) {
  const EpilogueMemory memory = EPILOGUE_MEMORY;
  using Out = Epilogue<Config>;
  constexpr int side = Config::side;
  constexpr int groups = 1024 / (side * side);
  __shared__ float shares[groups][side][side + 1];
  int tile_column = blockIdx.x;
  const int first_element = side * divide(&tile_column, job.tiles_across);
  const int first_column = side * tile_column;
  const int group = threadIdx.x / (256 / groups);
  const int row = threadIdx.x / (side / 4) % side;
  const int column = threadIdx.x % (side / 4) * 4;
  sums += (s64)row_of(job, first_element + row) * job.pitch + first_column + column;

  wait_for_previous_kernel();
  let_next_kernel_start();
  float4 total = {};
  if (first_element + row < job.elements && first_column + column < job.pitch) {
#pragma unroll 8
    for (int part = group; part < job.parts; part += groups) {
      const float4 four = *(const float4*)(sums + part * job.part_stride);
      total = {total.x + four.x, total.y + four.y, total.z + four.z, total.w + four.w};
    }
  }
  float* const share = &shares[group][row][column];
  share[0] = total.x, share[1] = total.y, share[2] = total.z, share[3] = total.w;
  __syncthreads();

  // Neighbouring threads now take neighbouring elements.
  const int i = threadIdx.x % side;
#pragma unroll
  for (int first = 0; first < side; first += 256 / side) {
    const int j = first + threadIdx.x / side;
    float sum = shares[0][i][j];
#pragma unroll
    for (int other = 1; other < groups; ++other) sum += shares[other][i][j];
    if (first_element + i < job.elements && first_column + j < job.filters) {
      const s64 offset = (first_column + j) * job.stride_k + (first_element + i) * job.stride_element;
      filter[offset] = Out::narrow(Out::finish(sum, {0, 0, offset}, memory));
    }
  }
}
