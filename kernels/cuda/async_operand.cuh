// Fills an operand's tile in shared memory with cp.async.
#pragma once

#include "cuda/async_copy.cuh"
#include "gpu/operand.cuh"

/// Copies 4 or 16 bytes, of which those after the first `valid` are zeros and are not read.
template <int bytes>
FUNCTION void copy_async(u32 to, const u8* from, int valid = bytes) {
  if constexpr (bytes == 16) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(valid)
                 : "memory");
  } else if constexpr (Config::element_bytes == 4) {
    // All or nothing, which takes fewer instructions.
    asm volatile(
        "{ .reg .pred none; setp.eq.s32 none, %2, 0; cp.async.ca.shared.global.L2::128B [%0], [%1], 4, none; "
        "}" ::"r"(to),
        "l"(from), "r"(valid)
        : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global.L2::128B [%0], [%1], 4, %2;" ::"r"(to), "l"(from), "r"(valid)
                 : "memory");
  }
}

/// The sink of gpu/operand.cuh for one stage's tile.
template <typename Layout>
class TileSink {
  using Pattern = CopyPattern<Layout>;
  static constexpr int width = Pattern::width;

 public:
  static constexpr bool branches = true;

  __device__ explicit TileSink(u32 tile) : first_(tile) {}

  __device__ void start(u32 place) { first_ += place; }

  __device__ void copy(int n, const u8* from, int valid) const {
    copy_async<width>(first_ + Pattern::place_of(n), from, valid);
  }

  __device__ void copy_unless(int n, u32 absent, const u8* from) {
    if constexpr (width >= 4) {
      copy_or_zero<width>(absent, first_ + Pattern::place_of(n), from);
    } else {
      narrow_[n] = absent != 0 ? 0 : load_element<width>(from);
    }
  }

  /// cp.async has nothing narrower than 4 bytes.
  __device__ void finish() const {
    if constexpr (width < 4) {
#pragma unroll
      for (int n = 0; n < Pattern::copies; ++n)
        store_shared<width>(first_ + Pattern::place_of(n), narrow_[n]);
    }
  }

 private:
  u32 first_;
  u32 narrow_[Pattern::copies];
};
