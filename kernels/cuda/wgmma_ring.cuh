// The shared memory of one product on Hopper's tensor cores: a ring of stages, and what guards it.
//
// Nothing here or in wgmma_multiply.cuh reads the kernel's `Config`, so a kernel can have several products,
// each with its own settings from `wgmma_settings`.
#pragma once

#include "cuda/ring_position.cuh"
#include "cuda/wgmma_operand.cuh"

/// The stages, each consumer warp's staging for stores, each one's memory for an epilogue program, the
/// inboxes of a split, then the barriers.
template <typename Product>
struct Ring {
  using A = OperandTile<typename Product::A, Product::element_bytes>;
  /// Whether the inputs are f32, and are multiplied as 16-bit pieces; see wgmma_pieces.cuh.
  static constexpr bool has_pieces = Product::pieces > 1;
  using B = OperandTile<typename Product::B, has_pieces ? 2 : Product::element_bytes,
                        has_pieces ? 64 * Product::pieces : 128>;
  using Position = PositionIn<Product::stages>;

  /// Blocks that share tiles of an operand. A cluster either does that or splits K, never both.
  static constexpr int multicast_blocks = Product::cluster_m * Product::cluster_n;
  /// The consumers that work on one tile, and each one's 64-row fragments of it.
  static constexpr int partners = Product::ping_pong ? 1 : Product::consumers;
  static constexpr int fragments = Product::tile_m / 64 / partners;
  static constexpr int consumer_warps = 4 * Product::consumers;
  static constexpr int initialising_warps = 2;  ///< The first ones; see `initialise_barriers`.
  using Sums = typename Product::Sum[fragments][Product::tile_n / 2];

  /// wgmma transposes only 16-bit tiles. Any other MN-major A goes through registers, and B is never one.
  static constexpr bool a_in_registers = interleaves<A>;
  static_assert(!interleaves<B>);
  // The first consumer needs every stage of a tile while the second still holds some.
  static_assert(Product::lag < Product::stages);

  static constexpr int stage_bytes = A::bytes + B::bytes;
  static constexpr int staging_bytes = Product::store_buffers * 16 * Product::store_span;
  static constexpr int inboxes = (consumer_warps + Product::split - 1) / Product::split;
  static constexpr int inbox_bytes = (Product::split - 1) * 32 * sizeof(Sums);
  static constexpr int staging_at = Product::stages * stage_bytes;
  static constexpr int programs_at = staging_at + consumer_warps * staging_bytes;
  static constexpr int inboxes_at = programs_at + consumer_warps * Product::program_bytes;
  static constexpr int barriers_at = inboxes_at + inboxes * inbox_bytes;
  static_assert(barriers_at + 16 * (Product::stages + 3) <= Product::shared_bytes);

  u32 base;

  __device__ u32 a(int stage) const { return base + stage * stage_bytes; }
  __device__ u32 b(int stage) const { return a(stage) + A::bytes; }
  __device__ u32 staging(int warp) const { return base + staging_at + warp * staging_bytes; }
  __device__ u32 program(int warp) const { return base + programs_at + warp * Product::program_bytes; }
  __device__ u32 inbox(int index) const { return base + inboxes_at + index * inbox_bytes; }
  /// Completes when a stage's bytes have landed.
  __device__ Barrier full(int stage) const { return {base + barriers_at + 16 * stage}; }
  /// Completes when every warp that reads the stage, in every block that shares it, is done with it.
  __device__ Barrier empty(int stage) const { return {full(stage).address + 8}; }
  /// Completes when the other consumer has started its last multiplication of a tile. Without it a ping-pong
  /// consumer could look at a stage a whole lap early, and mistake the parity.
  __device__ Barrier turn(int consumer) const { return {full(Product::stages).address + 8 * consumer}; }
  /// Completes when the other blocks' sums are in an inbox.
  __device__ Barrier delivered(int index) const { return {turn(2).address + 8 * index}; }

  /// Two warps share the work, and one lane of each does it. If lanes took a barrier each, ptxas would make a
  /// loop over them with a fence in every turn, which delays the first load by about 60 ns a stage.
  __device__ void initialise_barriers(int warp) const {
    if (warp == 0 && elect_one()) {
#pragma unroll
      for (int stage = 0; stage < Product::stages; ++stage) full(stage).initialise(1);
#pragma unroll
      for (int consumer = 0; consumer < (Product::ping_pong || Product::lag > 0 ? 2 : 0); ++consumer)
        turn(consumer).initialise(4);
#pragma unroll
      for (int i = 0; i < (Product::split > 1 ? inboxes : 0); ++i) delivered(i).initialise(1);
      publish_barriers();
    }
    if (warp == 1 && elect_one()) {
#pragma unroll
      for (int stage = 0; stage < Product::stages; ++stage)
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
