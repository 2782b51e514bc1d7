// What the tensor-core attention kernels take as parameters.
#pragma once

#include "params/attention.h"
#include "params/integers.h"

// One pass over the scores. Its rows are queries and its columns are keys, or the other way round for the
// gradients of K and V.
typedef struct {
  HeadStrides outputs[2];  // That as deep as a key, and that as deep as a value.
  s64 part_strides[2];     // Between the outputs' partial sums, in elements.
  HeadStrides bias;        // Its positions are rows and its channels are columns.
  u32 units;               // A unit is a block of rows, or two if `folds`.
  Divisor units_per_head, heads, parts;
  Divisor rotation;  // The greatest common divisor of `units_per_head` and the grid.
  Divisor group;     // The query heads that share a head of K and V.
  Divisor packed;    // The heads whose rows alternate within a block.
  int blocks, block_positions;
  int batch, query_heads, rows, columns;
  int behind, ahead;   // How far a row sees to either side of its own position.
  int folds;           // Pairs the first block with the last and so on, which evens out a causal mask.
  int is_reversed;     // Starts with the last head, which the previous kernel has left in the L2.
  int is_independent;  // Reads nothing that the previous kernel writes.
  float scale;
} AttentionPass;

// The rows of a tensor that a pre-pass reads or a post-pass writes. The other side of the copy is dense.
typedef struct {
  HeadStrides strides;
  s64 rows;
  Divisor heads, positions;
  int depth;
  int is_aligned;  // Whether each row can move in pieces of 16 bytes.
} AttentionRows;

inline constexpr int row_pass_threads = 256;
inline constexpr int cell_queries = 16, cell_keys = 8;

// The cells into which a mask tensor is divided: so many down its queries, and so many across its keys.
typedef struct {
  int batch, down, across;
} MaskCells;

// For a block of rows, the columns outside which a mask is minus infinity, and those within which it is zero.
typedef struct {
  int first_seen, end_seen, first_zero, end_zero;
} MaskSummary;
