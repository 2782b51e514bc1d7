// The parameters of the kernels that also compile as OpenCL C.
#pragma once

#include "params/integers.h"

typedef struct {
  s64 batch, m, n, k;
  s64 lda, ldb, ldc, ldd;
  s64 stride_a, stride_b, stride_c, stride_d;
  float alpha, beta;
} GemmArguments;

// How opencl/cpu_blocks.h cuts up the work.
typedef struct {
  s64 rows, columns;  // Of a block of D, which one core computes alone.
  s64 depth;          // Of one step along K.
  s64 workers;
  // Each worker's workspace holds packed A, then packed B, then the block's sums.
  s64 b_offset, sums_offset, worker_floats;
} CpuBlocking;

// For opencl/cpu_conv.cl.
typedef struct {
  s64 height, width, channels, elements;  // Of x.
  s64 out_height, out_width;
  s64 pad_h, pad_w, stride_h, stride_w, dilation_h, dilation_w;
  // A run is contiguous in x: one tap's channels, or a whole row of taps where they touch.
  s64 run_length, runs_per_row;
} CpuWindows;

typedef struct {
  int stride_n, stride_c, stride_h, stride_w;
  int height, width;
} DepthwisePlanes;

// For portable/depthwise.cl. Every tensor has fewer than 2^31 elements.
typedef struct {
  DepthwisePlanes x, y;
  Divisor channels, columns, strips;  // Strips are counted down one column.
  int count;                          // Of strips: all of them, or in backward-weight one channel's.
  int splits;
} DepthwiseArguments;
