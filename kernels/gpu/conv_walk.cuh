// Finds a pixel of a convolution's walk in its tensors. params/conv_walk.h explains the walk.
#pragma once

#include "params/conv_walk.h"
#include "portable/divisor.h"

struct Pixel {
  int image, row, column;
};

FUNCTION Pixel pixel_at(const Walk& walk, int pixel) {
  const int image = divide(&pixel, walk.per_image);
  const int row = divide(&pixel, walk.per_row);
  return {image, row, pixel};
}

/// Where the pixel's taps are counted from.
FUNCTION Pixel origin_of(const Walk& walk, int pixel) {
  const Pixel at = pixel_at(walk, pixel);
  return {at.image, walk.down.start + at.row * walk.down.stride,
          walk.across.start + at.column * walk.across.stride};
}

/// Negative if there is no such pixel.
FUNCTION s64 pixel_offset(const Placement& in, const Walk& walk, int pixel, int phase) {
  const Pixel at = pixel_at(walk, pixel);
  const int row = at.row * walk.phases_down + divide(&phase, walk.phases_across);
  const int column = at.column * walk.phases_across.value + phase;
  const bool inside = pixel < walk.pixels && row < in.height && column < in.width;
  return inside ? at.image * in.stride_n + row * in.stride_h + column * in.stride_w : -1;
}

/// Negative if there is no such channel.
template <bool blocks>
FUNCTION s64 channel_offset(const Placement& in, int channel) {
  if (channel >= in.channels) return -1;
  if (!blocks) return channel * in.stride_c;
  int which_run = divide(&channel, in.run);
  const int outer = divide(&which_run, in.runs);
  return outer * in.stride_c + which_run * in.stride_run + channel;
}
