// GEMM on AMD's matrix cores. The generator puts `Config` in front of this file.
#include "hip/mfma_pipeline.cuh"
// These follow the pipeline.
#include "gpu/output.cuh"
#include "gpu/tile_order.cuh"

/// Straight from the registers, since a tile of sums can fill the whole LDS.
FUNCTION void write_tile(const WaveSums& from, Tile at, const Config::OutBits* c, Config::OutBits* d,
                         const Output& output, const EpilogueMemory& memory) {
  using Out = Epilogue<Config>;
  c += at.batch * output.stride_c + at.row * output.ldc + at.column;
  d += at.batch * output.stride_d + at.row * output.ldd + at.column;
  const int rows = output.m - at.row;
  const int columns = output.n - at.column;
  const auto finish = [&](Config::Sum sum, int row, int column, int i) {
    return Out::finish(sum, {at.batch, at.row + row, at.column + column + i}, memory,
                       Config::reads_c ? c[row * output.ldc + column + i] : 0, output);
  };
  if (columns % 4 == 0 && (u64)d % (4 * sizeof(*d)) == 0 && output.ldd % 4 == 0) {
    from.for_each_four([&](int row, int column, Config::Sum(&sums)[4]) {
      if (row >= rows || column >= columns) return;
      Out::Element elements[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) elements[i] = finish(sums[i], row, column, i);
      store_four<Out>(d + row * output.ldd + column, elements);
    });
  } else {
    from.for_each_four([&](int row, int column, Config::Sum(&sums)[4]) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (row >= rows || column + i >= columns) return;
        const Out::Element element = finish(sums[i], row, column, i);
        d[row * output.ldd + column + i] = Out::narrow(element);
      }
    });
  }
}

#include "gpu/gemm.cuh"

extern "C" __global__ void __launch_bounds__(Config::threads, Config::waves_per_simd)
    mfma_gemm(const u8* a, Strides a_strides, const u8* b, Strides b_strides, const Config::OutBits* c,
              Config::OutBits* d, const Output output, PatchOrder order, int k EPILOGUE_PARAMETERS) {
  const EpilogueMemory memory = EPILOGUE_MEMORY;
  multiply_tile(a, a_strides, b, b_strides, c, d, output, order, k, memory);
}
