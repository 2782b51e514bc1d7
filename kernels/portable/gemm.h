// What the portable GEMM kernels share: their arguments and their epilogue.
//
// The preamble defines A_TYPE, B_TYPE and OUT_TYPE; INPUT_STORAGE and OUTPUT_STORAGE, integer types of the
// elements' sizes; and TRANS_A, TRANS_B and INTEGER_SUMS, each 0 or 1.
#pragma once

#include "params/portable.h"
#include "portable/epilogue.h"

#ifndef __OPENCL_VERSION__
typedef u8 uchar;
typedef u16 ushort;
#endif

typedef INPUT_STORAGE Input;
typedef OUTPUT_STORAGE Output;

#if INTEGER_SUMS
typedef Word Sum;
typedef FinishedInteger Element;
#else
typedef Real Sum;
typedef Finished Element;
#endif

FUNCTION s64 ceil_div(s64 value, s64 divisor) { return (value + divisor - 1) / divisor; }

// How many of `wanted` items there are, when `remaining` are left.
FUNCTION int at_most(int wanted, s64 remaining) { return remaining < wanted ? (int)remaining : wanted; }

FUNCTION Coordinates coordinates(s64 batch, s64 row, s64 column) {
  const Coordinates at = {batch, row, column};
  return at;
}

FUNCTION Coordinates moved(Coordinates at, int rows, int columns) {
  return coordinates(at.batch, at.row + rows, at.column + columns);
}

// The epilogue for this kernel's types. `c` is the bits of C's element, which are zero where C is not read.
FUNCTION Element finish(Sum sum, Coordinates at, Word c, float alpha, float beta,
                        const EpilogueMemory* memory) {
  const EpilogueTerms terms = {OUT_TYPE, true, alpha, beta};
#if INTEGER_SUMS
  return apply_to_integer(terms, sum, c, at, memory);
#else
  return apply(terms, sum, c, at, memory);
#endif
}

FUNCTION Word output_bits(Element element) {
#if INTEGER_SUMS
  return element.bits;
#else
  return encode(OUT_TYPE, element.value);
#endif
}
