// The product that the GEMM and the convolution for CPUs share. Each work-group is one work-item on one core,
// and computes whole blocks of D with no help from the others, so one launch does everything.
//
// For each step along K it packs a block of B, which stays in the L2 cache, and then strips of A. A panel of
// A stays in the L1 cache while the panels of B stream past it, and their product, a tile, is summed in
// registers.
//
// Besides what gemm.h needs, the preamble defines LANES, TILE_ROWS, TILE_VECTORS, STRIP_ROWS, A_PANEL_FLOATS
// and B_PANEL_FLOATS. The file that includes this one first defines how A is read:
//
//   Rows                                       A, from some row on
//   Rows rows_from(Rows, batch_offset, row)
//   pack_rows(panels, Rows*, top, k, rows, depth)
//   prefetch_row(Rows*, row, k, depth)
//   output_coordinates(gemm, batch, row, column)   For the epilogue, from those of the product
#pragma once

#include "opencl/cpu_pack.h"

#define TILE_SUMS (TILE_ROWS * TILE_VECTORS)

// Sets or adds to the first `rows` and `vectors` of `tile`. Both are constants once this is inlined, but the
// loops are unrolled before that, so they run over the whole tile and skip the rest.
FUNCTION void multiply(GLOBAL Sum* tile, GLOBAL const float* a, GLOBAL const Real* b, int depth, bool add,
                       int rows, int vectors) {
  Real sums[TILE_SUMS];
  UNROLL for (int i = 0; i < TILE_SUMS; ++i) sums[i] = 0;
  UNROLL for (int i = 0; i < sizeof(sums); i += LINE_BYTES) PREFETCH((GLOBAL char*)tile + i);
#pragma unroll 4
  for (int k = 0; k < depth; ++k, a += A_K_STEP, b += TILE_VECTORS) {
    UNROLL for (int i = 0; i < TILE_VECTORS * sizeof(Real); i += LINE_BYTES) {
      PREFETCH_TO_L1((GLOBAL const char*)b + 16 * LINE_BYTES + i);
    }
    UNROLL for (int i = 0; i < TILE_SUMS; ++i) {
      const int row = i / TILE_VECTORS;
      const int vector = i % TILE_VECTORS;
      if (row < rows && vector < vectors) sums[i] += a[row * A_ROW_STEP] * b[vector];
    }
  }
  UNROLL for (int i = 0; i < TILE_SUMS; ++i) {
#if INTEGER_SUMS
    // Exact: up to 1024 products of i8 sum to at most 2^24.
    const Sum sum = TO_WORD(sums[i]);
#else
    const Sum sum = sums[i];
#endif
    if (i / TILE_VECTORS < rows && i % TILE_VECTORS < vectors) tile[i] = add ? tile[i] + sum : sum;
  }
}

// Edges take smaller tiles, so that skinny problems waste little.
OUT_OF_LINE void multiply_tile(GLOBAL Sum* tile, GLOBAL const float* a, GLOBAL const Real* b, int depth,
                               bool add, int rows, int columns) {
  if (columns <= LANES) {
    multiply(tile, a, b, depth, add, TILE_ROWS, 1);
  } else if (rows <= TILE_ROWS / 3) {
    multiply(tile, a, b, depth, add, TILE_ROWS / 3, TILE_VECTORS);
  } else if (rows <= TILE_ROWS / 3 * 2) {
    multiply(tile, a, b, depth, add, TILE_ROWS / 3 * 2, TILE_VECTORS);
  } else {
    multiply(tile, a, b, depth, add, TILE_ROWS, TILE_VECTORS);
  }
}

FUNCTION void store_output(GLOBAL Output* to, Element elements, int count) {
  const Word bits = output_bits(elements);
  if (count >= LANES) {
    VECTOR_OF(vstore)(VECTOR_OF(PASTE(convert_, OUTPUT_STORAGE))(bits), 0, to);
  } else {
    int lanes[LANES];
    VECTOR_OF(vstore)(bits, 0, lanes);
    for (int lane = 0; lane < count; ++lane) to[lane] = (Output)lanes[lane];
  }
}

FUNCTION void store_tile(GLOBAL const Sum* tile, GLOBAL const Output* c, GLOBAL Output* d, GemmArguments gemm,
                         Coordinates corner, int rows, int columns, const EpilogueMemory* memory) {
  for (int i = 0; i < rows; ++i, c += gemm.ldc, d += gemm.ldd, tile += TILE_VECTORS) {
    for (int column = 0; column < columns; column += LANES) {
      const Word addend = gemm.beta != 0 ? load_output(c + column, columns - column) : (Word)0;
      Coordinates at = moved(corner, i, column);
      at.lanes = columns - column;
      store_output(d + column, finish(tile[column / LANES], at, addend, gemm.alpha, gemm.beta, memory),
                   columns - column);
    }
  }
}

// Asks for a tile of C or D, which then arrives while the tile is multiplied.
FUNCTION void prefetch_tile(GLOBAL const Output* corner, s64 pitch, int rows) {
  for (int i = 0; i < rows; ++i) {
    UNROLL for (int j = 0; j < TILE_COLUMNS; j += LINE_BYTES / sizeof(Output))
        PREFETCH(corner + i * pitch + j);
  }
}

// Computes `gemm`, which is no larger than one block, and whose first element is at `corner` of the output.
OUT_OF_LINE void compute_block(Rows a, GLOBAL const Input* b, GLOBAL const Output* c, GLOBAL Output* d,
                               GLOBAL float* workspace, GemmArguments gemm, Coordinates corner,
                               CpuBlocking block, const EpilogueMemory* memory) {
  GLOBAL float* const b_panels = workspace + block.b_offset;
  const int m = (int)gemm.m;
  const int n = (int)gemm.n;
  s64 k = 0;
  do {
    const int depth = at_most((int)block.depth, gemm.k - k);
    const bool is_last = k + depth == gemm.k;
    GLOBAL Sum* tile = (GLOBAL Sum*)(workspace + block.sums_offset);
    pack_b(b_panels, b + (TRANS_B ? k : k * gemm.ldb), gemm.ldb, n, depth);
    for (int top = 0; top < m; top += TILE_ROWS) {
      if (top % STRIP_ROWS == 0) pack_rows(workspace, &a, top, k, min(STRIP_ROWS, m - top), depth);
      GLOBAL const float* a_panel = workspace + top % STRIP_ROWS / TILE_ROWS * A_PANEL_FLOATS;
      const int rows = min(TILE_ROWS, m - top);
      for (int left = 0; left < n; left += TILE_COLUMNS) {
        const int columns = min(TILE_COLUMNS, n - left);
        GLOBAL const Output* c_corner = c + top * gemm.ldc + left;
        GLOBAL Output* d_corner = d + top * gemm.ldd + left;
        // Each of the first tiles asks for one row of the next panel of A.
        const int row_ahead = left / TILE_COLUMNS;
        if (row_ahead < TILE_ROWS) prefetch_row(&a, top + TILE_ROWS + row_ahead, k, depth);
        if (is_last) prefetch_tile(d_corner, gemm.ldd, rows);
        if (is_last && gemm.beta != 0) prefetch_tile(c_corner, gemm.ldc, rows);
        multiply_tile(tile, a_panel, (GLOBAL const Real*)(b_panels + b_offset(0, left)), depth, k > 0, rows,
                      columns);
        if (is_last)
          store_tile(tile, c_corner, d_corner, gemm, moved(corner, top, left), rows, columns, memory);
        // With a single step, no sums need keeping, and one tile serves for all.
        if (gemm.k > block.depth) tile += TILE_SUMS;
      }
    }
    k += depth;
  } while (k < gemm.k);
}

// Computes this worker's share of the blocks.
FUNCTION void compute_blocks(Rows a, GLOBAL const Input* b, GLOBAL const Output* c, GLOBAL Output* d,
                             GemmArguments gemm, GLOBAL float* workspace, CpuBlocking block,
                             const EpilogueMemory* memory) {
  const s64 blocks_m = ceil_div(gemm.m, block.rows);
  const s64 blocks_n = ceil_div(gemm.n, block.columns);
  const s64 blocks = gemm.batch * blocks_m * blocks_n;
  const s64 end = blocks * (BLOCK_INDEX + 1) / block.workers;
  for (s64 index = blocks * BLOCK_INDEX / block.workers; index < end; ++index) {
    const s64 batch = index / blocks_n / blocks_m;
    const s64 top = index / blocks_n % blocks_m * block.rows;
    const s64 left = index % blocks_n * block.columns;
    GemmArguments part = gemm;
    part.m = min(block.rows, gemm.m - top);
    part.n = min(block.columns, gemm.n - left);
    compute_block(rows_from(a, batch * gemm.stride_a, top),
                  b + batch * gemm.stride_b + (TRANS_B ? left * gemm.ldb : left),
                  c + batch * gemm.stride_c + top * gemm.ldc + left,
                  d + batch * gemm.stride_d + top * gemm.ldd + left,
                  workspace + BLOCK_INDEX * block.worker_floats, part,
                  output_coordinates(gemm, batch, top, left), block, memory);
  }
}
