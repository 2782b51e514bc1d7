// The parameters of a matrix product under CUDA and HIP.
#pragma once

#include "params/integers.h"

/// An operand's, in bytes.
struct Strides {
  s64 row, batch;
};

/// C and D. Pitches and strides are in elements.
struct Output {
  s64 ldc, stride_c, ldd, stride_d;
  int m, n;
  float alpha, beta;
};

/// Counts in patches: the tiles that one cluster computes together. Patches go down a band of `band`
/// rows, then across, so that the clusters running at any moment share operands in the L2.
///
/// A block can load nothing until it knows its tile, so the host prepares the divisions.
struct PatchOrder {
  u32 count;
  int last_band, last_column;
  Divisor per_batch, per_band;  ///< Numbers of patches.
  Divisor band, last_height;    ///< Numbers of rows.
  int is_upward;  ///< For cuda/wgmma_pipeline.cuh, which then takes them from the last to the first.
};

/// For cuda/wgmma_gemm.cu.
struct GemmWork {
  PatchOrder order;
  int k_steps;
  int a_batch_mask, b_batch_mask;  ///< 0 for an operand that the batch shares, otherwise all ones.
};

/// The part of an operand that the first steps read, in lines of 128 bytes.
struct FirstLines {
  s64 pitch_bytes;
  Divisor per_row;
  int count;
};

/// For cuda/repack.cuh. Pitches and strides are in bytes.
struct RepackJob {
  s64 pitch, batch_stride, span, to_pitch, to_batch_stride;
  s64 row_bytes;
  int rows;
  u32 tiles_across, tiles_down, tiles;
  int lanes_log2;  ///< Of the threads along one row of a plain copy.
  int transposes;
};
