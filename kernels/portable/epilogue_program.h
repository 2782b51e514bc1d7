// Runs a problem's epilogue program on one element, wherever a kernel holds it. For a problem that has one,
// the generator defines:
//
//   EPILOGUE_TENSORS             how many tensors the program reads or writes
//   FOR_EPILOGUE_TENSORS(EACH)   EACH(index, kind, type) for all of them
//   EPILOGUE_STEPS               the body of `run_steps`
//   EPILOGUE_APPROXIMATES        see epilogue_steps.h
//   EPILOGUE_BY_PLANES           1 if a GEMM stands for a channels-first convolution, with a matrix for each
//   image
//
// A kernel that writes the output ends its parameters with EPILOGUE_PARAMETERS, and makes an `EpilogueMemory`
// from EPILOGUE_MEMORY. With no program those are nothing. A source can hold this file twice, and have a
// program only for the second copy.
#pragma once

#include "portable/divisor.h"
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
// A writer may finish a whole tile and only then drop what lies outside the output. Such an element must have
// a row or a column that is negative or beyond the output's, or the program would store it in another's
// place.
typedef struct {
  s64 batch, row, column;
#ifdef LANES
  int lanes;  // How many of them hold an element.
#endif
} Coordinates;

#undef EPILOGUE_PARAMETERS
#undef EPILOGUE_MEMORY
#undef HAS_PROGRAM

#ifndef EPILOGUE_STEPS

#define HAS_PROGRAM 0
#define EPILOGUE_PARAMETERS
#define EPILOGUE_MEMORY {0}
typedef struct {
  int unused;
} EpilogueMemory;

FUNCTION Real run_program(Real x, Coordinates at, const EpilogueMemory* memory) { return x; }

#else

#include "params/epilogue.h"
#include "portable/epilogue_steps.h"
#include "portable/reduction.h"

#define HAS_PROGRAM 1
#define TENSOR_PARAMETER(index, kind, type) , GLOBAL u8* epilogue_tensor_##index
#define TENSOR_ARGUMENT(index, kind, type) epilogue_tensor_##index,
#define EPILOGUE_PARAMETERS , EpilogueGrid epilogue_grid FOR_EPILOGUE_TENSORS(TENSOR_PARAMETER)
#define EPILOGUE_MEMORY {epilogue_grid, {FOR_EPILOGUE_TENSORS(TENSOR_ARGUMENT) 0}}

// In the place of a reduction, a kernel is given the workspace for its parts, which portable/combine_parts.cl
// combines.
typedef struct {
  EpilogueGrid grid;
  GLOBAL u8* tensors[EPILOGUE_TENSORS + 1];
} EpilogueMemory;

// `values` has the element of each input, and gets that of each output.
FUNCTION Real run_steps(Real x, Real* values) { EPILOGUE_STEPS; }

// Here every element is a part of its own in a reduction.
FUNCTION s64 index_in(int kind, const EpilogueGrid* grid, s64 batch, int row, int column) {
  if (kind == KIND_scalar) return 0;
  if (kind == KIND_per_column) return column;
  if (kind == KIND_per_row) return batch * grid->rows + row;
  if (kind > KIND_store) return (batch * grid->rows + row) * grid->columns + column;
  const int image = divide(&row, grid->image_rows);
  return batch * grid->batch_stride + image * grid->image_stride + row * grid->row_stride +
         column * grid->column_stride;
}

// Reads an input's element into `value`, or writes an output's.
FUNCTION void move_element(Real* value, GLOBAL u8* tensor, int kind, int type, const EpilogueGrid* grid,
                           Coordinates at) {
#ifdef LANES
  int lanes[LANES] = {0};
  if (kind >= KIND_store) VECTOR_OF(vstore)(encode(type, *value), 0, lanes);
  for (int lane = 0; lane < min(at.lanes, LANES); ++lane) {
    const s64 index = index_in(kind, grid, at.batch, (int)at.row, (int)at.column + lane);
    if (kind < KIND_store) lanes[lane] = load_bits_at(tensor, type, index);
    if (kind >= KIND_store) store_bits_at(tensor, type, index, lanes[lane]);
  }
  if (kind < KIND_store) *value = decode(type, VECTOR_OF(vload)(0, lanes));
#else
  // An input outside the output reads the first element, since a branch would keep the loads from
  // overlapping.
  const bool has_row = kind == KIND_scalar || kind == KIND_per_column || (u32)at.row < (u32)grid->rows;
  const bool is_inside = has_row && (u32)at.column < (u32)grid->columns;
  const s64 index = index_in(kind, grid, at.batch, (int)at.row, (int)at.column);
  if (kind < KIND_store) *value = decode(type, load_bits_at(tensor, type, is_inside ? index : 0));
  if (kind >= KIND_store && is_inside) store_bits_at(tensor, type, index, encode(type, *value));
#endif
}

#define READ_TENSOR(index, kind, type) \
  if (kind < KIND_store) move_element(values + index, memory->tensors[index], kind, type, &memory->grid, at);
#define WRITE_TENSOR(index, kind, type) \
  if (kind >= KIND_store) move_element(values + index, memory->tensors[index], kind, type, &memory->grid, at);

FUNCTION Real run_program(Real x, Coordinates at, const EpilogueMemory* memory) {
#if EPILOGUE_BY_PLANES
  const s64 plane = memory->grid.image_rows.value;
  const Coordinates in_image = {0, at.column < plane ? at.batch * plane + at.column : -1, at.row};
  at = in_image;
#endif
  Real values[EPILOGUE_TENSORS + 1] = {0};
  FOR_EPILOGUE_TENSORS(READ_TENSOR)
  const Real result = run_steps(x, values);
  FOR_EPILOGUE_TENSORS(WRITE_TENSOR)
  return result;
}

#endif
