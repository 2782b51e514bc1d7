// The parameters of the passes that split an f32 operand into 16-bit pieces; see cuda/pieces.cuh.
#pragma once

#include "params/integers.h"

/// The elements along K that are split, multiplied and added to a sum together.
inline constexpr int piece_depth = 32;
/// A block of a pass takes this many lines, and this many steps of each at a time.
inline constexpr int pass_lines = 32, pass_steps = 2;

/// A long sum is added up in runs of this many steps, and the last run takes what is left over.
inline constexpr int steps_per_run = 32;

/// A pass over an operand's lines, which are the rows of A or the columns of B. A line's elements lie in runs
/// of equal length. Strides are in elements.
struct LinePass {
  s64 batch_stride, line_stride, run_stride, k_stride;
  Divisor run;
  /// Neighbouring blocks follow the operand's order in memory: along K if `k_stride` is 1, and otherwise
  /// across the lines.
  Divisor inner_blocks, outer_blocks;
  u32 blocks;
  int lines, depth, block_steps;
  int reads_vectors;  ///< Whether every four elements along K are 16 aligned bytes.
  int first_maximum, maxima_per_batch;
};

/// Which of the maxima scales a row or a column of a product: its quotient or its remainder by `per`.
struct MaximumIndex {
  Divisor per;
  int takes_remainder;
  int last, first, per_batch;
};

struct PieceWork {
  MaximumIndex rows, columns;
  int has_runs;  ///< Whether the workspace has room for the total of a tile's earlier runs.
};
