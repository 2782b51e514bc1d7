// The wgmma kernel's shared memory: a ring of stages, and what guards it.
#pragma once

#include "cuda/wgmma_operand.cuh"

using A = OperandTile<Config::A>;
using B = OperandTile<Config::B>;

/// Blocks that share tiles of an operand. A cluster either does that or splits K, never both.
constexpr int multicast_blocks = Config::cluster_m * Config::cluster_n;
constexpr int cluster_blocks = multicast_blocks * Config::split;
/// The consumers that work on one tile, and each one's 64-row fragments of it.
constexpr int partners = Config::ping_pong ? 1 : Config::consumers;
constexpr int fragments = Config::tile_m / 64 / partners;
constexpr int consumer_warps = 4 * Config::consumers;

using Sums = Config::Sum[fragments][Config::tile_n / 2];

/// The stages, each consumer warp's staging for stores, the inboxes of a split, then the barriers.
struct Shared {
  static constexpr int stage_bytes = A::bytes + B::bytes;
  static constexpr int staging_bytes = Config::store_buffers * 16 * Config::store_span;
  static constexpr int inboxes = (consumer_warps + Config::split - 1) / Config::split;
  static constexpr int inbox_bytes = (Config::split - 1) * 32 * sizeof(Sums);
  static constexpr int staging_at = Config::stages * stage_bytes;
  static constexpr int inboxes_at = staging_at + consumer_warps * staging_bytes;
  static constexpr int barriers_at = inboxes_at + inboxes * inbox_bytes;
  static_assert(barriers_at + 16 * (Config::stages + 3) <= Config::shared_bytes);

  u32 base;

  __device__ u32 a(int stage) const { return base + stage * stage_bytes; }
  __device__ u32 b(int stage) const { return a(stage) + A::bytes; }
  __device__ u32 staging(int warp) const { return base + staging_at + warp * staging_bytes; }
  __device__ u32 inbox(int index) const { return base + inboxes_at + index * inbox_bytes; }
  /// Completes when a stage's bytes have landed.
  __device__ Barrier full(int stage) const { return {base + barriers_at + 16 * stage}; }
  /// Completes when every warp that reads the stage, in every block that shares it, is done with it.
  __device__ Barrier empty(int stage) const { return {full(stage).address + 8}; }
  /// Ping-pong: completes when the other consumer has started its last multiplication. Without it a
  /// consumer could look at a stage a whole lap early, and mistake the parity.
  __device__ Barrier turn(int consumer) const { return {full(Config::stages).address + 8 * consumer}; }
  /// Completes when the other blocks' sums are in an inbox.
  __device__ Barrier delivered(int index) const { return {turn(2).address + 8 * index}; }

  /// Two warps share the work, and one lane of each does it. If lanes took a barrier each, ptxas would make a
  /// loop over them with a fence in every turn, which delays the first load by about 60 ns a stage.
  __device__ void initialise_barriers(int warp) const {
    if (warp == 0 && elect_one()) {
#pragma unroll
      for (int stage = 0; stage < Config::stages; ++stage) full(stage).initialise(1);
#pragma unroll
      for (int consumer = 0; consumer < (Config::ping_pong ? 2 : 0); ++consumer) turn(consumer).initialise(4);
#pragma unroll
      for (int i = 0; i < (Config::split > 1 ? inboxes : 0); ++i) delivered(i).initialise(1);
      publish_barriers();
    }
    if (warp == 1 && elect_one()) {
#pragma unroll
      for (int stage = 0; stage < Config::stages; ++stage)
        empty(stage).initialise(4 * partners * multicast_blocks);
      publish_barriers();
    }
  }

  /// Called by a whole warp.
  __device__ void release(int stage) const {
    const int lane = threadIdx.x % 32;
    if constexpr (multicast_blocks > 1) {
      if (lane < multicast_blocks) empty(stage).arrive_in(lane);
    } else {
      if (lane == 0) empty(stage).arrive();
    }
  }
};

template <int stages>
struct PositionIn {
  int stage = 0;
  u32 parity = 0;

  __device__ void advance() {
    if (++stage == stages) {
      stage = 0;
      parity ^= 1;
    }
  }
  __device__ void skip(u32 steps) {
    steps += stage;
    stage = steps % stages;
    parity ^= steps / stages & 1;
  }
};

using RingPosition = PositionIn<Config::stages>;
