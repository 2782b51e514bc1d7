// A last pass for a product whose filter was padded with zeros, as a fold's and a block's are. Those zeros
// make a NaN of any infinity or NaN that lies just outside an output's own window.
//
// A pre-pass clears the alarm, and the product raises it if it meets such a value. Only then does this pass
// do anything: it computes each NaN of the output again, from the definition and the original tensors. An
// epilogue program can hide a NaN, so after one it computes every element again.
#pragma once

#include "cuda/ptx.cuh"
#include "gpu/output.cuh"
#include "params/conv_passes.h"
#include "portable/divisor.h"

/// Where an output's tap reads the source; -1 in the padding, or between two positions.
FUNCTION int source_position(const RepairAxis& axis, int output, int tap) {
  int rest = axis.first + output * axis.per_output + tap * axis.per_tap;
  if (rest < 0) return -1;
  const int whole = divide(&rest, axis.spacing);
  return rest == 0 && whole < axis.extent ? whole : -1;
}

struct OutputPosition {
  int image, filter, row, column;
};

FUNCTION OutputPosition output_position(u64 index, const RepairJob& job) {
  const auto take_digit = [&](u32 base) {
    const u64 higher = index / base;
    const int digit = index - higher * base;
    index = higher;
    return digit;
  };
  OutputPosition at;
  if (job.channels_last) at.filter = take_digit(job.filters);
  at.column = take_digit(job.across.outputs);
  at.row = take_digit(job.down.outputs);
  if (!job.channels_last) at.filter = take_digit(job.filters);
  at.image = index;
  return at;
}

/// Over the first `channels` of each tap. It stops as soon as the sum is a NaN.
FUNCTION float sum_window(const Config::OutBits* source, const Config::OutBits* filter, OutputPosition at,
                          int channels, const RepairJob& job) {
  float sum = 0;
  source += at.image * job.source_image_stride;
  filter += at.filter * job.filter_stride;
#pragma unroll 1
  for (int r = 0; r < job.down.taps; ++r) {
    const int row = source_position(job.down, at.row, r);
    if (row < 0) continue;
#pragma unroll 1
    for (int s = 0; s < job.across.taps; ++s) {
      const int column = source_position(job.across, at.column, s);
      if (column < 0) continue;
      const Config::OutBits* value =
          source + row * job.down.source_stride + column * job.across.source_stride;
      const Config::OutBits* weight = filter + r * job.down.filter_stride + s * job.across.filter_stride;
#pragma unroll 1
      for (int channel = 0; channel < channels; ++channel) {
        sum += decode(Config::out_type, *value) * decode(Config::out_type, *weight);
        if (isnan(sum)) return sum;
        value += job.source_channel_stride;
        weight += job.filter_channel_stride;
      }
    }
  }
  return sum;
}

/// The inputs have the output's type.
extern "C" __global__ void __launch_bounds__(256)
    repair(const u32* alarm, const Config::OutBits* source, const Config::OutBits* filter, Config::OutBits* d,
           const __grid_constant__ RepairJob job EPILOGUE_PARAMETERS) {
  const EpilogueMemory memory = EPILOGUE_MEMORY;
  using Out = Epilogue<Config>;
  wait_for_previous_kernel();
  let_next_kernel_start();
  if (*alarm == 0) return;
#pragma unroll 1
  for (s64 index = GLOBAL_INDEX; index < job.elements; index += GRID_THREADS) {
    if (!HAS_PROGRAM && !isnan(decode(Config::out_type, d[index]))) continue;
    const OutputPosition at = output_position(index, job);
    // After an overflow whole pixels are NaN, so one channel is enough to find most outputs that rightly are.
    if (!HAS_PROGRAM && isnan(sum_window(source, filter, at, 1, job))) continue;
    const float sum = sum_window(source, filter, at, job.channels, job);
    const s64 pixel = ((s64)at.image * job.down.outputs + at.row) * job.across.outputs + at.column;
    if (HAS_PROGRAM || !isnan(sum)) d[index] = Out::narrow(Out::finish(sum, {0, pixel, at.filter}, memory));
  }
}
