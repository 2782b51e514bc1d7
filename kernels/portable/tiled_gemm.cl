// A GEMM for any GPU, without tensor cores: each block computes one tile of D through shared memory.
#include "portable/tiled_pipeline.h"

FUNCTION s64 element_offset(bool along_k, s64 pitch, s64 outer, s64 k) {
  return along_k ? outer * pitch + k : k * pitch + outer;
}

// Loads this thread's share of a step, starting from its `first` element. Beyond the matrix it takes zeros.
FUNCTION void fetch(Word* bits, GLOBAL const Input* first, bool along_k, s64 pitch, int outers, int ks) {
  UNROLL for (int i = 0; i < LOADS; ++i) {
    const bool inside = load_outer(along_k, i) < outers && load_k(along_k, i) < ks;
    bits[i] = inside ? first[i * (THREADS / (along_k ? TILE_K : TILE)) * pitch] : 0;
  }
}

// `c` and `d` point to the tile's corner.
FUNCTION void store_tile(Sum sums[OWNED][OWNED], GLOBAL const Output* c, GLOBAL Output* d, GemmArguments gemm,
                         Coordinates corner, int rows, int columns, const EpilogueMemory* memory) {
  UNROLL for (int i = 0; i < OWNED; ++i) {
    const int row = owned_index(THREAD_INDEX / SIDE, i);
    UNROLL for (int j = 0; j < OWNED; ++j) {
      const int column = owned_index(THREAD_INDEX % SIDE, j);
      if (row < rows && column < columns) {
        const Word addend = gemm.beta != 0 ? c[row * gemm.ldc + column] : 0;
        d[row * gemm.ldd + column] = (Output)output_bits(
            finish(sums[i][j], moved(corner, row, column), addend, gemm.alpha, gemm.beta, memory));
      }
    }
  }
}

KERNEL LAUNCH_BOUNDS tiled_gemm(GLOBAL const Input* RESTRICT a, GLOBAL const Input* RESTRICT b,
                                GLOBAL const Output* c, GLOBAL Output* d, GemmArguments gemm,
                                s64 first_tile EPILOGUE_PARAMETERS) {
  // Two stages each: one is filled while the other is read, so a step needs only one barrier.
  SHARED Sum a_stages[2 * STAGE_SIZE] __attribute__((aligned(16)));
  SHARED Sum b_stages[2 * STAGE_SIZE] __attribute__((aligned(16)));

  const s64 tile = first_tile + BLOCK_INDEX;
  const s64 tiles_m = ceil_div(gemm.m, TILE);
  const s64 tiles_n = ceil_div(gemm.n, TILE);
  const s64 batch = tile / tiles_n / tiles_m;
  const s64 top = tile / tiles_n % tiles_m * TILE;
  const s64 left = tile % tiles_n * TILE;
  const int rows = at_most(TILE, gemm.m - top);
  const int columns = at_most(TILE, gemm.n - left);

  const bool a_along_k = !TRANS_A;
  const bool b_along_k = TRANS_B;
  a += batch * gemm.stride_a +
       element_offset(a_along_k, gemm.lda, top + load_outer(a_along_k, 0), load_k(a_along_k, 0));
  b += batch * gemm.stride_b +
       element_offset(b_along_k, gemm.ldb, left + load_outer(b_along_k, 0), load_k(b_along_k, 0));

  Sum sums[OWNED][OWNED] = {{0}};
  Word a_bits[LOADS];
  Word b_bits[LOADS];
  fetch(a_bits, a, a_along_k, gemm.lda, rows, at_most(TILE_K, gemm.k));
  fetch(b_bits, b, b_along_k, gemm.ldb, columns, at_most(TILE_K, gemm.k));
  int stage = 0;
  s64 remaining = gemm.k;
  do {
    stash(a_stages + stage, a_bits, a_along_k, A_TYPE);
    stash(b_stages + stage, b_bits, b_along_k, B_TYPE);
    SYNC_BLOCK();
    remaining -= TILE_K;
    a += element_offset(a_along_k, gemm.lda, 0, TILE_K);
    b += element_offset(b_along_k, gemm.ldb, 0, TILE_K);
    fetch(a_bits, a, a_along_k, gemm.lda, rows, at_most(TILE_K, remaining));
    fetch(b_bits, b, b_along_k, gemm.ldb, columns, at_most(TILE_K, remaining));
    multiply(sums, a_stages + stage, b_stages + stage);
    stage = STAGE_SIZE - stage;
  } while (remaining > 0);

  const EpilogueMemory memory = EPILOGUE_MEMORY;
  store_tile(sums, c + (batch * gemm.stride_c + top * gemm.ldc + left),
             d + (batch * gemm.stride_d + top * gemm.ldd + left), gemm, coordinates(batch, top, left), rows,
             columns, &memory);
}
