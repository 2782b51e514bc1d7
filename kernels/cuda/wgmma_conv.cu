// Convolution as an implicit GEMM on Hopper's tensor cores. The generator puts `Config` in front of this
// file.
//
// TMA gathers the pixels of one tap from a channels-last tensor, and fills the padding with zeros.
#include "cuda/wgmma_pipeline.cuh"
#include "cuda/wgmma_scatter.cuh"
#include "cuda/wgmma_writer.cuh"
#include "gpu/conv_walk.cuh"
#include "params/conv_products.h"

/// Starts the copy of a box of pixels: `channel` and on, at `down` and `across` from each one's origin.
template <typename Operand>
FUNCTION void gather(u32 to, const TileMap& map, int channel, Pixel origin, int down, int across,
                     Barrier done, u16 blocks) {
  if constexpr (Operand::sharers > 1) {
    multicast_pixels(to, map, channel, origin.column, origin.row, origin.image, across, down, done, blocks);
  } else {
    load_pixels(to, map, channel, origin.column, origin.row, origin.image, across, down, done);
  }
}

/// Forward and backward-data: pixels by filters, summed over the taps and the source's channels. Under a swap
/// the pixels are the tile's columns.
struct TapSource {
  const TileMap& a;
  const TileMap& b;
  const Im2colWork& work;

  __device__ const PatchOrder& order() const { return work.order; }
  __device__ int phases() const { return work.walk.phases_down * work.walk.phases_across.value; }
  __device__ void before_first() const {}

  /// A phase with no taps takes one step beyond the channels, which is all zeros.
  __device__ int steps(const Visit& visit) const {
    int across = visit.phase;
    const int down = divide(&across, work.walk.phases_across);
    return max(1, work.walk.down.taps[down] * work.walk.across.taps[across] *
                      (int)(work.tap_channels.value / A::depth));
  }

  template <typename Next>
  __device__ void fetch(const Visit& visit, Tile tile, Next next) const {
    const Walk& walk = work.walk;
    const Rank rank = visit.rank;
    int across = visit.phase;
    const int down = divide(&across, walk.phases_across);
    const Pixel origin = origin_of(
        walk, Config::pixels_across ? tile.column + rank.m * B::own_rows : tile.row + rank.n * A::own_rows);
    const int blocks = work.tap_channels.value / A::depth;
    const int taps_across = walk.across.taps[across];
    int block = walk.down.taps[down] * taps_across == 0 ? blocks : 0;
    int i = 0, j = 0;
#pragma unroll 1
    for (int left = steps(visit); left > 0; --left) {
      const int tap = (walk.down.first_tap[down] + i * walk.down.tap_step) * walk.filter_width +
                      walk.across.first_tap[across] + j * walk.across.tap_step;
      const int row = walk.down.first_offset[down] + i * walk.down.tap_distance;
      const int column = walk.across.first_offset[across] + j * walk.across.tap_distance;
      const Stage stage = next();
      if constexpr (Config::pixels_across) {
        gather<B>(stage.b + rank.m * B::own_rows * B::pitch, b, block * B::depth, origin, row, column,
                  stage.full, rank.same_columns());
        A::load(stage.a, a, tile.row, block, tap, stage.full, rank.n, rank.same_rows());
      } else {
        gather<A>(stage.a + rank.n * A::own_rows * A::pitch, a, block * A::depth, origin, row, column,
                  stage.full, rank.same_rows());
        B::load(stage.b, b, tile.column, block, tap, stage.full, rank.m, rank.same_columns());
      }
      if (++block < blocks) continue;
      block = 0;
      if (++j < taps_across) continue;
      j = 0;
      ++i;
    }
  }
};

/// Backward-weight: the taps and channels of x by the channels of y, summed over one part of the pixels. The
/// part takes the place of the batch.
struct PixelSource {
  const TileMap& a;
  const TileMap& b;
  const Im2colWork& work;

  __device__ const PatchOrder& order() const { return work.order; }
  __device__ int phases() const { return 1; }
  __device__ void before_first() const {}
  __device__ int steps(const Visit& visit) const {
    return work.part_steps + (visit.patch().batch < work.longer_parts);
  }

  template <typename Next>
  __device__ void fetch(const Visit& visit, Tile tile, Next next) const {
    const Walk& walk = work.walk;
    const Rank rank = visit.rank;
    const int first = tile.batch * work.part_steps + min(tile.batch, work.longer_parts);
    const int end = first + work.part_steps + (tile.batch < work.longer_parts);
    // Each box keeps its tap all through the tile.
    struct Tap {
      int channel, offsets;
    } taps[A::own_rows / Config::A::box_rows];
    int count = 0;
    A::for_boxes(tile.row, 0, rank.n, [&](u32, int channel, int) {
      // Rows past the last tap are never stored, so they may repeat it.
      channel = min(channel, work.all_rows - A::depth);
      int across = divide(&channel, work.tap_channels);
      const int down = divide(&across, work.filter_width);
      taps[count++] = {channel, down * walk.down.tap_distance << 16 | across * walk.across.tap_distance};
    });
#pragma unroll 1
    for (int index = first; index < end; ++index) {
      int step = index;
      const int slab = divide(&step, work.slab_steps);
      const Stage stage = next();
      if constexpr (A::k_major) {
        A::load(stage.a, a, tile.row, step, slab, stage.full, rank.n, rank.same_rows());
      } else {
        int box = 0;
        A::for_boxes(tile.row, step, rank.n, [&](u32 offset, int, int pixel) {
          const Tap tap = taps[box++];
          gather<A>(stage.a + offset, a, tap.channel, origin_of(walk, slab * work.slab_pixels + pixel),
                    tap.offsets >> 16, tap.offsets, stage.full, rank.same_rows());
        });
      }
      B::load(stage.b, b, tile.column, step, slab, stage.full, rank.m, rank.same_columns());
    }
  }
};

/// Also raises conv_repair.cuh's alarm, if the product needs it, where a pixel's window holds an infinity or
/// a NaN. Every sum of that pixel is then one too, whatever its weights, so a single filter's sums tell.
struct ConvWriter : WriterFor<ConvOutput<Config>, interleaves<A>, ImageDestination>::Type {
  using Base = WriterFor<ConvOutput<Config>, interleaves<A>, ImageDestination>::Type;
  using Image = TileWriter<ConvOutput<Config>, interleaves<A>, ImageDestination>;

  u32* alarm;

  __device__ void write_tile(const Shared::Sums& sums, Tile at) {
    Base::write_tile(sums, at);
    if constexpr (Config::needs_repair) {
#pragma unroll
      for (int f = 0; f < fragments; ++f) {
        if ((Config::pixels_across ? at.row + 64 * f : at.column) == 0 &&
            !is_finite(total_over_pixels(sums[f])))
          *alarm = 1;
      }
    }
  }

 private:
  /// A total that merely overflows raises a false alarm, which costs only time.
  static __device__ float total_over_pixels(const Sums& sums) {
    if (!Config::pixels_across) return sums[0] + sums[2];
    float totals[4] = {};
#pragma unroll
    for (int i = 0; i < Config::tile_n / 4; ++i) totals[i % 4] += sums[i / 2 * 4 + i % 2];
    return totals[0] + totals[1] + (totals[2] + totals[3]);
  }
};

/// Where TMA stores, `output` describes a matrix of pixels by channels, or backward-weight's partial sums.
extern "C" __global__ void __launch_bounds__(Config::threads, Config::resident_blocks)
    wgmma_conv(const __grid_constant__ TileMap a, const __grid_constant__ TileMap b,
               const __grid_constant__ TileMap d_map, Config::OutBits* d, u32* alarm,
               const __grid_constant__ Output output, const __grid_constant__ Placement placement,
               const __grid_constant__ Im2colWork work, const u32* maxima,
               const __grid_constant__ PieceWork piece_work, float4* totals EPILOGUE_PARAMETERS) {
  const EpilogueMemory memory = EPILOGUE_MEMORY;
  const auto make_writer = [&](u32 staging) {
    return ConvWriter{
        {ConvWriter::Image{d_map, nullptr, d, output, staging, {d, work.walk, placement}, memory}}, alarm};
  };
  if constexpr (Config::sums_pixels) {
    run_block(PixelSource{a, b, work}, a, b, d_map, {maxima, piece_work, totals}, make_writer);
  } else {
    run_block(TapSource{a, b, work}, a, b, d_map, {maxima, piece_work, totals}, make_writer);
  }
}
