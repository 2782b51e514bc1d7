// The shared memory of a pass on Hopper, and the producer thread that fills it through TMA.
#pragma once

#include "cuda/attention/rows.cuh"
#include "cuda/attention/tiles.cuh"
#include "cuda/ring_position.cuh"

/// Each is (channel, head, position, batch), but for the statistics, which have a row for each head.
struct PassMaps {
  const TileMap* resident[2];
  const TileMap* streamed[2];
  const TileMap* statistics;  ///< The pass that finds the deltas has the map of O here instead.
};

/// The tiles, and then the barriers that guard them.
template <typename Pass>
struct FlashMemory : PassTiles<Pass> {
  static constexpr int warps = Pass::rows / 16;
  /// The statistics arrive with a tile that is kept until they have been read.
  static constexpr int statistics_side = Pass::sums_keys ? 0 : 1;
  static constexpr int barriers_at = PassTiles<Pass>::bytes;
  static constexpr int buffers = 2 * Pass::stages + Pass::resident_stages;
  static_assert(barriers_at + 16 * buffers <= Pass::shared_bytes);

  /// Each completes when a buffer's bytes have landed.
  __device__ Barrier full(int stage, int side) const {
    return {this->base + barriers_at + 32 * stage + 16 * side};
  }
  __device__ Barrier resident_full(int stage) const { return {full(Pass::stages, 0).address + 16 * stage}; }
  /// Completes when every consumer warp is done with that buffer.
  static __device__ Barrier empty(Barrier full) { return {full.address + 8}; }
  /// Called by a whole warp.
  static __device__ void release(Barrier full) { empty(full).arrive_for_warp(); }

  /// See `Ring::initialise_barriers`.
  __device__ void initialise_barriers(int warp) const {
    if (warp < 2 && elect_one()) {
#pragma unroll
      for (int i = 0; i < buffers; ++i)
        Barrier{full(0, 0).address + 16 * i + 8 * warp}.initialise(warp == 0 ? 1 : warps);
      publish_barriers();
    }
  }
};

template <typename Pass>
struct Producer {
  using Memory = FlashMemory<Pass>;

  Memory shared;
  const AttentionPass& work;
  const PassMaps& maps;
  PositionIn<Pass::stages> ring;
  PositionIn<Pass::resident_stages> residents;

  __device__ void load(const Item& item) {
#pragma unroll 1
    for (int index = 0; index < streamed_heads<Pass>(work); ++index) {
      const int head = streamed_head<Pass>(work, item, index);
#pragma unroll 1
      for (int tile = 0; tile < item.tiles; ++tile, ring.advance()) {
        const int column = item.column + tile * Pass::columns;
        load_streamed<0>(item, head, column);
        if constexpr (has_scores<Pass>(1)) load_streamed<1>(item, head, column);
        // The last item's rows may be in use for longer than the buffers that this one's first tiles go into.
        if (index == 0 && tile == 0) load_residents(item);
        if constexpr (!has_scores<Pass>(1)) load_streamed<1>(item, head, column);
      }
    }
  }

  template <int side>
  __device__ void load_streamed(const Item& item, int head, int column) const {
    using Tile = StreamedTile<Pass, side>;
    constexpr bool has_statistics = Pass::has_key_rows && side == Memory::statistics_side;
    const Barrier full = shared.full(ring.stage, side);
    Memory::empty(full).wait(ring.parity ^ 1);
    full.arrive_expecting(Tile::bytes + (has_statistics ? Memory::statistics_bytes : 0));
    Tile::for_strips([&](u32 offset, int channel) {
      load_box(shared.streamed(ring.stage, side) + offset, *maps.streamed[side],
               channel + side * item.channel, head, column, item.batch, full);
    });
    if constexpr (has_statistics)
      load_box(shared.statistics(ring.stage), *maps.statistics, 2 * column,
               item.batch * work.query_heads + head, 0, full);
  }

  __device__ void load_residents(const Item& item) {
    constexpr int bytes =
        ResidentTile<Pass, 0>::bytes + Memory::value_residents * ResidentTile<Pass, 1>::bytes;
    const int rows = Pass::packs_heads ? work.block_positions * work.packed.value : Pass::rows;
    const Barrier full = shared.resident_full(residents.stage);
    const auto loader = [&](u32 tile, const TileMap* map) {
      return [&, tile, map](u32 offset, int channel) {
        load_box(tile + offset, *map, channel, item.head, item.position, item.batch, full);
      };
    };
    Memory::empty(full).wait(residents.parity ^ 1);
    full.arrive_expecting(bytes / Pass::rows * rows);
    ResidentTile<Pass, 0>::for_strips(loader(shared.resident(residents.stage, 0), maps.resident[0]));
    if constexpr (has_scores<Pass>(1))
      ResidentTile<Pass, 1>::for_strips(loader(shared.resident(residents.stage, 1), maps.resident[1]));
    if constexpr (Pass::finds_deltas)
      ResidentTile<Pass, 1>::for_strips(loader(shared.resident_o(residents.stage), maps.statistics));
    residents.advance();
  }
};
