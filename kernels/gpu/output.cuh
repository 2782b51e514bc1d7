// From sums of products to the bits of D. Like every file in this folder, it follows the runtime's
// primitives: cuda/ptx.cuh or hip/primitives.cuh.
#pragma once

#include "portable/elements.h"

/// Mirrors the struct of the same name in src/generate/core/cuda_source.hpp.
struct Output {
  s64 ldc, stride_c, ldd, stride_d;
  int m, n;
  float alpha, beta;
};

/// A sum is first finished, in place, and then narrowed. A finished integer sum already holds D's bits.
template <typename Config>
struct Result {
  using Bits = typename Config::OutBits;
  static constexpr int type = Config::out_type;

  static __device__ void finish(float& sum, u32 c, const Output& output) {
    if constexpr (Config::scales) sum *= output.alpha;
    if constexpr (Config::reads_c) sum += output.beta * decode(type, c);
  }
  static __device__ void finish(int& sum, u32 c, const Output& output) {
    if constexpr (Config::scales || Config::reads_c || type != TYPE_i32) {
      sum =
          integer_result(type, sum, c, Config::scales ? output.alpha : 1, Config::reads_c ? output.beta : 0);
    }
  }

  /// Two elements of 8 or 16 bits.
  static __device__ u32 pack(float low, float high) {
    u32 bits;
    if constexpr (type == TYPE_f16) {
#ifdef __HIP__
      bits = pack(to_half(low), to_half(high));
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
      bits = pack(encode(type, low), encode(type, high));
    }
    return bits;
  }
  static __device__ u32 pack(int low, int high) { return (u32)low | (u32)high << 8 * sizeof(Bits); }

  static __device__ Bits narrow(float sum) {
    if constexpr (sizeof(Bits) == 4) {
      return encode(type, sum);
    } else {
      return (Bits)pack(sum, 0.0f);
    }
  }
  static __device__ Bits narrow(int sum) { return (Bits)sum; }
};

/// Four finished sums as one store.
template <typename Bits, typename Sum, typename Out = Result<Config>>
FUNCTION void store_four(Bits* to, const Sum (&sums)[4]) {
  u32 words[4];
  if constexpr (sizeof(Bits) == 4) {
#pragma unroll
    for (int i = 0; i < 4; ++i) words[i] = Out::narrow(sums[i]);
  } else {
    words[0] = Out::pack(sums[0], sums[1]);
    words[1] = Out::pack(sums[2], sums[3]);
    if constexpr (sizeof(Bits) == 1) words[0] |= words[1] << 16;
  }
  store_global<4 * sizeof(Bits)>(to, words);
}
