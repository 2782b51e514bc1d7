// NVIDIA's special-function instructions, which are good to about 22 bits and flush subnormals.
#pragma once

#include "portable/dialect.h"

// nvcc also reads device code in its pass for the host, which has no architecture.
#if __CUDA_ARCH__ >= 800 || (defined(__NVCC__) && !defined(__CUDA_ARCH__))
FUNCTION float fast_exp2(float a) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(a));
  return a;
}
FUNCTION float fast_reciprocal(float a) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(a));
  return a;
}
FUNCTION float fast_log2(float a) {
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(a));
  return a;
}
#endif
