// The geometry of a convolution as a product. A pixel is one position of a walk over every image, row and
// column; at each, the taps of a filter read a source tensor.
#pragma once

#include "params/integers.h"

inline constexpr int most_phases = 8;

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

struct Walk {
  WalkAxis down, across;
  Divisor per_image, per_row;
  Divisor phases_across;
  int phases_down;
  int pixels;
  int filter_width;
};

/// The tensor that a forward or backward-data pass writes. Strides are in elements.
///
/// Where a pixel is a block of outputs, its channels are theirs in the tensor's order: they lie in runs, and
/// a number of runs come between one `stride_c` and the next.
struct Placement {
  s64 stride_n, stride_c, stride_h, stride_w, stride_run;
  int channels, height, width;
  Divisor run, runs;
  int unused;
};
