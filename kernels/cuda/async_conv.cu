// Convolution as an implicit GEMM on the cp.async pipeline. The generator puts `Config` in front of this
// file.
#include "cuda/async_pipeline.cuh"
#include "gpu/gather.cuh"

/// Writes staged sums along their rows, `unit` at a time.
template <int unit, typename View>
FUNCTION void scatter_tile(StagedSums from, u32 tables, const View& view, Tile at, Config::OutBits* d,
                           const EpilogueMemory& memory) {
  constexpr int lanes = Config::tile_n / unit < 32 ? Config::tile_n / unit : 32;
  constexpr int across = Config::tile_n / unit / lanes;
  constexpr bool flips_pairs = Math::flips_pairs;
  const Destinations<unit, View> to(tables, view, at, memory);

  const int lane = threadIdx.x % lanes;
  Entry of_columns[across];
#pragma unroll
  for (int j = 0; j < across; ++j) of_columns[j] = to.columns[lane + j * lanes];
  const u32 staged = from.address + 4 * (unit == 1 ? lane ^ flips_pairs : unit * lane);
#pragma unroll(across > 2 ? 1 : 4)
  for (int i = threadIdx.x / lanes; i < Config::tile_m; i += Config::threads / lanes) {
    const Entry row = to.rows[i];
    u32 words[across][unit];
#pragma unroll
    for (int j = 0; j < across; ++j)
      load_shared<4 * unit>(words[j], staged + i * Config::sums_pitch + 4 * unit * lanes * j);
#pragma unroll
    for (int j = 0; j < across; ++j) {
      Config::Sum sums[unit];
#pragma unroll
      for (int e = 0; e < unit; ++e) memcpy(sums + e, words[j] + (e ^ flips_pairs) % unit, 4);
      to.store(d, i, unit * (lane + j * lanes), row, of_columns[j], sums);
    }
  }
}

#include "gpu/conv.cuh"

extern "C" __global__ void __launch_bounds__(Config::threads, Config::resident_blocks)
    async_conv(const u8* source, const u8* other, Config::OutBits* d,
               const __grid_constant__ GatherWork work EPILOGUE_PARAMETERS) {
  const EpilogueMemory memory = EPILOGUE_MEMORY;
  convolve_tile(source, other, d, work, memory);
}
