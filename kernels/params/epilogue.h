// The parameters of an epilogue program; see portable/epilogue.h.
#pragma once

#include "params/integers.h"

// As `OutputGrid` in src/problem/signature.hpp.
typedef struct {
  s64 batch_stride, image_stride, row_stride, column_stride;
  int rows, columns;
  Divisor image_rows;
  int batch;
} EpilogueGrid;

// In bytes, for the rows of a tensor that cuda/wgmma_program.cuh stages. The padding spreads them over the
// banks.
#define STAGED_PITCH(columns, element_bytes) ((columns) * (element_bytes) + 16)

// A block of portable/add_parts.cl adds up to `SUMMED_PARTS` parts of each of `SUMMED_ELEMENTS` elements.
#define SUMMED_PARTS 256
#define SUMMED_ELEMENTS 16
