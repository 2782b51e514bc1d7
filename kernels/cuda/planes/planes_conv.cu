// Forward and backward-data convolution of 16-bit channels-first images, read and written in place. The
// generator puts `Config` in front of this file.
//
// A tile is pixels by filters. Each slab holds some of the channels of its pixels, and serves every tap.
#include "cuda/planes/planes_pipeline.cuh"
#include "cuda/planes/planes_taps.cuh"
#include "cuda/planes/planes_writer.cuh"

/// The filter's elements are in the order of the slices.
struct FilterSource {
  const TileMap& filter;
  const TapWork& work;

  __device__ const PatchOrder& order() const { return work.order; }
  __device__ int phases() const { return 1; }
  __device__ void before_first() const { prefetch(filter); }

  template <typename Next>
  __device__ void fetch(const Visit& visit, Tile tile, Next next) const {
#pragma unroll 1
    for (int step = 0; step < work.steps; ++step) {
      const Stage stage = next();
      B::load(stage.b, filter, tile.column, step, 0, stage.full, visit.rank.m, visit.rank.same_columns());
    }
  }
};

FUNCTION void fill_slabs(SlabRing& slabs, const u16* images, const TapWork& work, Tile tile) {
  SlabCopier copier(images, work.planes, tile.row, 0);
#pragma unroll 1
  for (int i = 0; i < work.slabs; ++i, slabs.advance()) {
    slabs.empty().wait(slabs.parity ^ 1);
    copier.copy(slabs.slab());
    arrive_after_copies(slabs.full());
  }
}

FUNCTION void convolve(Shared shared, SlabRing& slabs, u16* output, const TapWork& work, int consumer,
                       const EpilogueMemory& memory) {
  const int first_row = Config::ping_pong ? 0 : consumer * fragments * 64;
  PlaneWriter writer(output, work.planes.walk, work.filters, shared.base, consumer, memory);
  RingPosition ring;
  u32 turn_parity = consumer ^ 1;
  int owner = 0;
  for (Visit visit{work.order, 1}; !visit.done(); visit.advance(), owner ^= 1) {
    if (Config::ping_pong && owner != consumer) {
      ring.skip(work.steps);
      slabs.skip(work.slabs);
      continue;
    }
    const Tile at = visit.tile();
    TapReader reader(slabs, work.planes, at.row, first_row);
    if constexpr (Config::ping_pong) shared.turn(consumer).wait(turn_parity);
    turn_parity ^= 1;
    Sums sums = {};  // Without a value, ptxas 12 serialises the multiplications.
    multiply_slabs(sums, shared, ring, slabs, reader, work.steps, [&] {
      if (Config::ping_pong && threadIdx.x % 32 == 0) shared.turn(consumer ^ 1).arrive();
    });
    writer.write(sums, {at.row + first_row, at.column});
  }
}

extern "C" __global__ void __launch_bounds__(Config::threads, 1)
    planes_conv(const u16* images, const __grid_constant__ TileMap filter, u16* output,
                const __grid_constant__ TapWork work EPILOGUE_PARAMETERS) {
  const EpilogueMemory memory = EPILOGUE_MEMORY;
  run_slab_block(
      FilterSource{filter, work}, [&](SlabRing& slabs, Tile tile) { fill_slabs(slabs, images, work, tile); },
      [&](Shared shared, SlabRing& slabs, int warp) {
        convolve(shared, slabs, output, work, warp / 4, memory);
      });
}
