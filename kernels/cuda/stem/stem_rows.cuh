// The rows of an image with few channels that a segment reads: 64 neighbouring pixels of one row of y.
//
// They are kept in shared memory as they lie in global memory, with zeros for the padding. A pixel's window
// is then one run of elements in each row, and the next pixel's starts `Config::pixel_step` further on. Runs
// are rounded up to groups of 8 elements. With `Config::pairs` every run starts on a word, if need be an
// element early.
#pragma once

#include "cuda/async_copy.cuh"
#include "cuda/ring_position.cuh"
#include "cuda/wgmma_operand.cuh"
#include "params/conv_products.h"
#include "portable/divisor.h"

constexpr int block_threads = 128;
/// Of a tile of y, in pixels and in filters.
constexpr int tile_side = 64;
constexpr int groups = Config::rows * Config::run_groups;

using B = OperandTile<Config::B, Config::element_bytes>;

struct Box {
  int column, row, batch;
};

struct Segment {
  int image, row, column;
};

FUNCTION Segment segment_at(const StemWork& work, int index) {
  int row = divide(&index, work.segments_across);
  const int image = divide(&row, work.rows);
  return {image, row, index * tile_side};
}

/// A segment in y's map. Each column of the grid has its own filters.
FUNCTION Box box_at(const StemWork& work, int index) {
  const Segment at = segment_at(work, index);
  const int filter = blockIdx.y * tile_side;
  const int row = at.image * work.image_rows + at.row;
  return Config::y_channels_last ? Box{filter, at.column, row} : Box{at.column, filter, row};
}

/// Zeros in place of the elements of `pair` that have no bit among the lowest two of `kept`. A product with
/// zero would not do for an element that does not belong in a sum, since it may be an infinity or a NaN.
FUNCTION u32 keep_elements(u32 pair, u32 kept) {
  return pair & ((kept & 1) * 0xffff | (kept >> 1 & 1) * 0xffff0000);
}

/// Where a window's element is within one filter; -1 if it only fills its run up.
constexpr __device__ int filter_element(int index) {
  const int row = index / (8 * Config::run_groups);
  const int along = index % (8 * Config::run_groups) - Config::lead;
  const int column = along / Config::row_channels;
  if (row >= Config::rows || along < 0 || column % Config::dilation_w != 0 ||
      column / Config::dilation_w >= Config::filter_w)
    return -1;
  const int channel = along % Config::row_channels + row / Config::filter_h;
  const int tap = row % Config::filter_h * Config::filter_w + column / Config::dilation_w;
  return channel * Config::w_channel_stride + tap * Config::w_tap_stride;
}

/// The rows in one stage.
struct Rows {
  static constexpr int pitch = Config::row_bytes;
  static constexpr int bytes = Config::rows * pitch;

  u32 address;

  /// To a group of the first pixel's window.
  static constexpr __device__ int offset(int group) {
    return group / Config::run_groups * pitch + 2 * Config::window_start + group % Config::run_groups * 16;
  }

  /// Two neighbouring elements of a pixel's window.
  __device__ u32 pair(int pixel, int offset) const {
    const u32 from = address + 2 * Config::pixel_step * pixel + offset;
    u32 low, high;
    load_shared<Config::pairs ? 4 : 2>(&low, from);
    if constexpr (Config::pairs) return low;
    load_shared<2>(&high, from + 2);
    return __byte_perm(low, high, 0x5410);
  }

  /// Starts this thread's share of the copies.
  __device__ void fill(const u16* x, const StemWork& work, Segment at) const {
    constexpr int unit = Config::copy_bytes;
    constexpr int planes = Config::rows / Config::filter_h;
    constexpr int rounds = (bytes / unit + block_threads - 1) / block_threads;
    const int top = at.row * Config::stride_h - Config::pad_h;
    const int left = at.column * Config::pixel_step - Config::margin;
    x += (s64)at.image * planes * work.height * work.row_elements;
#pragma unroll(rounds <= 4 ? rounds : 1)
    for (int i = 0; i < rounds; ++i) {
      const u32 byte = (i * block_threads + threadIdx.x) * unit;
      if (byte >= bytes) break;
      const u32 row = top + byte / pitch % Config::filter_h * Config::dilation_h;
      const u32 column = left + byte % pitch / 2;
      const u32 element = (byte / pitch / Config::filter_h * work.height + row) * work.row_elements + column;
      copy_or_zero<unit>(row >= work.height || column >= work.row_elements, address + byte,
                         (const u8*)(x + element));
    }
  }
};

/// Takes the block through its segments, with a ring of rows at `ring`. `fetch` is given a stage and a
/// segment's index when their copies start. `use` is also given the rows and the lap's parity, and must have
/// finished with the stage when it returns.
template <typename Fetch, typename Use>
FUNCTION void for_segments(u32 ring, const u16* x, const StemWork& work, Fetch fetch, Use use) {
  constexpr int ahead = Config::stages - 1;
  PositionIn<Config::stages> filling, reading;
  const auto start = [&](int index) {
    if (index < work.segments) {
      Rows{ring + filling.stage * Rows::bytes}.fill(x, work, segment_at(work, index));
      fetch(filling.stage, index);
    }
    commit_copies();
    filling.advance();
  };
#pragma unroll 1
  for (int i = 0; i < ahead; ++i) start(blockIdx.x + i * gridDim.x);
#pragma unroll 1
  for (u32 index = blockIdx.x; index < work.segments; index += gridDim.x, reading.advance()) {
    wait_for_copies<ahead - 1>();
    __syncthreads();
    start(index + ahead * gridDim.x);
    use(reading.stage, index, Rows{ring + reading.stage * Rows::bytes}, reading.parity);
  }
}
