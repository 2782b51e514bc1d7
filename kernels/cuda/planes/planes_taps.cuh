// The reader for forward and backward-data passes, in which a slice is 16 channels of one tap. A tile's
// slices go slab by slab, and within a slab tap by tap.
#pragma once

#include "cuda/planes/planes_slab.cuh"

/// A lane has two pixels of each fragment, and channels 2t, 2t + 1, 2t + 8 and 2t + 9 of each slice. With
/// `Config::pairs` its pixels are neighbours within a word, which halves the loads.
class TapReader {
 public:
  /// `first_row` is the consumer's, within the tile.
  __device__ TapReader(SlabRing& ring, const Planes& planes, int first_pixel, int first_row)
      : ring_(ring), planes_(planes) {
    const int lane = threadIdx.x % 32;
    const int channel = 2 * (lane % 4);
    const int start = first_chunk_of(planes, first_pixel) * chunk_elements;
    first_pixel += first_row + threadIdx.x / 32 % 4 * 16 + position_of<Config::pairs>(lane / 4);
#pragma unroll
    for (int i = 0; i < fragments * pixels; ++i) {
      const Pixel origin = origin_of(planes.walk, first_pixel + i / pixels * 64 + i % pixels * 8);
      const int position = position_in(planes, origin) - start;
#pragma unroll
      for (int j = 0; j < 2; ++j)
        origins_[i][j] = (channel + j) * SlabRing::pitch + 2 * (position + shift_of(planes, channel + j));
      if constexpr (Config::padded) inside_[i] = taps_inside(planes, origin);
    }
  }

  __device__ void start() {
    ring_.full().wait(ring_.parity);
    tap_ = 0;
    tap_start_ = ring_.slab();
  }

  __device__ void go_to(int slice, bool exists) {
    loaded_tap_ = tap_;
    if (slice % slab_slices != 0 || !exists) return;
    if (Config::one_tap || ++tap_ == planes_.taps.value) {
      ring_.release();
      start();
    } else {
      tap_start_ = ring_.slab() + planes_.tap_bytes[tap_];
    }
  }

  __device__ void load(int fragment, int slice) {
#pragma unroll
    for (int i = 0; i < 4 * pixels; ++i) {
      const int pixel = fragment * pixels + i / 4;
      load_shared<4 / pixels>(
          &loaded_[pixel][i % 4],
          origins_[pixel][i % 2] + tap_start_ + (slice % slab_slices * 16 + i / 2 % 2 * 8) * SlabRing::pitch);
    }
  }

  /// The upper halves of single elements supply the padding's zeros.
  __device__ void take(u32 (&to)[4], int fragment) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int pixel = fragment * pixels + half % pixels;
      bool upper = Config::pairs && half == 1;
      if constexpr (Config::padded) upper = (inside_[pixel] >> loaded_tap_ & 1) == 0;
      const u32 bytes = upper ? 0x7632 : 0x5410;
      to[half] = __byte_perm(loaded_[pixel][0], loaded_[pixel][1], bytes);
      to[half + 2] = __byte_perm(loaded_[pixel][2], loaded_[pixel][3], bytes);
    }
  }

 private:
  static_assert(!(Config::pairs && Config::padded));
  static constexpr int slab_slices = Config::slab_rows / 16;
  static constexpr int pixels = Config::pairs ? 1 : 2;  ///< Of a fragment, that have loads of their own.

  SlabRing& ring_;
  const Planes& planes_;
  u32 origins_[fragments * pixels][2];  ///< Within a slab, in the lane's first two channels.
  u32 inside_[fragments * pixels];
  u32 loaded_[fragments * pixels][4];
  u32 tap_start_;
  int tap_, loaded_tap_;
};
