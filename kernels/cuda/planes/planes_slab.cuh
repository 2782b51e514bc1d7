// Slabs: runs of a channels-first image's planes, kept in shared memory as they lie in global memory.
//
// A plane need not start on 16 bytes, so it is copied in whole chunks from the one in which it starts, and
// arrives `shift` elements late. Images are multiples of 16 bytes, so the shift depends only on the channel's
// remainder by 8. A position counts elements along one channel of all the images, in which each plane takes
// `plane_chunks`. A slab has a row for each of `Config::slab_rows` channels, over the positions that a run of
// `Config::slab_pixels` pixels reads.
#pragma once

#include "cuda/async_copy.cuh"
#include "cuda/wgmma_pipeline.cuh"
#include "gpu/conv_walk.cuh"
#include "params/conv_products.h"

constexpr int chunk_elements = 8;
constexpr int copying_threads = 96;

FUNCTION int plane_elements(const Planes& planes) { return planes.height * planes.width; }

FUNCTION int shift_of(const Planes& planes, int channel) {
  return (u32)channel * plane_elements(planes) % chunk_elements;
}

FUNCTION int position_in(const Planes& planes, Pixel origin) {
  return origin.image * planes.plane_chunks.value * chunk_elements + origin.row * planes.width +
         origin.column;
}

/// Of the slab that starts at `first_pixel`. Both may lie outside the tensor.
FUNCTION int first_chunk_of(const Planes& planes, int first_pixel) {
  return (position_in(planes, origin_of(planes.walk, first_pixel)) - planes.before) >> 3;
}
FUNCTION int last_chunk_of(const Planes& planes, int first_pixel) {
  return (position_in(planes, origin_of(planes.walk, first_pixel + Config::slab_pixels - 1)) +
          planes.after) >>
         3;
}

/// A copy of `bits` for each tap along an axis that is not in the padding.
FUNCTION u32 taps_inside(const WalkAxis& axis, int origin, int size, u32 bits, int bits_apart) {
  u32 inside = 0;
#pragma unroll 1
  for (int i = 0; i < axis.taps[0]; ++i, origin += axis.tap_distance)
    inside |= (u32)origin < size ? bits << i * bits_apart : 0;
  return inside;
}

/// A bit for each tap of the filter that is not in the padding.
FUNCTION u32 taps_inside(const Planes& planes, Pixel origin) {
  const Walk& walk = planes.walk;
  const u32 row = taps_inside(walk.across, origin.column, planes.width, 1, 1);
  return taps_inside(walk.down, origin.row, planes.height, row, walk.across.taps[0]);
}

/// A second ring, after the other operand's, and a place in it. In backward-weight a table follows each slab.
struct SlabRing : PositionIn<Config::slabs> {
  /// An odd number of chunks, which spreads the channels of one load over the banks.
  static constexpr int pitch = 16 * (Config::slab_chunks | 1);
  static constexpr int table_at = Config::slab_rows * pitch;
  static constexpr int bytes = table_at + (Config::sums_pixels ? 4 * Config::slab_pixels : 0);
  static constexpr int barriers_at = Shared::barriers_at + 16 * (Config::stages + 3);
  static constexpr int slabs_at = (barriers_at + 16 * Config::slabs + 127) / 128 * 128;
  static constexpr int end = slabs_at + Config::slabs * bytes;
  static_assert(end <= Config::shared_bytes);

  u32 base;

  __device__ u32 slab() const { return base + slabs_at + stage * bytes; }
  __device__ Barrier full() const { return {base + barriers_at + 16 * stage}; }
  __device__ Barrier empty() const { return {full().address + 8}; }

  /// Called by a whole warp, once it has started its last loads from the slab. The arrival is a release, so
  /// they come before the refill.
  __device__ void release() {
    __syncwarp();
    if (threadIdx.x % 32 == 0) empty().arrive();
    advance();
  }
  __device__ void initialise_barriers() const {
    if (threadIdx.x >= Config::slabs) return;
    const SlabRing own{{(int)threadIdx.x}, base};
    own.full().initialise(copying_threads * (Config::sums_pixels ? 2 : 1));
    own.empty().initialise(4 * Shared::partners);
  }
};

FUNCTION int copying_thread() { return threadIdx.x - (Config::threads - copying_threads); }

/// The barrier's count must include this arrival.
FUNCTION void arrive_after_copies(Barrier barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier.address) : "memory");
}

/// One thread's share of the slabs over a run of pixels. The threads form 4 or 8 lines, which take the rows
/// in turns. Channels beyond the last are zeros, and what lies outside the planes is left as it was.
class SlabCopier {
  static constexpr int lines = Config::copying_lines;
  static constexpr int line_threads = copying_threads / lines;
  static constexpr int turns = 8 / lines;  ///< After which the shifts repeat.
  static constexpr int rounds = (Config::slab_chunks + line_threads - 1) / line_threads;

 public:
  __device__ SlabCopier(const u16* tensor, const Planes& planes, int first_pixel, int first_channel)
      : planes_(planes), channel_(first_channel + line_) {
    const int first = first_chunk_of(planes, first_pixel);
    const int last = min(last_chunk_of(planes, first_pixel), planes.chunks - 1);
    const int image_elements = planes.channels * plane_elements(planes);
    int chunk = max(first, 0);
    const int first_image = divide(&chunk, planes.plane_chunks);
    images_ = tensor + (s64)first_image * image_elements;
#pragma unroll
    for (int i = 0; i < rounds; ++i) {
      chunk = first + column_ + i * line_threads;
      const bool exists = chunk >= 0 && chunk <= last;
      chunk = max(chunk, 0);
      const int image = divide(&chunk, planes.plane_chunks);
      offsets_[i] = 2u * (image - first_image) * image_elements + 16 * chunk;
#pragma unroll
      for (int turn = 0; turn < turns; ++turn) {
        const bool in_plane =
            chunk * chunk_elements - shift_of(planes, channel_ + lines * turn) < plane_elements(planes);
        exists_[turn] |= (u32)(exists && in_plane) << i;
      }
    }
  }

  /// Copies the next `Config::slab_rows` channels.
  __device__ void copy(u32 slab) {
#pragma unroll
    for (int turn = 0; turn < turns; ++turn) {
      const int channel = channel_ + lines * turn;
      int rows_left = planes_.channels - channel;
      const u16* plane = images_ + (channel * plane_elements(planes_) - shift_of(planes_, channel));
      // Otherwise the compiler keeps an address for each round and a test for each row, and runs out of
      // registers.
      asm volatile("" : "+l"(plane), "+r"(rows_left));
      const u32 to = slab + (line_ + lines * turn) * SlabRing::pitch + 16 * column_;
#pragma unroll
      for (int i = 0; i < rounds; ++i) {
        if ((exists_[turn] >> i & 1) == 0) continue;
        const u8* from = (const u8*)plane + offsets_[i];
#pragma unroll 8
        for (int j = 0; j < Config::slab_rows; j += 8, from += 16u * plane_elements(planes_))
          copy_or_zero<16>(j >= rows_left, to + j * SlabRing::pitch + 16 * line_threads * i, from);
      }
    }
    channel_ += Config::slab_rows;
  }

 private:
  static_assert(rounds <= 32);

  const Planes& planes_;
  int line_ = copying_thread() / line_threads;
  int column_ = copying_thread() % line_threads;
  int channel_;
  const u16* images_;       ///< The first that the slabs reach.
  u32 offsets_[rounds];     ///< In bytes, from there to each chunk of channel 0.
  u32 exists_[turns] = {};  ///< A bit for each.
};
