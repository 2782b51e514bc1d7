// A block of a product on Hopper's tensor cores, whatever its operands are.
//
// Blocks are persistent. One producer thread keeps a ring of stages full through TMA, running ahead across
// tiles; one or two consumer warpgroups multiply from the ring and store. Two consumers either split each
// tile's rows (cooperative), or take whole tiles in turns (ping-pong), so that one stores while the other
// multiplies. TMA reads zeros beyond a tensor and drops writes there, so edges need no code of their own.
//
// Cooperative consumers would finish a tile together, and leave the tensor cores idle while both store. So
// with a large tile the second holds back its last `Config::lag` steps, and multiplies them while the first
// stores.
//
// When a cluster splits K, it has just one tile, and each of its blocks a part of the steps.
//
// A `Source` says where the tiles come from. It has:
//   order()                   the patches
//   phases()                  how many tiles each patch stands for, one after the other
//   steps(visit)              a tile's number of steps
//   before_first()            what to do before it waits for the previous kernel
//   fetch(visit, tile, next)  starts the copies of each step into the `Stage` that `next()` gives
#pragma once

#include "cuda/wgmma_multiply.cuh"
#include "cuda/wgmma_pieces.cuh"
#include "gpu/tile_order.cuh"

// The kernels of this pipeline have one product, whose settings are `Config`.
using Shared = Ring<Config>;
using A = Shared::A;
using B = Shared::B;
using Sums = Shared::Sums;
using RingPosition = Shared::Position;
constexpr int fragments = Shared::fragments;
constexpr int consumer_warps = Shared::consumer_warps;
constexpr int multicast_blocks = Shared::multicast_blocks;
constexpr int cluster_blocks = multicast_blocks * Config::split;

/// This block's place in its cluster.
struct Rank {
  int m = blockIdx.x % Config::cluster_m;
  int n = blockIdx.x / Config::cluster_m % Config::cluster_n;
  int k = blockIdx.x % Config::split;

  /// The masks of the blocks that share its tiles of A and of B.
  __device__ u16 same_rows() const {
    u16 mask = 0;
    for (int i = 0; i < Config::cluster_n; ++i) mask |= 1 << (i * Config::cluster_m + m);
    return mask;
  }
  __device__ u16 same_columns() const { return ((1 << Config::cluster_m) - 1) << (n * Config::cluster_m); }
};

/// Goes through this block's tiles.
struct Visit {
  const PatchOrder& order;
  int phases;
  Rank rank;
  u32 index = blockIdx.x / cluster_blocks;
  int phase = 0;

  __device__ bool done() const { return index >= order.count; }
  __device__ bool is_first() const { return index == blockIdx.x / cluster_blocks && phase == 0; }
  __device__ void advance() {
    if (++phase < phases) return;
    phase = 0;
    index += gridDim.x / cluster_blocks;
  }
  __device__ Tile patch() const { return patch_at(order, order.is_upward ? order.count - 1 - index : index); }
  /// A phase takes the place of the batch.
  __device__ Tile tile() const {
    const Tile at = patch();
    return {(at.row * Config::cluster_m + rank.m) * Config::tile_m,
            (at.column * Config::cluster_n + rank.n) * Config::tile_n, at.batch + phase};
  }
};

/// Where the producer puts one step.
struct Stage {
  u32 a, b;
  Barrier full;
};

template <typename Source>
FUNCTION void produce(Shared shared, const Source& source) {
  RingPosition ring;
  for (Visit visit{source.order(), source.phases()}; !visit.done(); visit.advance()) {
    const Tile tile = visit.tile();
    if (visit.is_first()) {
      source.before_first();
      wait_for_previous_kernel();
      let_next_kernel_start();
    }
    source.fetch(visit, tile, [&] {
      const Stage stage{shared.a(ring.stage), shared.b(ring.stage), shared.full(ring.stage)};
      shared.empty(ring.stage).wait(ring.parity ^ 1);
      stage.full.arrive_expecting(Shared::stage_bytes);
      ring.advance();
      return stage;
    });
  }
  // Other blocks' consumers arrive on our barriers, so this block must stay until they have.
  if constexpr (multicast_blocks > 1) {
    for (int i = 0; i < Config::stages; ++i, ring.advance()) shared.empty(ring.stage).wait(ring.parity ^ 1);
  }
}

template <typename Product, typename Source, typename Writer>
FUNCTION void consume(Ring<Product> shared, const Source& source, const PieceMemory& piece_memory,
                      Writer& writer, int warp) {
  const int consumer = warp / 4;
  const int first_row = Config::ping_pong ? 0 : consumer * fragments * 64;
  Visit visit{source.order(), source.phases()};
  RingPosition ring;
  const auto pass_over = [&] {
    ring.skip(source.steps(visit));
    visit.advance();
  };
  if (Config::ping_pong && consumer == 1) pass_over();
  u32 turn_parity = consumer ^ 1;

  while (!visit.done()) {
    Tile at = visit.tile();
    at.row += first_row + 16 * (warp % 4);
    if constexpr (Config::split == 1) writer.start_tile(at);
    if constexpr (Config::ping_pong) shared.turn(consumer).wait(turn_parity);

    // A tile that goes round the ring keeps the first consumer from arriving again before the second has
    // waited.
    const int steps = source.steps(visit);
    const bool staggers = Config::lag > 0 && steps >= Config::stages;
    const int held_step = staggers && consumer == 1 ? steps - Config::lag : -1;
    const auto before_step = [&](int step) {
      if (Config::lag > 0 && step == held_step) shared.turn(1).wait(turn_parity);
    };

    Sums sums = {};  // Without a value, ptxas 12 serialises the multiplications.
    if constexpr (Ring<Product>::has_pieces) {
      multiply_pieces(sums, shared, ring, steps, first_row + 16 * (warp % 4), at, piece_memory);
      visit.advance();
    } else {
      multiply_tile(sums, shared, ring, steps, first_row, before_step, [&] {
        if (staggers && consumer == 0 && threadIdx.x % 32 == 0) shared.turn(1).arrive();
        if (staggers) turn_parity ^= 1;
        visit.advance();
        if constexpr (Config::ping_pong) {
          if (threadIdx.x % 32 == 0) shared.turn(consumer ^ 1).arrive();
          turn_parity ^= 1;
          pass_over();
        }
      });
    }
    if constexpr (Config::split > 1) {
      if (at.row >= writer.output.m || !gather_split(sums, shared, warp, visit.rank.k)) break;
      writer.start_tile(at);
    }
    // Data has arrived, so the producer has already waited for the previous kernel.
    writer.write_tile(sums, at);
    if constexpr (Config::split > 1) break;
  }
  writer.finish();
}

/// `make_writer` is given a warp's staging memory.
template <typename Source, typename MakeWriter>
FUNCTION void run_block(const Source& source, const TileMap& a, const TileMap& b, const TileMap& d,
                        const PieceMemory& piece_memory, MakeWriter make_writer) {
  const Shared shared{shared_base()};
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);

  if (warp == consumer_warps && elect_one()) {
    prefetch(a);
    prefetch(b);
    if constexpr (Config::tma_stores && Config::load_buffers == 0) prefetch(d);
  }
  shared.initialise_barriers(warp);
  __syncthreads();
  // Whoever touches another block's barriers first waits for this.
  if constexpr (cluster_blocks > 1) arrive_at_cluster();

  if (warp >= consumer_warps) {
    if constexpr (Config::moves_registers) shrink_registers<40>();
    if constexpr (multicast_blocks > 1) wait_for_cluster();
    if (warp == consumer_warps && elect_one()) produce(shared, source);
    if constexpr (Config::split > 1) {
      __syncwarp();
      wait_for_cluster();
    }
  } else {
    if constexpr (Config::moves_registers) grow_registers<232>();
    if constexpr (cluster_blocks > 1) wait_for_cluster();
    auto writer = make_writer(shared.staging(warp));
    consume(shared, source, piece_memory, writer, warp);
  }
}
