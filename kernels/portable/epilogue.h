// The epilogue: what turns a complete sum into an element of the output. Every kernel of every runtime stores
// its output through `apply`, since the functions that give an element's bits take only what it returns.
#pragma once

#include "portable/epilogue_program.h"

// alpha * sum + beta * C, which is what a program starts from. The first two members are known when
// compiling.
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
FUNCTION Real scaled(EpilogueTerms terms, Real sum, Word c) {
  return terms.reads_c ? sum * terms.alpha + terms.beta * decode(terms.out_type, c) : sum * terms.alpha;
}

FUNCTION Finished apply(EpilogueTerms terms, Real sum, Word c, Coordinates at, const EpilogueMemory* memory) {
  const Finished element = {run_program(scaled(terms, sum, c), at, memory)};
  return element;
}

FUNCTION FinishedInteger apply_to_integer(EpilogueTerms terms, Word sum, Word c, Coordinates at,
                                          const EpilogueMemory* memory) {
  const FinishedInteger element = {
      HAS_PROGRAM ? encode(terms.out_type, apply(terms, TO_REAL(sum), c, at, memory).value)
                  : integer_result(terms.out_type, sum, c, terms.alpha, terms.beta)};
  return element;
}

#if HAS_PROGRAM
// For a writer that moves the program's tensors itself. `values` is as in `run_steps`.
FUNCTION Finished apply_to_values(EpilogueTerms terms, Real sum, Word c, Real* values) {
  const Finished element = {run_steps(scaled(terms, sum, c), values)};
  return element;
}
#endif
