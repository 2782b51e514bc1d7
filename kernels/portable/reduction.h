// An epilogue's reductions: sums, maxima, and logarithms of sums of exponentials.
#pragma once

#include "params/epilogue.h"
#include "portable/elements.h"

// One copy serves a source that has this file in two namespaces.
#ifndef EPILOGUE_REDUCTIONS
#define EPILOGUE_REDUCTIONS

// Some of a reduction's terms. Their log-sum-exp is `value + log(weight)`, where `value` is the largest, so
// that no exponential overflows.
typedef struct {
  float value, weight;
} Partial;

FUNCTION bool has_maximum(int kind) { return kind == KIND_row_max || kind == KIND_row_logsumexp; }

// A term that changes nothing.
FUNCTION float neutral_term(int kind) { return has_maximum(kind) ? -FLOAT_FROM_BITS(F32_INFINITY) : 0; }

FUNCTION Partial partial_of(float term) {
  const Partial partial = {term, 1};
  return partial;
}

// What to subtract before taking exponentials. An infinity less itself would be a NaN.
FUNCTION float exponent_shift(float largest) {
  return fabs(largest) < FLOAT_FROM_BITS(F32_INFINITY) ? largest : 0;
}

FUNCTION Partial merged(int kind, Partial a, Partial b) {
  if (!has_maximum(kind)) return partial_of(a.value + b.value);
  Partial both = partial_of(a.value > b.value || a.value != a.value ? a.value : b.value);
  if (kind == KIND_row_logsumexp) {
    const float shift = exponent_shift(both.value);
    both.weight = a.weight * exp(a.value - shift) + b.weight * exp(b.value - shift);
  }
  return both;
}

FUNCTION float reduced(int kind, Partial all) {
  return kind == KIND_row_logsumexp ? all.value + log(all.weight) : all.value;
}

#endif
