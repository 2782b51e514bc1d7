// Two narrow elements in one word.
#pragma once

#include "portable/elements.h"

template <int type>
FUNCTION u32 join_pair(u32 low, u32 high) {
  return low | high << 8 * BYTES_OF(type);
}

/// Rounds two values to a type of 8 or 16 bits.
template <int type>
FUNCTION u32 pack_pair(float low, float high) {
  u32 bits;
  if constexpr (type == TYPE_f16) {
#ifdef __HIP__
    bits = join_pair<type>(to_half(low), to_half(high));
#else
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  } else if constexpr (type == TYPE_bf16) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
#endif
#if __CUDA_ARCH__ >= 890
  } else if constexpr (type == TYPE_fp8) {
    asm("{ .reg .b16 two; cvt.rn.satfinite.e4m3x2.f32 two, %1, %2; cvt.u32.u16 %0, two; }"
        : "=r"(bits)
        : "f"(high), "f"(low));
  } else if constexpr (type == TYPE_bf8) {
    asm("{ .reg .b16 two; cvt.rn.satfinite.e5m2x2.f32 two, %1, %2; cvt.u32.u16 %0, two; }"
        : "=r"(bits)
        : "f"(high), "f"(low));
#endif
  } else {
    bits = join_pair<type>(encode(type, low), encode(type, high));
  }
  return bits;
}
