// The geometry of a convolution as a product. A pixel is one position of a walk over every image, row and
// column; at each, the taps of a filter read a source tensor. These structs mirror
// src/generate/conv/conv_walk.hpp.
#pragma once

#include "portable/divisor.h"

constexpr int most_phases = 8;

/// Strided backward-data is one small convolution for each phase: each remainder of a position by the stride.
struct WalkAxis {
  int start, stride;  ///< Position i of the walk is at `start + i * stride` of the source.
  int tap_distance;   ///< In the source, from one tap to the next.
  int tap_step;       ///< In the filter.
  // For each phase:
  int taps[most_phases];
  int first_offset[most_phases];  ///< From the position to the first tap; never negative.
  int first_tap[most_phases];
};

struct Pixel {
  int image, row, column;
};

struct Walk {
  WalkAxis down, across;
  Divisor per_image, per_row;
  Divisor phases_across;
  int phases_down;
  int pixels;
  int filter_width;

  __device__ Pixel position(int pixel) const {
    const int image = divide(&pixel, per_image);
    const int row = divide(&pixel, per_row);
    return {image, row, pixel};
  }
  /// Where the pixel's taps are counted from.
  __device__ Pixel origin(int pixel) const {
    const Pixel at = position(pixel);
    return {at.image, down.start + at.row * down.stride, across.start + at.column * across.stride};
  }
};

/// The tensor that a forward or backward-data pass writes. Strides are in elements.
///
/// Where a pixel is a block of outputs, its channels are theirs in the tensor's order: they lie in runs, and
/// a number of runs come between one `stride_c` and the next.
struct Placement {
  s64 stride_n, stride_c, stride_h, stride_w, stride_run;
  int channels, height, width;
  Divisor run, runs;

  /// Negative if there is no such pixel.
  __device__ s64 pixel_offset(const Walk& walk, int pixel, int phase) const {
    const Pixel at = walk.position(pixel);
    const int row = at.row * walk.phases_down + divide(&phase, walk.phases_across);
    const int column = at.column * walk.phases_across.value + phase;
    const bool inside = pixel < walk.pixels && row < height && column < width;
    return inside ? at.image * stride_n + row * stride_h + column * stride_w : -1;
  }
  template <bool blocks>
  __device__ s64 channel_offset(int channel) const {
    if (channel >= channels) return -1;
    if (!blocks) return channel * stride_c;
    int which_run = divide(&channel, run);
    const int outer = divide(&which_run, runs);
    return outer * stride_c + which_run * stride_run + channel;
  }
};
