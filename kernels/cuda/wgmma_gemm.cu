// GEMM on Hopper's tensor cores. The generator puts `Config` in front of this file.
#include "cuda/wgmma_pipeline.cuh"
#include "cuda/wgmma_writer.cuh"

/// TMA's first load waits for the barriers and for its descriptor, while the memory bus has nothing to do. So
/// the consumer warps that initialise no barriers ask for the first lines, half of them for each operand, and
/// in every block for different lines.
FUNCTION void prefetch_lines(const u8* a, const FirstLines& a_lines, const u8* b, const FirstLines& b_lines) {
  constexpr int warps_each = (consumer_warps - Shared::initialising_warps) / 2;
  const int warp = (int)threadIdx.x / 32 - Shared::initialising_warps;
  if (warp < 0 || warp >= 2 * warps_each) return;
  const u8* operand = warp % 2 == 0 ? b : a;
  const FirstLines& lines = warp % 2 == 0 ? b_lines : a_lines;
  const int first = (warp / 2 * gridDim.x + blockIdx.x) * 32 + threadIdx.x % 32;
#pragma unroll 1
  for (int index = first; index < lines.count; index += gridDim.x * warps_each * 32) {
    int line = index;
    const int row = divide(&line, lines.per_row);
    prefetch_line(operand + row * lines.pitch_bytes + line * 128);
  }
}

struct Matrices {
  const TileMap& a;
  const TileMap& b;
  const GemmWork& work;
  int first_step = (u32)work.k_steps * Rank{}.k / Config::split;
  int step_count = (u32)work.k_steps * (Rank{}.k + 1) / Config::split - first_step;

  __device__ const PatchOrder& order() const { return work.order; }
  __device__ int phases() const { return 1; }
  __device__ int steps(const Visit&) const { return step_count; }
  __device__ void before_first() const {}

  template <typename Next>
  __device__ void fetch(const Visit& visit, Tile tile, Next next) const {
    const Rank rank = visit.rank;
#pragma unroll 1
    for (int step = first_step; step < first_step + step_count; ++step) {
      const Stage stage = next();
      A::load(stage.a, a, tile.row, step, tile.batch & work.a_batch_mask, stage.full, rank.n,
              rank.same_rows());
      B::load(stage.b, b, tile.column, step, tile.batch & work.b_batch_mask, stage.full, rank.m,
              rank.same_columns());
    }
  }
};

extern "C" __global__ void __launch_bounds__(Config::threads, Config::resident_blocks)
    wgmma_gemm(const __grid_constant__ TileMap a, const __grid_constant__ TileMap b,
               const __grid_constant__ TileMap d_map, const Config::OutBits* c, Config::OutBits* d,
               const __grid_constant__ Output output, const __grid_constant__ GemmWork work,
               const u8* a_start, const u8* b_start, const __grid_constant__ FirstLines a_lines,
               const __grid_constant__ FirstLines b_lines, const u32* maxima,
               const __grid_constant__ PieceWork piece_work, float4* totals EPILOGUE_PARAMETERS) {
  const EpilogueMemory memory = EPILOGUE_MEMORY;
  if constexpr (Config::prefetches) prefetch_lines(a_start, a_lines, b_start, b_lines);
  run_block(Matrices{a, b, work}, a, b, d_map, {maxima, piece_work, totals}, [&](u32 staging) {
    using Matrix = TileWriter<Epilogue<Config>, interleaves<A>, MatrixDestination>;
    return WriterFor<Epilogue<Config>, interleaves<A>, MatrixDestination>::Type{
        Matrix{d_map, c, d, output, staging, {d, output}, memory}};
  });
}
