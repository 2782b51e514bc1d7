// A GEMM for CPUs: the blocked product, with A packed from a matrix.
#include "opencl/cpu_pack.h"

typedef struct {
  GLOBAL const Input* first;
  s64 pitch;
} Rows;

FUNCTION Rows rows_from(Rows a, s64 batch_offset, s64 row) {
  a.first += batch_offset + (TRANS_A ? row : row * a.pitch);
  return a;
}

FUNCTION void pack_rows(GLOBAL float* panels, const Rows* a, int top, s64 k, int rows, int depth) {
  pack_a(panels, a->first + (TRANS_A ? k * a->pitch + top : top * a->pitch + k), a->pitch, rows, depth);
}

FUNCTION void prefetch_row(const Rows* a, int row, s64 k, int depth) {
  if (TRANS_A) return;
  for (int i = 0; i < depth; i += LINE_BYTES / sizeof(Input)) PREFETCH(a->first + row * a->pitch + k + i);
}

FUNCTION Coordinates output_coordinates(GemmArguments gemm, s64 batch, s64 row, s64 column) {
  return coordinates(batch, row, column);
}

#include "opencl/cpu_blocks.h"

KERNEL __attribute__((reqd_work_group_size(1, 1, 1))) cpu_gemm(GLOBAL const Input* a, GLOBAL const Input* b,
                                                               GLOBAL const Output* c, GLOBAL Output* d,
                                                               GemmArguments gemm, GLOBAL float* workspace,
                                                               CpuBlocking block EPILOGUE_PARAMETERS) {
  const EpilogueMemory memory = EPILOGUE_MEMORY;
  const Rows rows = {a, gemm.lda};
  compute_blocks(rows, b, c, d, gemm, workspace, block, &memory);
}
