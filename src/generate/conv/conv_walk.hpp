// The geometry of a convolution as a product; kernels/gpu/conv_walk.cuh explains it and has the same
// structs.
#pragma once

#include <array>
#include <cstdint>

#include "generate/core/cuda_source.hpp"
#include "problem/conv/conv_operands.hpp"

namespace warpsmith {

inline constexpr int most_phases = 8;

struct WalkAxis {
  std::int32_t start, stride;
  std::int32_t tap_distance;
  std::int32_t tap_step;
  std::array<std::int32_t, most_phases> taps, first_offset, first_tap;
};

struct Walk {
  WalkAxis down, across;
  Divisor per_image, per_row;
  Divisor phases_across;
  std::int32_t phases_down;
  std::int32_t pixels;
  std::int32_t filter_width;

  int phases() const { return phases_down * static_cast<int>(phases_across.value); }
  std::int64_t rows() const { return per_image.value / per_row.value; }
};

struct Placement {
  std::int64_t stride_n, stride_c, stride_h, stride_w, stride_run;
  std::int32_t channels, height, width;
  Divisor run, runs;
  std::int32_t unused = 0;  ///< What would be padding, so that equal plans have equal bytes.
};

/// A 1x1 filter with no padding; a pointwise one also has no strides.
bool has_one_tap(const Conv& conv);
bool is_pointwise(const Conv& conv);

/// The pointwise convolution over only the pixels of x that one tap reads.
Conv without_strides(Conv conv);

/// Over x, or over y in backward-data. `conv` is plain, its strides are at most `most_phases`, and its sizes
/// fit 31 bits.
Walk walk_of(const Conv& conv);

/// TMA's description of a walk over a channels-last `source`, with the box still to be set.
TileMapSpec pixels_of(const ConvTensor& source, const Walk& walk);

/// Whether TMA can follow the walk: it holds the corners and the taps' offsets in 8 bits.
bool is_within_reach(const ConvTensor& source, const Walk& walk);

}  // namespace warpsmith
