// The end of backward-weight: adds the parts' sums in a fixed order, and writes the filter in its own layout.
#pragma once

#include "gpu/output.cuh"
#include "portable/divisor.h"

/// Mirrors the struct of the same name in src/generate/conv/conv_passes.cpp. A part is a matrix with a row
/// for each tap and channel, and a column for each filter; conv_fold.cuh explains rows that are together.
struct ReduceJob {
  s64 stride_k, stride_element;  ///< An element is a channel and a tap, in the filter's order.
  s64 part_stride;
  int parts, pitch;
  int filters, elements, channels_fastest;
  int rows_per_s, rows_per_r;
  Divisor tiles_across, channels, width, height, rows_together;

  __device__ int row_of(int element) const {
    int channel = element;
    int s = channels_fastest ? divide(&channel, channels) : element;
    int r = divide(&s, width);
    if (!channels_fastest) channel = divide(&r, height);
    const int together = divide(&r, rows_together);
    return together * rows_per_r + s * rows_per_s + r * channels.value + channel;
  }
};

/// A block takes a square of elements by filters, and as many groups of its threads as that leaves share the
/// parts.
extern "C" __global__ void __launch_bounds__(256)
    reduce_parts(const float* sums, Config::OutBits* filter, const __grid_constant__ ReduceJob job) {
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
  sums += (s64)job.row_of(first_element + row) * job.pitch + first_column + column;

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
      filter[offset] = Out::narrow(Out::finish(sum, {0, 0, offset}));
    }
  }
}
