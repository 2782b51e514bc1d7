// Convolution as an implicit GEMM on AMD's matrix cores. The generator puts `Config` in front of this file.
#include "hip/mfma_pipeline.cuh"
// This follows the pipeline.
#include "gpu/gather.cuh"

template <int unit, typename View>
FUNCTION void scatter_tile(const WaveSums& from, u32 tables, const View& view, Tile at, Config::OutBits* d,
                           const EpilogueMemory& memory) {
  const Destinations<unit, View> to(tables, view, at, memory);
  from.for_each_four([&](int row, int column, const Config::Sum(&sums)[4]) {
    if constexpr (unit == 4) {
      to.store(d, row, column, to.rows[row], to.columns[column / 4], sums);
    } else {
#pragma unroll
      for (int i = 0; i < 4; ++i)
        to.store(d, row, column + i, to.rows[row], to.columns[column + i], {sums[i]});
    }
  });
}

#include "gpu/conv.cuh"

extern "C" __global__ void __launch_bounds__(Config::threads, Config::waves_per_simd)
    mfma_conv(const u8* source, const u8* other, Config::OutBits* d,
              const GatherWork work EPILOGUE_PARAMETERS) {
  const EpilogueMemory memory = EPILOGUE_MEMORY;
  convolve_tile(source, other, d, work, memory);
}
