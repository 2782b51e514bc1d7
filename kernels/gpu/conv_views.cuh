// A convolution's tensors as matrices, in any layout. An element's offset is the sum of a part from each of
// its two indices, and it is zero, or is not stored, if their masks have a bit in common.
//
// The indices are a pixel of the walk, a filter, and a product: a tap and a channel of the source.
// Backward-data calls y its source and x's channels its filters.
#pragma once

#include "gpu/conv_walk.cuh"
#include "params/conv_products.h"
#include "portable/epilogue.h"

struct Entry {
  int offset;
  u32 mask;
};

/// Every index has one of these bits, so that an index past the end, which has all, meets it. The other bits
/// stand for the rows and then the columns of the taps.
constexpr u32 first_bit = 1u << 31;
constexpr u32 second_bit = 1u << 30;

FUNCTION Entry entry_if(bool exists, int offset, u32 mask) {
  return {exists ? offset : 0, exists ? mask : ~0u};
}

FUNCTION int offset_in(const TensorSteps& tensor, int n, int c, int h, int w) {
  return (u32)n * tensor.stride_n + (u32)c * tensor.stride_c + (u32)h * tensor.stride_h +
         (u32)w * tensor.stride_w;
}

/// What a block shares among its views.
struct Slice {
  const ConvGeometry& geometry;
  int group, phase_down, phase_across;

  struct Product {
    int channel, down, across;
  };

  __device__ int taps_down() const { return geometry.walk.down.taps[phase_down]; }
  __device__ int taps_across() const { return geometry.walk.across.taps[phase_across]; }
  __device__ int products() const { return taps_down() * taps_across() * geometry.channels.value; }

  __device__ Product product(int index) const {
    int channel = index;
    int across = geometry.channels_fastest ? divide(&channel, geometry.channels) : index;
    int down = divide(&across, geometry.taps_across[phase_across]);
    if (!geometry.channels_fastest) channel = divide(&down, geometry.taps_down[phase_down]);
    return {channel, down, across};
  }
};

/// Pixels by products.
struct SourceView : Slice {
  __device__ Entry first(int pixel) const {
    const Walk& walk = geometry.walk;
    const TensorSteps& source = geometry.source;
    Pixel at = origin_of(walk, pixel);
    at.row += walk.down.first_offset[phase_down];
    at.column += walk.across.first_offset[phase_across];
    u32 mask = 0;
    if (geometry.padded) {
      mask = outside(at.column, walk.across.tap_distance, taps_across(), source.width) << taps_down() |
             outside(at.row, walk.down.tap_distance, taps_down(), source.height);
    }
    return entry_if(pixel < walk.pixels, offset_in(source, at.image, 0, at.row, at.column), mask | first_bit);
  }

  __device__ Entry second(int index) const {
    const Walk& walk = geometry.walk;
    const Product at = product(index);
    const int offset = offset_in(geometry.source, 0, at.channel, at.down * walk.down.tap_distance,
                                 at.across * walk.across.tap_distance);
    const bool exists = index < products();
    const u32 mask = exists && geometry.padded ? 1u << at.down | 1u << (taps_down() + at.across) : 0;
    return entry_if(exists, offset + group * geometry.source.group_stride, mask | second_bit);
  }

 private:
  static __device__ u32 outside(int first, int distance, int taps, u32 extent) {
    u32 mask = 0;
#pragma unroll 1
    for (int tap = taps - 1; tap >= 0; --tap) mask = 2 * mask + ((u32)(first + tap * distance) >= extent);
    return mask;
  }
};

/// Products by filters.
struct FilterView : Slice {
  __device__ Entry first(int index) const {
    const Walk& walk = geometry.walk;
    const Product at = product(index);
    const int row = walk.down.first_tap[phase_down] + at.down * walk.down.tap_step;
    const int column = walk.across.first_tap[phase_across] + at.across * walk.across.tap_step;
    return entry_if(index < products(), offset_in(geometry.filter, 0, at.channel, row, column), first_bit);
  }

  __device__ Entry second(int filter) const {
    const int offset = offset_in(geometry.filter, filter, 0, 0, 0) + group * geometry.filter.group_stride;
    return entry_if(filter < geometry.filters, offset, second_bit);
  }

  /// Only partial sums are written through this view, and those have no place in the output yet.
  __device__ Coordinates coordinates(int, int) const { return {}; }
};

/// Pixels by filters: what the other two make, or backward-weight's y.
struct ImageView : Slice {
  __device__ Entry first(int pixel) const {
    const TensorSteps& image = geometry.image;
    const Pixel at = in_image(pixel);
    return entry_if(pixel < geometry.walk.pixels && at.row < image.height && at.column < image.width,
                    offset_in(image, at.image, 0, at.row, at.column), first_bit);
  }

  __device__ Entry second(int filter) const {
    const int offset = offset_in(geometry.image, 0, filter, 0, 0) + group * geometry.image.group_stride;
    return entry_if(filter < geometry.filters, offset, second_bit);
  }

  __device__ Coordinates coordinates(int pixel, int filter) const {
    const Pixel at = in_image(pixel);
    return {0, ((s64)at.image * geometry.image.height + at.row) * geometry.image.width + at.column,
            group * geometry.filters + filter};
  }

 private:
  __device__ Pixel in_image(int pixel) const {
    const Walk& walk = geometry.walk;
    const Pixel at = pixel_at(walk, pixel);
    return {at.image, at.row * walk.phases_down + phase_down,
            (int)(at.column * walk.phases_across.value + phase_across)};
  }
};

template <typename View>
struct Transposed : View {
  __device__ Entry first(int index) const { return View::second(index); }
  __device__ Entry second(int index) const { return View::first(index); }
  __device__ Coordinates coordinates(int row, int column) const { return View::coordinates(column, row); }
};
