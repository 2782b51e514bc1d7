// Where the elements of a convolution's product belong in its output, and how to store them where TMA cannot.
#pragma once

#include "cuda/fragments.cuh"
#include "cuda/hopper.cuh"
#include "gpu/conv_walk.cuh"
#include "gpu/tile_order.cuh"
#include "portable/epilogue.h"

/// A `TileWriter`'s destination where the output is an image.
struct ImageDestination {
  static constexpr bool is_matrix = false;
  static constexpr int block_outputs = Config::block_down * Config::block_across;
  static constexpr int span = Config::store_span;
  static constexpr int unit = Config::store_unit;
  static constexpr int rows = Config::store_rows;

  Config::OutBits* d;
  const Walk& walk;
  const Placement& placement;

  /// Of an element of the product, whose batch is its phase. A block's outputs are in the tensor's order.
  __device__ Coordinates coordinates(Tile at) const {
    Pixel block = pixel_at(walk, Config::pixels_across ? at.column : at.row);
    block.row = block.row * walk.phases_down + divide(&at.batch, walk.phases_across);
    block.column = block.column * walk.phases_across.value + at.batch;
    const int index = Config::pixels_across ? at.row : at.column;
    const bool is_inside =
        block.row < placement.height && block.column < placement.width && index < placement.channels;
    int channel = index / block_outputs, output = index % block_outputs;
    if constexpr (Config::block_channels_last) {
      // Cheaper than a division by a number that is known only now.
      const int channels = placement.channels / block_outputs;
      output = 0;
#pragma unroll(block_outputs <= 4 ? 4 : 1)
      for (int next = 1; next < block_outputs; ++next) output += index >= next * channels;
      channel = index - output * channels;
    }
    const s64 row = ((s64)block.image * placement.height + block.row) * Config::block_down +
                    output / Config::block_across;
    const s64 pixel =
        (row * placement.width + block.column) * Config::block_across + output % Config::block_across;
    return {0, is_inside ? pixel : -1, channel};
  }

  /// For a product whose rows are the pixels. Negative if there is no such pixel.
  __device__ s64 row_offset(int row, int phase) const { return pixel_offset(placement, walk, row, phase); }

  /// As `TileWriter`'s, for a product whose rows are the pixels of a channels-first output.
  struct Cursor {
    Config::OutBits* d;
    const Placement& placement;
    s64 pixels[2];
    int column;

    template <typename Use>
    __device__ void take_sixteen(Use use) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const s64 pixel = pixels[i / 2 % 2];
        const s64 channel = channel_offset<(block_outputs > 1)>(placement, column + sum_column(i));
        if ((pixel | channel) >= 0) use(i, d + pixel + channel);
      }
      column += 16;
    }
  };

  __device__ Cursor cursor(Tile at) const {
    const auto pixel = [&](int i) {
      return pixel_offset(placement, walk, at.row + sum_row<false>(i), at.batch);
    };
    return {d, placement, {pixel(0), pixel(2)}, at.column};
  }

  /// Copies a staged box to wherever its pixels and channels lie, in units that are whole and aligned there.
  /// With `Config::store_rows` of 2, the elements of each pair of rows alternate in memory.
  __device__ void copy_box(u32 buffer, Tile at) const {
    constexpr int lanes_across = span / unit < 32 ? span / unit : 32;
    constexpr int per_row = span / unit / lanes_across;
    const int lane = threadIdx.x % 32;
    const int byte = lane % lanes_across * unit;
    const auto offset = [&](bool is_pixel, int index) {
      return is_pixel ? pixel_offset(placement, walk, index, at.batch)
                      : channel_offset<(block_outputs > 1)>(placement, index);
    };
    s64 columns[per_row];
#pragma unroll
    for (int j = 0; j < per_row; ++j)
      columns[j] = offset(Config::pixels_across, at.column + (byte + 32 * unit * j) / sizeof(*d));
#pragma unroll 2
    for (int first = 0; first < 16; first += 32 / lanes_across * rows) {
      const int row = first + lane / lanes_across * rows;
      const s64 row_offset = offset(!Config::pixels_across, at.row + row);
#pragma unroll
      for (int j = 0; j < per_row; ++j) {
        u32 words[4];
        take(words, buffer, row * span + byte + 32 * unit * j);
        if ((row_offset | columns[j]) >= 0) store_global<unit * rows>(d + row_offset + columns[j], words);
      }
    }
  }

 private:
  static __device__ void take(u32 (&words)[4], u32 buffer, u32 offset) {
    if constexpr (rows == 1) {
      load_shared<unit>(words, buffer + swizzled<span>(offset));
    } else {
      u32 even[4] = {}, odd[4] = {};
      load_shared<unit>(even, buffer + swizzled<span>(offset));
      load_shared<unit>(odd, buffer + swizzled<span>(offset + span));
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        words[2 * i] = sizeof(*d) == 4 ? even[i] : __byte_perm(even[i], odd[i], 0x5410);
        words[2 * i + 1] = sizeof(*d) == 4 ? odd[i] : __byte_perm(even[i], odd[i], 0x7632);
      }
    }
  }
};
