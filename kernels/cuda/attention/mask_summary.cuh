// Two pre-passes that find what a mask tensor leaves, where all the heads share it. A pass then skips the
// columns that are minus infinity for a whole block of rows, and does not read those that are zero.
#pragma once

#include "cuda/attention/row_passes.cuh"

constexpr u32 has_visible = 1, has_non_zero = 2;

/// Leaves a byte for each cell. `mask` has one head.
ROW_KERNEL attention_classify(const u8* from, AttentionRows mask, MaskCells cells, u8* flags) {
  Run run(cells.across);
  const s64 cell = run.row * cells.across + run.channel / cell_keys;
  start_row_pass();
  if (run.row >= (s64)cells.batch * cells.down) return;
  const int queries = mask.positions.value, batch = run.row / cells.down,
            first = run.row % cells.down * cell_queries;
  u32 found = 0;
#pragma unroll 4
  for (int query = first; query < first + cell_queries; ++query) {
    run.row = (s64)batch * queries + min(query, queries - 1);
    float values[cell_keys];
    run.read(values, from, mask);
#pragma unroll
    for (int i = 0; i < cell_keys; ++i) {
      if (run.channel + i < mask.depth)
        found |= (values[i] != -infinite() ? has_visible : 0) | (values[i] != 0 ? has_non_zero : 0);
    }
  }
  flags[cell] = found;
}

/// A warp for each block of `block_positions` rows in each sequence.
ROW_KERNEL attention_summarise(const u8* flags, MaskCells cells, int has_key_rows, int block_positions,
                               int blocks, MaskSummary* summaries) {
  const int index = blockIdx.x * (row_pass_threads / 32) + threadIdx.x / 32;
  start_row_pass();
  if (index >= cells.batch * blocks) return;
  const int row_size = has_key_rows ? cell_keys : cell_queries,
            column_size = has_key_rows ? cell_queries : cell_keys;
  const int rows = has_key_rows ? cells.across : cells.down,
            columns = has_key_rows ? cells.down : cells.across;
  const int first = index % blocks * block_positions;
  const int first_row = first / row_size, end_row = min(rows, (first + block_positions - 1) / row_size + 1);
  flags += (s64)(index / blocks) * cells.down * cells.across;

  // Each is a maximum, so a first column is negated.
  int bounds[4] = {-columns, 0, -columns, 0}, zeros = 0;
#pragma unroll 4
  for (int column = threadIdx.x % 32; column < columns; column += 32) {
    u32 found = 0;
#pragma unroll 4
    for (int row = first_row; row < end_row; ++row)
      found |= flags[has_key_rows ? (s64)column * cells.across + row : (s64)row * cells.across + column];
    if ((found & has_visible) != 0) bounds[0] = max(bounds[0], -column), bounds[1] = column + 1;
    if ((found & has_non_zero) == 0) bounds[2] = max(bounds[2], -column), bounds[3] = column + 1, ++zeros;
  }
#pragma unroll
  for (int bit = 1; bit < 32; bit *= 2) {
#pragma unroll
    for (int& bound : bounds) bound = max(bound, from_lane_xor(bound, bit));
    zeros += from_lane_xor(zeros, bit);
  }
  const bool are_zeros_together = zeros == bounds[3] + bounds[2];
  if (threadIdx.x % 32 == 0) {
    summaries[index] = {-bounds[0] * column_size, bounds[1] * column_size, -bounds[2] * column_size,
                        are_zeros_together ? bounds[3] * column_size : 0};
  }
}
