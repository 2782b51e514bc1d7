// A convolution as a GEMM whose indices each have three digits. Valid as C++, CUDA and OpenCL C.
#pragma once

// An index counts (major, h, w): images and pixels, or channels and taps, or channels alone.
typedef struct {
  long major, h, w;
  long major_is_fastest;  // Otherwise w is.
} Digits;

// What one index adds to an element's offset, and to its position in an image.
typedef struct {
  long major, h, w;
  long row_per_h, column_per_w;
} Steps;

// A matrix within a tensor. An element whose position is outside `rows` by `columns` is zero.
typedef struct {
  Steps outer, inner;  // M or N, then K; for D, M and then N.
  long origin, group_step;
  long first_row, first_column, rows, columns;
} View;

// Backward data is one GEMM for each remainder of x's position by the stride, over the taps that reach it.
typedef struct {
  long count;  // 0 in the other directions.
  long input, filter, pad, stride, dilation;
  long tap_step;                      // From one tap of a phase to its next.
  long x_stride, w_stride, y_stride;  // Of the tensors, along this axis.
} Phases;

typedef struct {
  Digits m, n, k;  // Of the largest phase.
  View a, b, d;
  Phases phases_h, phases_w;
  long groups;
  long splits, split_depth;  // Each split sums this much of K, into its own copy of D.
  long d_elements;
  long a_along_k, b_along_k;  // Whether neighbouring threads load along K.
} ConvArguments;
