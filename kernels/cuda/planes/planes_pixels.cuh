// The reader for backward-weight, in which a slice is 16 pixels, and a row is one tap of one channel.
//
// A slab's table says where its pixels are. For each slice it has 16 bytes for each of the four kinds of
// lane: the offsets of pixels 2t, 2t + 1, 2t + 8 and 2t + 9, and then their taps that are not in the padding.
#pragma once

#include "cuda/planes/planes_slab.cuh"

/// Enters `pixel` as the `index`th of a slab that starts at `first_chunk`.
FUNCTION void enter_pixel(u32 slab, const Planes& planes, int first_chunk, int index, int pixel) {
  const Pixel origin = origin_of(planes.walk, pixel);
  const u32 entry =
      slab + SlabRing::table_at + index / 16 * 64 + index % 8 / 2 * 16 + index / 8 % 2 * 4 + index % 2 * 2;
  store_shared<2>(entry, 2 * (position_in(planes, origin) - first_chunk * chunk_elements));
  if constexpr (Config::padded) store_shared<2>(entry + 8, taps_inside(planes, origin));
}

/// With `Config::pairs`, pixels 2t and 2t + 1 are one word.
class PixelReader {
 public:
  /// `row` is the warp's first, and `first_channel` the slabs'.
  __device__ PixelReader(SlabRing& ring, const Planes& planes, int first_channel, int row) : ring_(ring) {
#pragma unroll
    for (int i = 0; i < 2 * fragments; ++i) {
      int tap = row + i / 2 * 64 + i % 2 * 8 + threadIdx.x % 32 / 4;
      const int channel = divide(&tap, planes.taps);
      rows_[i] =
          (channel - first_channel) * SlabRing::pitch + 2 * shift_of(planes, channel) + planes.tap_bytes[tap];
      to_sign_[i] = 15 - tap;
    }
  }

  __device__ void start() {
    ring_.full().wait(ring_.parity);
    step_ = 0;
    look_up(0);
  }

  __device__ void go_to(int slice, bool exists) {
    loaded_inside_[0] = entry_[2], loaded_inside_[1] = entry_[3];
    if (slice == 0 && exists && ++step_ == Config::slab_pixels / 64) {
      ring_.release();
      ring_.full().wait(ring_.parity);
      step_ = 0;
    }
    look_up(slice);
  }

  __device__ void load(int fragment, int) {
#pragma unroll
    for (int i = 0; i < 8; i += Config::pairs ? 2 : 1) {
      const int row = 2 * fragment + i / 4;
      const u32 offset = entry_[i / 2 % 2] >> i % 2 * 16 & 0xffff;
      load_shared<Config::pairs ? 4 : 2>(&loaded_[row][i % 4], ring_.slab() + rows_[row] + offset);
    }
  }

  __device__ void take(u32 (&to)[4], int fragment) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = 2 * fragment + i % 2;
      const u32* const two = &loaded_[row][i / 2 * 2];
      to[i] = Config::pairs ? two[0] : __byte_perm(two[0], two[1], 0x5410);
      if constexpr (Config::padded) to[i] &= signs_of_halves(loaded_inside_[i / 2] << to_sign_[row]);
    }
  }

 private:
  /// Fills each half of a word with its highest bit.
  static __device__ u32 signs_of_halves(u32 bits) {
    asm("prmt.b32 %0, %0, 0, 0xbb99;" : "+r"(bits));
    return bits;
  }

  __device__ void look_up(int slice) {
    load_shared<Config::padded ? 16 : 8>(
        entry_, ring_.slab() + SlabRing::table_at + 256 * step_ + 64 * slice + threadIdx.x % 4 * 16);
  }

  SlabRing& ring_;
  u32 rows_[2 * fragments];     ///< Within a slab, from a pixel's offset.
  int to_sign_[2 * fragments];  ///< From the bit of the row's tap.
  u32 entry_[4] = {};
  u32 loaded_[2 * fragments][4];
  u32 loaded_inside_[2];
  int step_;  ///< Within the slab.
};
