// One operand's tile in shared memory, and how a block's threads fetch it from a matrix.
//
// A pipeline gives each loader a sink for the thread's `copies`, which either go straight to their places or
// wait in registers:
//
//   sink.start(place)                 Where in the tile the thread's first copy goes.
//   sink.copy(n, from, valid)         The first `valid` bytes of copy n exist, and the rest are zeros.
//   sink.copy_unless(n, absent, from) All of it exists, unless `absent` is not 0.
//   sink.finish()                     After the last `copy_unless`.
//   Sink::branches                    Whether a whole tile should have code of its own.
#pragma once

#include "params/product.h"
#include "portable/dialect.h"

/// `extent` elements along M or N by `depth` along K, in padded rows of `pitch` bytes. It lies as in global
/// memory, unless the copies of single elements transpose it.
template <typename Layout>
struct PaddedTile {
  static constexpr bool k_major = Layout::k_major && !Layout::transposes;
  static constexpr int element_bytes = Config::element_bytes;
  static constexpr int pitch = Layout::pitch;
  static constexpr int bytes = (k_major ? Layout::extent : Config::depth) * pitch;

  static __device__ u32 at(u32 row, u32 byte) { return row * pitch + byte; }
};

/// How the threads share the copies of a tile.
template <typename Layout>
struct CopyPattern {
  using Tile = PaddedTile<Layout>;
  static constexpr int width = Layout::copy_bytes;
  // As the tile lies in global memory.
  static constexpr int rows = Layout::k_major ? Layout::extent : Config::depth;
  static constexpr int row_bytes = (Layout::k_major ? Config::depth : Layout::extent) * Config::element_bytes;
  /// A transposing warp takes 8 elements from each of 4 rows, which land in 32 different banks.
  static constexpr int most_lanes = Layout::transposes ? 8 : 32;
  static constexpr int lanes = row_bytes / width < most_lanes ? row_bytes / width : most_lanes;
  static constexpr int rows_apart = Config::threads / lanes;

  static constexpr int down = (rows + rows_apart - 1) / rows_apart;
  static constexpr int across = row_bytes / width / lanes;
  static constexpr int copies = down * across;

  static __device__ u32 place(int row, int byte) {
    return Layout::transposes ? Tile::at(byte / 4, 4 * row) : Tile::at(row, byte);
  }

  /// From a thread's first copy to its nth.
  static __device__ u32 place_of(int n) { return place(n / across * rows_apart, n % across * lanes * width); }
  __device__ bool takes_part() const { return rows >= rows_apart || row_ < rows; }

  const int row_ = threadIdx.x / lanes;
  const int byte_ = threadIdx.x % lanes * width;
};

/// A thread's part in fetching a matrix's tiles, step after step.
template <typename Layout>
class TileCopier : CopyPattern<Layout> {
  using Pattern = CopyPattern<Layout>;
  using Pattern::across, Pattern::byte_, Pattern::lanes, Pattern::row_, Pattern::row_bytes, Pattern::rows,
      Pattern::rows_apart, Pattern::width;

 public:
  /// The tile starts at `position` of `extent` along M or N, and at `k`.
  __device__ TileCopier(const u8* matrix, Strides strides, int batch, int position, int extent, int k)
      : pitch_(strides.row), extent_left_(min(extent - position, Layout::extent)) {
    from_ = matrix + batch * strides.batch + ((Layout::k_major ? position : k) + row_) * pitch_ +
            (s64)(Layout::k_major ? k : position) * Config::element_bytes + byte_;
  }

  /// Starts the copies of the next step, of which the first `k_left` elements exist.
  template <typename Sink>
  __device__ void fetch(Sink& sink, int k_left) {
    if (this->takes_part()) {
      sink.start(this->place(row_, byte_));
      if (Sink::branches && extent_left_ == Layout::extent && k_left >= Config::depth) {
        copy_all(sink, [](int, int) { return width; });
      } else {
        k_left = min(k_left, Config::depth);
        const int rows_left = (Layout::k_major ? extent_left_ : k_left) - row_;
        const int bytes_left = (Layout::k_major ? k_left : extent_left_) * Config::element_bytes - byte_;
        copy_all(sink, [&](int row, int byte) {
          if (row >= rows_left || byte >= bytes_left) return 0;
          return width == Config::element_bytes ? width : min(bytes_left - byte, width);
        });
      }
    }
    from_ += Layout::k_major ? row_bytes : rows * pitch_;
  }

 private:
  template <typename Sink, typename Valid>
  __device__ void copy_all(Sink& sink, Valid valid) const {
    const u8* from = from_;
#pragma unroll
    for (int row = 0; row < rows; row += rows_apart, from += rows_apart * pitch_) {
#pragma unroll
      for (int byte = 0; byte < row_bytes; byte += lanes * width)
        sink.copy(row / rows_apart * across + byte / (lanes * width), from + byte, valid(row, byte));
    }
  }

  const s64 pitch_;
  const int extent_left_;
  const u8* from_;
};
