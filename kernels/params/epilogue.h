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

// The kinds of a program's tensors, in the order of `StepKind`. The inputs come first. A source can
// hold this file in two namespaces, and portable/combine_parts.cl must then see only one of each.
#ifndef EPILOGUE_KINDS
#define EPILOGUE_KINDS
enum {
  KIND_scalar,
  KIND_per_row,
  KIND_per_column,
  KIND_tensor,
  KIND_store,
  KIND_row_sums,
  KIND_row_max,
  KIND_row_logsumexp,
  KIND_column_sums
};
#endif

// A block of portable/combine_parts.cl.
#define COMBINING_THREADS 256
#define PARTS_PER_THREAD 32
