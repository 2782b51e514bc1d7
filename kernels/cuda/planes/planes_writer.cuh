// Stores a consumer warpgroup's sums, which have a row for each pixel, as channels-first planes.
#pragma once

#include "cuda/planes/planes_slab.cuh"
#include "gpu/output.cuh"
#include "gpu/tile_order.cuh"

/// Boxes of a few filters are transposed through shared memory, so that the lanes store long runs of a plane,
/// in the widest units that every plane's start allows. Two buffers take turns, so a box needs one barrier.
///
/// With `Config::doubles`, the planes are twice as high and wide as the walk, and the odd rows and columns
/// have sums of zero.
class PlaneWriter {
  using Out = Epilogue<Config>;
  static constexpr int scale = Config::doubles ? 2 : 1;
  static constexpr int box_filters = Config::box_filters;
  static constexpr int unit_pixels = Config::unit_pixels;
  static constexpr int pitch = fragments * 128 + 16;
  static constexpr int box_bytes = box_filters * pitch;
  /// A thread stores `own_units` of the `units` of each of its filters.
  static constexpr int units = fragments * 64 / unit_pixels * scale;
  static constexpr int own_units = (units + 127) / 128;
  static constexpr int filters_apart = 128 * own_units / units;
  static constexpr int own_filters = box_filters / filters_apart;
  static_assert(SlabRing::end + 2 * Config::consumers * box_bytes <= Config::shared_bytes);

 public:
  __device__ PlaneWriter(u16* tensor, const Walk& walk, int filters, u32 base, int consumer,
                         const EpilogueMemory& memory)
      : tensor_(tensor),
        memory_(memory),
        walk_(walk),
        filters_(filters),
        buffers_(base + SlabRing::end + 2 * consumer * box_bytes),
        barrier_(1 + consumer) {}

  /// `at` is the consumer's first pixel and filter.
  __device__ void write(const Sums& sums, Tile at) {
    if (at.row >= walk_.pixels) return;
    const int filter = threadIdx.x % 128 * own_units / units;
    const int plane = walk_.per_image.value * scale * scale;
    Unit own[own_units];
#pragma unroll
    for (int i = 0; i < own_units; ++i)
      own[i] = unit_at(at.row, at.column + filter, (threadIdx.x % 128 + 128 * i) % units);
#pragma unroll
    for (int box = 0; box < Config::tile_n; box += box_filters) {
      if (at.column + box >= filters_) break;
      const u32 buffer = buffers_ + turn_;
      turn_ = box_bytes - turn_;
#pragma unroll
      for (int i = 0; i < fragments * box_filters / 16; ++i) {
        const int first = i / fragments * 16;
        stage(buffer + first * pitch + i % fragments * 128, &sums[i % fragments][(box + first) / 2],
              {at.row + i % fragments * 64, at.column + box + first});
      }
      asm volatile("bar.sync %0, 128;" ::"r"(barrier_) : "memory");
#pragma unroll
      for (Unit& unit : own) {
        u32 words[own_filters][4];
#pragma unroll
        for (int i = 0; i < own_filters; ++i)
          load_shared<2 * unit_pixels>(words[i],
                                       buffer + (filter + i * filters_apart) * pitch + 2 * unit.pixel);
#pragma unroll
        for (int i = 0; i < own_filters; ++i, unit.to += filters_apart * plane) {
          if constexpr (Config::doubles)
            spread(words[i], unit.is_blank, output_pixel(at.row + unit.pixel),
                   at.column + box + filter + i * filters_apart);
          if (box + i * filters_apart < unit.filters_left)
            store_global<2 * unit_pixels * scale>(unit.to, words[i]);
        }
      }
    }
  }

 private:
  struct Unit {
    u16* to;
    int pixel;  ///< Among the consumer's.
    int filters_left;
    bool is_blank;
  };

  /// Units are in the order of memory, so in doubled planes each row's are followed by as many blank ones.
  __device__ Unit unit_at(int first_pixel, int filter, int index) const {
    int pixel = index * unit_pixels;
    bool is_blank = false;
    if constexpr (Config::doubles) {
      const int in_row = index / 2 * unit_pixels;
      const int row_start = in_row - pixel_at(walk_, first_pixel + in_row).column;
      const int start = max(row_start, 0);
      const int length = min(row_start + (int)walk_.per_row.value, fragments * 64) - start;
      is_blank = pixel - 2 * start >= length;
      pixel -= start + (is_blank ? length : 0);
    }
    const Pixel at = pixel_at(walk_, first_pixel + pixel);
    const s64 plane = (s64)(at.image * filters_ + filter) * walk_.per_image.value * scale;
    return {tensor_ + (plane + (at.row * scale + is_blank) * walk_.per_row.value + at.column) * scale, pixel,
            first_pixel + pixel < walk_.pixels ? filters_ - filter : 0, is_blank};
  }

  /// Where a pixel of the walk is among the output's.
  __device__ s64 output_pixel(int pixel) const {
    return Config::doubles ? 4 * (s64)pixel - 2 * pixel_at(walk_, pixel).column : pixel;
  }

  /// Puts the element of an empty sum after each element. A blank unit has only those, and lies one row below
  /// `first_pixel`.
  __device__ void spread(u32 (&words)[4], bool is_blank, s64 first_pixel, int filter) const {
    if (is_blank) first_pixel += 2 * walk_.per_row.value;
    // Unlike the instruction in `Out::narrow`, `encode` leaves no code where the element is a constant.
    const auto empty = [&](int i) {
      return (u32)encode(Out::type, Out::finish(0.0f, {0, first_pixel + i, filter}, memory_).value);
    };
#pragma unroll
    for (int i = unit_pixels - 1; i >= 0; --i) {
      words[i] = __byte_perm(words[i / 2], 0,
                             is_blank     ? 0x4444
                             : i % 2 == 0 ? 0x4410
                                          : 0x4432) |
                 (is_blank ? empty(2 * i) : 0) | empty(2 * i + 1) << 16;
    }
  }

  /// A lane's eight sums of the 64 pixels and 16 filters that start `at`.
  __device__ void stage(u32 corner, const float* sums, Tile at) const {
    Finished eight[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const int pixel = at.row + threadIdx.x / 32 % 4 * 16 + sum_row<Config::pairs>(i);
      eight[i] = Out::finish(sums[i], {0, output_pixel(pixel), at.column + sum_column(i)}, memory_);
    }
    const int lane = threadIdx.x % 32;
    corner += threadIdx.x / 32 % 4 * 32;
    if constexpr (Config::pairs) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int first = i / 2 * 4 + i % 2;
        store_shared<4>(corner + (i / 2 * 8 + lane % 4 * 2 + i % 2) * pitch + lane / 4 * 4,
                        Out::pack(eight[first], eight[first + 2]));
      }
    } else {
      asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                       corner + (lane / 16 * 8 + lane % 8) * pitch + lane / 8 % 2 * 16),
                   "r"(Out::pack(eight[0], eight[1])), "r"(Out::pack(eight[2], eight[3])),
                   "r"(Out::pack(eight[4], eight[5])), "r"(Out::pack(eight[6], eight[7]))
                   : "memory");
    }
  }

  u16* tensor_;
  const EpilogueMemory& memory_;
  const Walk& walk_;
  int filters_;
  u32 buffers_;
  int barrier_;
  u32 turn_ = 0;
};
