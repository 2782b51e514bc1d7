// What the portable GEMM kernels share: their arguments and their epilogue.
//
// The preamble defines A_TYPE, B_TYPE and OUT_TYPE; INPUT_STORAGE and OUTPUT_STORAGE, integer types of the
// elements' sizes; and TRANS_A, TRANS_B and INTEGER_SUMS, each 0 or 1.
#pragma once

#include "portable/elements.h"

#ifndef __OPENCL_VERSION__
typedef u8 uchar;
typedef u16 ushort;
#endif

typedef INPUT_STORAGE Input;
typedef OUTPUT_STORAGE Output;

#if INTEGER_SUMS
typedef Word Sum;
#else
typedef Real Sum;
#endif

// Mirrors `GemmArguments` in src/generate/gemm/portable_gemm.hpp.
typedef struct {
  s64 batch, m, n, k;
  s64 lda, ldb, ldc, ldd;
  s64 stride_a, stride_b, stride_c, stride_d;
  float alpha, beta;
} GemmArguments;

FUNCTION s64 ceil_div(s64 value, s64 divisor) { return (value + divisor - 1) / divisor; }

// How many of `wanted` items there are, when `remaining` are left.
FUNCTION int at_most(int wanted, s64 remaining) { return remaining < wanted ? (int)remaining : wanted; }

// The bits of D for a sum of products and the bits of C, which are zero where C is not read.
FUNCTION Word epilogue(Sum sum, Word c, float alpha, float beta) {
#if INTEGER_SUMS
  return integer_result(OUT_TYPE, sum, c, alpha, beta);
#else
  return encode(OUT_TYPE, alpha * sum + beta * decode(OUT_TYPE, c));
#endif
}
