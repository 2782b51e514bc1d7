// The geometry of a convolution as a product; kernels/params/conv_walk.h explains it.
#pragma once

#include <cstdint>

#include "generate/core/cuda_source.hpp"
#include "problem/conv/conv_operands.hpp"

namespace warpsmith {

inline int phase_count(const Walk& walk) {
  return walk.phases_down * static_cast<int>(walk.phases_across.value);
}
/// Of one image.
inline std::int64_t row_count(const Walk& walk) { return walk.per_image.value / walk.per_row.value; }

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
