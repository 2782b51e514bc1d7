// Thin wrappers for cp.async, which copies from global to shared memory.
#pragma once

#include "cuda/ptx.cuh"

/// Copies 4, 8 or 16 bytes, or writes zeros if `absent` is not 0.
template <int bytes>
FUNCTION void copy_or_zero(u32 absent, u32 to, const u8* from) {
  if constexpr (bytes == 16) {
    asm volatile(
        "{ .reg .pred none; setp.ne.u32 none, %2, 0; cp.async.cg.shared.global.L2::128B [%0], [%1], 16, "
        "none; }" ::"r"(to),
        "l"(from), "r"(absent)
        : "memory");
  } else {
    asm volatile(
        "{ .reg .pred none; setp.ne.u32 none, %2, 0; cp.async.ca.shared.global.L2::128B [%0], [%1], %3, "
        "none; }" ::"r"(to),
        "l"(from), "r"(absent), "n"(bytes)
        : "memory");
  }
}

FUNCTION void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int pending>
FUNCTION void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory");
}
