// Attention and its gradients on Hopper's tensor cores; items.cuh describes the passes.
//
// One producer thread keeps the rings full, running ahead across items. Each consumer warpgroup owns 64 rows,
// and alternates between the tensor cores and the arithmetic on the scores. It starts one tile's sums and the
// next tile's scores together, and waits for both. The other consumers use the tensor cores while it does its
// arithmetic, so no warp overlaps the two by itself, and none needs a second set of scores.
#include "cuda/attention/flash_memory.cuh"
#include "cuda/attention/mask_summary.cuh"
#include "cuda/attention/softmax.cuh"

/// With `Pass::takes_turns`, consumers start their products in a fixed order, so that they never fall into
/// step.
template <typename Pass>
struct Turns {
  static constexpr int consumers = Pass::rows / 64;
  int consumer;

  __device__ void take() const {
    if constexpr (Pass::takes_turns) asm volatile("bar.sync %0, 256;" ::"r"(1 + consumer) : "memory");
  }
  __device__ void pass() const {
    if constexpr (Pass::takes_turns)
      asm volatile("bar.arrive %0, 256;" ::"r"(consumer + 1 == consumers ? 1 : 2 + consumer) : "memory");
  }
};

template <typename Tile>
FUNCTION u64 descriptor(u32 address_in_16_bytes, int bytes_between_strips) {
  const u64 layout = matrix_layout<Tile::pitch>(bytes_between_strips);
  return layout >> 32 << 32 | (address_in_16_bytes + (u32)layout);
}

/// 16 channels of every row of a tile.
template <typename Tile>
FUNCTION u64 channels_of(u32 tile, int piece, int slice) {
  const int byte = slice * slice_bytes;
  const int offset = piece * Tile::piece_bytes + byte / Tile::pitch * Tile::strip_bytes + byte % Tile::pitch;
  return descriptor<Tile>(tile / 16 + offset / 16, 16);
}

/// Every channel of 16 rows of a tile.
template <typename Tile>
FUNCTION u64 positions_of(u32 tile, int piece, int slice) {
  return descriptor<Tile>(tile / 16 + (piece * Tile::piece_bytes + 16 * slice * Tile::pitch) / 16,
                          Tile::strip_bytes);
}

/// A warp of a consumer, on one item.
template <typename Pass, typename Math>
struct Consumer {
  using Memory = FlashMemory<Pass>;
  using Position = PositionIn<Pass::stages>;
  static constexpr int most_slices = ResidentTile<Pass, 0>::slices > ResidentTile<Pass, 1>::slices
                                         ? ResidentTile<Pass, 0>::slices
                                         : ResidentTile<Pass, 1>::slices;

  Memory shared;
  Turns<Pass> turns;
  Position& ring;
  int resident_stage;
  Math& math;
  u32 residents[2][most_slices][4];  ///< With `Pass::rows_in_registers`.

  template <int side>
  __device__ void read_resident(int warp) {
    using Tile = ResidentTile<Pass, side>;
#pragma unroll
    for (int slice = 0; slice < (has_scores<Pass>(side) ? Tile::slices : 0); ++slice)
      read_fragment<Tile>(residents[side][slice], shared.resident(resident_stage, side), 16 * warp, slice);
  }

  /// `uses` says which sides.
  template <typename Uses>
  __device__ void wait_for(Position at, Uses uses) const {
    if (uses(0)) shared.full(at.stage, 0).wait(at.parity);
    if (uses(1)) shared.full(at.stage, 1).wait(at.parity);
  }
  template <typename Uses>
  __device__ void release(Position at, Uses uses) const {
    if (uses(0)) Memory::release(shared.full(at.stage, 0));
    if (uses(1)) Memory::release(shared.full(at.stage, 1));
  }

  template <int side>
  __device__ void start_scores(typename Math::Scores (&scores)[2], Position at) const {
    using Resident = ResidentTile<Pass, side>;
    if constexpr (has_scores<Pass>(side)) forget(scores[side]);
    // A zero that changes with the stage. Otherwise ptxas keeps every descriptor in a register throughout.
    u32 zero = at.stage;
    pin(zero);
    const u32 own =
        shared.resident(resident_stage, side) + 64 * turns.consumer * Resident::pitch + zero / 64 * 64;
    for_slices<has_scores<Pass>(side) ? Resident::slices : 0>([&](int a_piece, int b_piece, int slice,
                                                                  bool accumulates) {
      const u64 b = channels_of<StreamedTile<Pass, side>>(shared.streamed(at.stage, side), b_piece, slice);
      if constexpr (Pass::rows_in_registers) {
        Pass::multiply_scores(scores[side], residents[side][slice], b, accumulates);
      } else {
        Pass::multiply_scores(scores[side], channels_of<Resident>(own, a_piece, slice), b, accumulates);
      }
    });
  }

  template <int side, typename Sums>
  __device__ void start_sum(Sums& sums, const Weights<Pass>& weights, Position at) const {
    const u32 tile = shared.streamed(at.stage, side);
    for_slices<Pass::columns / 16>([&](int a_piece, int b_piece, int slice, bool accumulates) {
      SideOf<Pass, side>::Side::multiply(sums, weights.fragments[a_piece][slice],
                                         positions_of<StreamedTile<Pass, side>>(tile, b_piece, slice),
                                         accumulates || Config::pieces == 1);
    });
  }

  /// The tensor cores truncate their sums, so each tile of f32 starts from zero, and is then added with
  /// rounding.
  template <int side = 0>
  __device__ void start_sums(Weights<Pass> (&weights)[2], Position at) {
    if constexpr (has_sums<Pass>(side) && Config::pieces == 1) {
      start_sum<side>(math.template sums<side>(), weights[side], at);
    } else if constexpr (has_sums<Pass>(side)) {
      constexpr int count = SideOf<Pass, side>::Side::channels / 2;
      float own[count];
      forget(own);
      wgmma_fence();
      start_sum<side>(own, weights[side], at);
      wgmma_commit();
      wgmma_wait<0>();
      pin(own);
#pragma unroll
      for (int i = 0; i < count; ++i) math.template sums<side>()[i] += own[i];
      wgmma_fence();
    }
    if constexpr (side == 0) start_sums<1>(weights, at);
  }

  __device__ void pin_sums(Weights<Pass> (&weights)[2]) {
    if constexpr (Pass::sums_keys) pin(math.key_sums), pin(weights[0].fragments);
    if constexpr (Pass::sums_values) pin(math.value_sums), pin(weights[1].fragments);
  }
  __device__ void pin_scores(typename Math::Scores (&scores)[2]) {
    pin(scores[0]);
    if constexpr (has_scores<Pass>(1)) pin(scores[1]);
  }

  /// Multiplies the ring's next `count` tiles, which start at `column`. `after_scores` is called once the
  /// resident rows are no longer needed.
  template <typename AfterScores>
  __device__ void multiply(int count, int column, int head, AfterScores after_scores) {
    const auto scored = [](int side) { return has_scores<Pass>(side); };
    const auto summed = [](int side) { return has_sums<Pass>(side); };
    const auto only_scored = [](int side) { return !has_sums<Pass>(side); };
    // The gradient of V needs its tile's statistics before the tile itself.
    const auto weighed = [](int side) { return Pass::has_key_rows && !has_scores<Pass>(side); };
    const auto only_summed = [](int side) { return !Pass::has_key_rows && !has_scores<Pass>(side); };

    typename Math::Scores scores[2];
    Weights<Pass> weights[2];
    wait_for(ring, scored);
    turns.take();
    wgmma_fence();
    start_scores<0>(scores, ring);
    start_scores<1>(scores, ring);
    wgmma_commit();
    turns.pass();
    wgmma_wait<0>();
    pin_scores(scores);
#pragma unroll 1
    for (int tile = 0;; column += Pass::columns) {
      release(ring, only_scored);
      if (tile + 1 == count) after_scores();
      wait_for(ring, weighed);
      // Weights that may be undefined keep their registers throughout.
      if (Pass::is_lean || Config::pieces > 1 || math.rows.exists) {
        math.rows.finish_scores(scores[0], column, head);
        math.weigh(weights, scores, shared.statistics(ring.stage), tile == 0);
      } else {
        forget(weights[0].fragments);
        forget(weights[1].fragments);
      }
      wait_for(ring, only_summed);
      if (++tile == count) break;

      const Position previous = ring;
      ring.advance();
      wait_for(ring, scored);
      turns.take();
      pin_sums(weights);
      wgmma_fence();
      start_sums(weights, previous);
      if constexpr (Pass::is_lean) wgmma_commit();
      start_scores<0>(scores, ring);
      if constexpr (Pass::is_lean) {
        // The second scores take the weights' registers, while the first keep the tensor cores busy.
        wgmma_commit();
        wgmma_wait<1>();
        pin_sums(weights);
        release(previous, summed);
        wgmma_fence();
      }
      start_scores<1>(scores, ring);
      wgmma_commit();
      turns.pass();
      wgmma_wait<0>();
      pin_scores(scores);
      if constexpr (!Pass::is_lean) {
        pin_sums(weights);
        release(previous, summed);
      }
    }
    turns.take();
    pin_sums(weights);
    wgmma_fence();
    start_sums(weights, ring);
    wgmma_commit();
    turns.pass();
    wgmma_wait<0>();
    pin_sums(weights);
    release(ring, summed);
    ring.advance();
  }

  /// Lets tiles go by that only other consumers need. Each takes the place of a turn.
  __device__ void pass_over(int count, bool is_before) {
    const auto both = [](int) { return true; };
#pragma unroll 1
    for (; count > 0; --count, ring.advance()) {
      if (is_before) turns.take(), turns.pass();
      wait_for(ring, both);
      release(ring, both);
      if (!is_before) turns.take(), turns.pass();
    }
  }
};

template <typename Pass, typename Math>
FUNCTION void consume(FlashMemory<Pass> shared, const AttentionPass& work, const RowMemory& memory,
                      int warp) {
  const Turns<Pass> turns{warp / 4};
  if (turns.consumer + 1 == turns.consumers) turns.pass();
  PositionIn<Pass::stages> ring;
  PositionIn<Pass::resident_stages> residents;
  for_items<Pass>(work, memory.limits, [&](const Item& item) {
    WarpRows<Pass> rows(work, memory, item, 16 * warp);
    Math math(rows);
    if (item.tiles > 0) {
      Consumer<Pass, Math> consumer{shared, turns, ring, residents.stage, math};
      const Range own = tiles_of_rows<Pass>(work, item, 64 * turns.consumer, 64);
      const Barrier full = shared.resident_full(residents.stage);
      full.wait(residents.parity);
      residents.advance();
      if constexpr (Pass::finds_deltas)
        math.find_deltas(shared.resident_o(consumer.resident_stage),
                         shared.resident(consumer.resident_stage, 1));
      if constexpr (Pass::rows_in_registers) {
        consumer.template read_resident<0>(warp);
        consumer.template read_resident<1>(warp);
        __syncwarp();
      }
      if (Pass::rows_in_registers || own.end == 0) shared.release(full);
#pragma unroll 1
      for (int index = 0; index < streamed_heads<Pass>(work); ++index) {
        consumer.pass_over(own.first, true);
        if (own.end > 0) {
          consumer.multiply(own.end - own.first, item.column + own.first * Pass::columns,
                            streamed_head<Pass>(work, item, index), [&] {
                              if (!Pass::rows_in_registers && index + 1 == streamed_heads<Pass>(work))
                                shared.release(full);
                            });
        } else {
          turns.take(), turns.pass();
        }
        consumer.pass_over(item.tiles - own.end, false);
      }
    }
    if (rows.exists) math.write();
  });
}

template <typename Pass, typename Math>
FUNCTION void run_pass(const AttentionPass& work, const PassMaps& maps, const RowMemory& memory) {
  const FlashMemory<Pass> shared{{shared_base()}};
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  if (warp == shared.warps && elect_one()) {
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      if (has_scores<Pass>(side)) prefetch(*maps.resident[side]);
      prefetch(*maps.streamed[side]);
    }
    if (Pass::has_key_rows || Pass::finds_deltas) prefetch(*maps.statistics);
  }
  shared.initialise_barriers(warp);
  __syncthreads();
  if (!work.is_independent) wait_for_previous_kernel();
  let_next_kernel_start();

  if (warp >= shared.warps) {
    if constexpr (Pass::producer_registers > 0) shrink_registers<Pass::producer_registers>();
    if (warp == shared.warps && elect_one()) {
      Producer<Pass> producer{shared, work, maps};
      for_items<Pass>(work, memory.limits, [&](const Item& item) { producer.load(item); });
      // Whatever waits for this kernel must have waited for the previous one too.
      if (work.is_independent) wait_for_previous_kernel();
    }
  } else {
    if constexpr (Pass::producer_registers > 0) grow_registers<Pass::consumer_registers>();
    consume<Pass, Math>(shared, work, memory, warp);
  }
}

#define PASS_KERNEL(name, Pass, Math)                                                                       \
  extern "C" __global__ void __launch_bounds__(Pass::threads, Pass::resident_blocks)                        \
      name(const __grid_constant__ AttentionPass work, const __grid_constant__ TileMap resident_keys,       \
           const __grid_constant__ TileMap resident_values, const __grid_constant__ TileMap streamed_keys,  \
           const __grid_constant__ TileMap streamed_values, const __grid_constant__ TileMap statistics_map, \
           u8* key_sums, u8* value_sums, float* statistics, const float* lse, const u8* bias,               \
           const int* lengths, const MaskSummary* summaries) {                                              \
    run_pass<Pass, Math<Pass>>(                                                                             \
        work, {{&resident_keys, &resident_values}, {&streamed_keys, &streamed_values}, &statistics_map},    \
        {{key_sums, value_sums}, statistics, lse, bias, {lengths, summaries}});                             \
  }
