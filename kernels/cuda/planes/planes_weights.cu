// Backward-weight of 16-bit channels-first images, with x read in place. The generator puts `Config` in front
// of this file.
//
// A tile is the channels and taps of x by the channels of y, summed over one part of the pixels. The part
// takes the place of the batch. Each slab holds the tile's channels for a few steps.
#include "cuda/planes/planes_pipeline.cuh"
#include "cuda/planes/planes_pixels.cuh"
#include "cuda/wgmma_writer.cuh"

constexpr int slab_steps = Config::slab_pixels / 64;

FUNCTION int first_step(const PixelWork& work, int part) {
  return (part * work.part_slabs + min(part, work.longer_parts)) * slab_steps;
}

/// The `index`th from the start of `step`. Past the end of a group y is zeros, so x may repeat the last
/// pixels. An infinity there gives NaN.
FUNCTION int pixel_of(const PixelWork& work, int step, int index) {
  step += index / 64;
  const int group = divide(&step, work.group_steps);
  const int last = Config::pairs ? 2 : 1;
  return min(group * work.group_pixels + min(64 * step + index % 64, work.group_pixels - last),
             work.planes.walk.pixels - last);
}

FUNCTION int first_channel(const PixelWork& work, Tile tile) { return divide(&tile.row, work.planes.taps); }

struct GradientSource {
  const TileMap& y;
  const PixelWork& work;

  __device__ const PatchOrder& order() const { return work.order; }
  __device__ int phases() const { return 1; }
  __device__ void before_first() const { prefetch(y); }

  template <typename Next>
  __device__ void fetch(const Visit& visit, Tile tile, Next next) const {
#pragma unroll 1
    for (int index = first_step(work, tile.batch); index < first_step(work, tile.batch + 1); ++index) {
      int step = index;
      const int group = divide(&step, work.group_steps);
      const Stage stage = next();
      B::load(stage.b, y, tile.column, step, group, stage.full, visit.rank.m, visit.rank.same_columns());
    }
  }
};

FUNCTION void fill_slabs(SlabRing& slabs, const u16* x, const PixelWork& work, Tile tile) {
  const int end = first_step(work, tile.batch + 1);
#pragma unroll 1
  for (int step = first_step(work, tile.batch); step < end; step += slab_steps, slabs.advance()) {
    const int first_pixel = pixel_of(work, step, 0);
    SlabCopier copier(x, work.planes, first_pixel, first_channel(work, tile));
    slabs.empty().wait(slabs.parity ^ 1);
    copier.copy(slabs.slab());
    arrive_after_copies(slabs.full());
    for (int i = copying_thread(); i < Config::slab_pixels; i += copying_threads)
      enter_pixel(slabs.slab(), work.planes, first_chunk_of(work.planes, first_pixel), i,
                  pixel_of(work, step, i));
    slabs.full().arrive();
  }
}

FUNCTION void sum_pixels(Shared shared, SlabRing& slabs, const TileMap& parts, const Output& output,
                         const PixelWork& work, int warp) {
  const EpilogueMemory none{};
  TileWriter<PartialSums<Config>, false, MatrixDestination> writer{
      parts, nullptr, nullptr, output, shared.staging(warp), {nullptr, output}, none};
  RingPosition ring;
  for (Visit visit{work.order, 1}; !visit.done(); visit.advance()) {
    const Tile at = visit.tile();
    const int row = at.row + warp / 4 * fragments * 64 + warp % 4 * 16;
    PixelReader reader(slabs, work.planes, first_channel(work, at), row);
    Sums sums = {};  // Without a value, ptxas 12 serialises the multiplications.
    multiply_slabs(sums, shared, ring, slabs, reader,
                   first_step(work, at.batch + 1) - first_step(work, at.batch), [] {});
    writer.write_tile(sums, {row, at.column, at.batch});
  }
  writer.finish();
}

extern "C" __global__ void __launch_bounds__(Config::threads, 1)
    planes_weights(const u16* x, const __grid_constant__ TileMap y, const __grid_constant__ TileMap parts,
                   const __grid_constant__ Output output, const __grid_constant__ PixelWork work) {
  run_slab_block(
      GradientSource{y, work}, [&](SlabRing& slabs, Tile tile) { fill_slabs(slabs, x, work, tile); },
      [&](Shared shared, SlabRing& slabs, int warp) {
        sum_pixels(shared, slabs, parts, output, work, warp);
      });
}
