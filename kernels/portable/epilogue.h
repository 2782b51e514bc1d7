// The epilogue: what turns a complete sum into an element of the output. Every kernel of every runtime stores
// its output through `apply`, since the functions that give an element's bits take only what it returns.
#pragma once

#include "portable/elements.h"

// An element's place in the output, whatever the layout and however the kernel arranged its product.
//
//   Output                       batch        row                          column
//   A GEMM's D                   the matrix   m                            n
//   A convolution's image        0            (image * H + h) * W + w      the channel, over all the groups
//   Backward-weight's filter     0            0                            the element's offset in memory
//
// Under LANES it is the first lane's place, and the other lanes have the following columns.
//
// A writer may finish a whole tile and only then drop what lies outside the output, so an epilogue that reads
// memory by these must check them against the output's size.
typedef struct {
  s64 batch, row, column;
} Coordinates;

// D = alpha * sum + beta * C. The first two members are known when compiling.
typedef struct {
  int out_type;
  bool reads_c;
  float alpha, beta;
} EpilogueTerms;

// An element that has yet to be rounded to the output's type, which a writer may do for two at once.
typedef struct {
  Real value;
} Finished;

// The same for a sum of integers, which already has the output's bits.
typedef struct {
  Word bits;
} FinishedInteger;

// `c` is the bits of C's element, and zero where C is not read.
FUNCTION Finished apply(EpilogueTerms terms, Real sum, Word c, Coordinates at) {
  const Finished element = {terms.reads_c ? sum * terms.alpha + terms.beta * decode(terms.out_type, c)
                                          : sum * terms.alpha};
  return element;
}

FUNCTION FinishedInteger apply_to_integer(EpilogueTerms terms, Word sum, Word c, Coordinates at) {
  const FinishedInteger element = {integer_result(terms.out_type, sum, c, terms.alpha, terms.beta)};
  return element;
}
