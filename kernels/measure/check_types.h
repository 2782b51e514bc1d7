// The structs that the checker's host code and kernels share. Valid as C++, CUDA and OpenCL C.
#pragma once

/// A batch of matrices in memory. The element type is data, so that one binary checks every type.
typedef struct {
  long batch, rows, columns, pitch, batch_stride;
  double max_value;
  int bytes, exponent_bits, fraction_bits;
  int saturates;  // Values out of range become the largest one, not infinity.
} Tensor;

/// A convolution's tensor, as one matrix for each group and position.
typedef struct {
  long groups, h, w, rows, columns;
  long group_stride, h_stride, w_stride, row_stride, column_stride;
} Image;

/// How the positions of a convolution's input and output relate along one axis.
typedef struct {
  long inputs, outputs, pad, stride, dilation;
} Window;

/// How to fill a tensor. With a density of 0, values are uniform in [-range, range]; otherwise they are
/// small integers, of which about that share is not zero. patterns.h defines lines, cells and the selector.
typedef struct {
  unsigned long seed;
  double range, density;
  double least;     // Smaller magnitudes become zero.
  int k_is_column;  // Which index is summed over. Its last value is never zero.
  int wide_parity;  // Where k has this parity, the integers need 12 bits. -1 for nowhere.
  // Unless this is 0, values are positive factors of up to this many bits, and `density` is that of the
  // selector's long sums.
  int factor_bits;
  int is_selector;
  int scales_lines;  // Whether exponents vary only from line to line, as f16x3 needs.
  int unused;
  // Infinities and NaNs replace a share of the cells, and an edge of every `line_period`th line.
  double non_finite_cells;
  int line_period, first_line;
} FillRule;

/// The axis of D along which each element belongs to another line of the selector.
typedef struct {
  long stride, count;
} Lines;

/// As `OutputGrid`. If `is_matrix`, a reference has its elements by rows, and otherwise in the order of
/// memory.
typedef struct {
  long batch, rows, columns, batch_stride, row_stride, column_stride, image_rows, image_stride, is_matrix;
} Grid;

/// A primitive step of an epilogue program. `tensor` has its type, and `input` says which input it reads.
typedef struct {
  Tensor tensor;
  double number;
  int kind, input;
  int arguments[4];
} ReferenceStep;

/// What one block found. Indices are -1 where there is nothing to point at.
typedef struct {
  long faults, worst_index;
  double worst_difference, worst_actual, worst_expected;
  double max_difference, max_expected;
  unsigned long checksum;
} Tally;
