// Attention and its gradients with mma.sync, from sm_80 on; items.cuh describes the passes.
//
// Each warp owns 16 rows. All threads fill a ring of stages with cp.async, and meet once for each tile.
#include "cuda/async_copy.cuh"
#include "cuda/attention/mask_summary.cuh"
#include "cuda/attention/softmax.cuh"
#include "cuda/attention/tiles.cuh"

/// A tile as `read_fragment` takes it where the sum is over the positions.
template <typename Tile>
struct ByPosition : Tile {
  static constexpr bool k_major = false;
};

/// A tensor of 16-bit elements whose rows are aligned.
struct Source {
  const u8* base;
  const AttentionRows& rows;
};

/// `locate` turns a row of the tile into its head and position. Positions outside `existing` read as zeros.
template <typename Pass, typename Tile, typename Locate>
FUNCTION void copy_tile(u32 to, Source from, int batch, int first_channel, Range existing, Locate locate) {
  constexpr int chunks = 2 * Tile::slices;
#pragma unroll 2
  for (int i = threadIdx.x; i < Tile::rows * chunks; i += Pass::threads) {
    int head, position;
    locate(i / chunks, head, position);
    const HeadStrides& strides = from.rows.strides;
    const int channel = first_channel + i % chunks * 8;
    const u8* const row =
        from.base + 2 * (batch * strides.batch + head * strides.head + position * strides.position);
#pragma unroll
    for (int piece = 0; piece < Config::pieces; ++piece) {
      const int own = piece * Tile::piece_pitch + channel;
      const bool is_absent = position < existing.first || position >= existing.end || own >= from.rows.depth;
      copy_or_zero<16>(is_absent, to + piece * Tile::piece_bytes + Tile::at(i / chunks, i % chunks * 16),
                       is_absent ? from.base : row + 2 * own);
    }
  }
}

/// Adds a product of a fragment with 16 columns, or with 8 if that is all that `sums` has left.
template <int count>
FUNCTION void multiply_fragments(float (&sums)[count], int first, const u32 (&a)[4], const u32 (&b)[4]) {
#pragma unroll
  for (int half = 0; half < 2 && first + 4 * half < count; ++half) {
    float* const own = sums + first + 4 * half;
    float four[4] = {own[0], own[1], own[2], own[3]};
    Config::multiply(four, a, b[half], b[half + 2]);
#pragma unroll
    for (int i = 0; i < 4; ++i) own[i] = four[i];
  }
}

template <typename Pass, int side>
FUNCTION void multiply_scores(float (&scores)[Pass::columns / 2], u32 resident, u32 streamed) {
  using Resident = ResidentTile<Pass, side>;
  using Streamed = StreamedTile<Pass, side>;
  for_slices<has_scores<Pass>(side) ? Resident::slices : 0>([&](int a_piece, int b_piece, int slice, bool) {
    u32 a[4], b[4];
    read_fragment<Resident>(a, resident + a_piece * Resident::piece_bytes, threadIdx.x / 32 * 16, slice);
#pragma unroll
    for (int column = 0; column < Pass::columns; column += 16) {
      read_fragment<Streamed, true>(b, streamed + b_piece * Streamed::piece_bytes, column, slice);
      multiply_fragments(scores, column / 2, a, b);
    }
  });
}

/// The tensor cores truncate their sums, so each tile of f32 starts from zero, and is then added with
/// rounding.
template <typename Pass, int side, int count>
FUNCTION void multiply_sums(float (&sums)[count], const Weights<Pass>& weights, u32 streamed) {
  using Streamed = ByPosition<StreamedTile<Pass, side>>;
#pragma unroll
  for (int first = 0; first < (has_sums<Pass>(side) ? count : 0); first += 8) {
    float own[8] = {};
    for_slices<Pass::columns / 16>([&](int a_piece, int b_piece, int slice, bool) {
      u32 b[4];
      read_fragment<Streamed, true>(b, streamed + b_piece * Streamed::piece_bytes, 2 * first, slice);
      if constexpr (Config::pieces == 1) {
        multiply_fragments(sums, first, weights.fragments[a_piece][slice], b);
      } else {
        multiply_fragments(own, 0, weights.fragments[a_piece][slice], b);
      }
    });
#pragma unroll
    for (int i = 0; Config::pieces > 1 && i < 8 && first + i < count; ++i) sums[first + i] += own[i];
  }
}

template <typename Pass>
struct Loader {
  PassTiles<Pass> shared;
  const AttentionPass& work;
  const Item& item;
  const Source (&streamed)[2];
  const float* statistics;
  int index = 0, tile = 0, stage = 0;  ///< Of the next load.

  template <int side>
  __device__ void load_resident(Source from) const {
    if constexpr (has_scores<Pass>(side)) {
      copy_tile<Pass, ResidentTile<Pass, side>>(shared.resident(0, side), from, item.batch, 0,
                                                {0, min(work.rows, item.position + work.block_positions)},
                                                [&](int row, int& head, int& position) {
                                                  position = item.position + divide(&row, work.packed);
                                                  head = item.head + row;
                                                });
    }
  }

  /// Starts a group of copies, which is empty after the last tile.
  __device__ void load_next() {
    if (index < streamed_heads<Pass>(work)) {
      const int own_head = streamed_head<Pass>(work, item, index),
                column = item.column + tile * Pass::columns;
      const auto locate = [&](int row, int& head, int& position) {
        head = own_head, position = column + row;
      };
      const Range existing{0, work.columns};
      copy_tile<Pass, StreamedTile<Pass, 0>>(shared.streamed(stage, 0), streamed[0], item.batch, 0, existing,
                                             locate);
      copy_tile<Pass, StreamedTile<Pass, 1>>(shared.streamed(stage, 1), streamed[1], item.batch, item.channel,
                                             existing, locate);
      if (Pass::has_key_rows && threadIdx.x < Pass::columns / 2) {
        const int query = column + 2 * threadIdx.x;
        const s64 at = statistics_index((s64)item.batch * work.query_heads + own_head, work.columns, query);
        copy_or_zero<16>(query >= work.columns, shared.statistics(stage) + 16 * threadIdx.x,
                         (const u8*)(statistics + (query < work.columns ? at : 0)));
      }
      stage = (stage + 1) % Pass::stages;
      if (++tile == item.tiles) tile = 0, ++index;
    }
    commit_copies();
  }
};

template <typename Pass, typename Math>
FUNCTION void multiply_item(Math& math, const Source (&resident)[2], const Source (&streamed)[2]) {
  WarpRows<Pass>& rows = math.rows;
  const Item& item = rows.item;
  const PassTiles<Pass> shared{shared_base()};
  const Range own = tiles_of_rows<Pass>(rows.work, item, rows.first, 16);
  Loader<Pass> loader{shared, rows.work, item, streamed, rows.memory.statistics};
  loader.template load_resident<0>(resident[0]);
  loader.template load_resident<1>(resident[1]);
#pragma unroll 1
  for (int i = 1; i < Pass::stages; ++i) loader.load_next();

  int stage = 0;
#pragma unroll 1
  for (int index = 0; index < streamed_heads<Pass>(rows.work); ++index) {
#pragma unroll 1
    for (int tile = 0; tile < item.tiles; ++tile, stage = (stage + 1) % Pass::stages) {
      wait_for_copies<Pass::stages - 2>();
      __syncthreads();
      loader.load_next();
      if (tile < own.first || tile >= own.end) continue;
      typename Math::Scores scores[2] = {};
      Weights<Pass> weights[2];
      multiply_scores<Pass, 0>(scores[0], shared.resident(0, 0), shared.streamed(stage, 0));
      multiply_scores<Pass, 1>(scores[1], shared.resident(0, 1), shared.streamed(stage, 1));
      rows.finish_scores(scores[0], item.column + tile * Pass::columns,
                         streamed_head<Pass>(rows.work, item, index));
      math.weigh(weights, scores, shared.statistics(stage), tile == own.first);
      multiply_sums<Pass, 0>(math.key_sums, weights[0], shared.streamed(stage, 0));
      multiply_sums<Pass, 1>(math.value_sums, weights[1], shared.streamed(stage, 1));
    }
  }
  // The next item's copies overwrite the tiles.
  __syncthreads();
}

template <typename Pass, typename Math>
FUNCTION void run_pass(const AttentionPass& work, const Source (&resident)[2], const Source (&streamed)[2],
                       const RowMemory& memory) {
  wait_for_previous_kernel();
  let_next_kernel_start();
  for_items<Pass>(work, memory.limits, [&](const Item& item) {
    WarpRows<Pass> rows(work, memory, item, threadIdx.x / 32 * 16);
    Math math(rows);
    if (item.tiles > 0) multiply_item<Pass>(math, resident, streamed);
    if (rows.exists) math.write();
  });
}

#define SOURCE(name) const u8 *name, const __grid_constant__ AttentionRows name##_rows
#define PASS_KERNEL(name, Pass, Math)                                                                       \
  extern "C" __global__ void __launch_bounds__(Pass::threads, Pass::resident_blocks)                        \
      name(const __grid_constant__ AttentionPass work, SOURCE(resident_keys), SOURCE(resident_values),      \
           SOURCE(streamed_keys), SOURCE(streamed_values), u8* key_sums, u8* value_sums, float* statistics, \
           const float* lse, const u8* bias, const int* lengths, const MaskSummary* summaries) {            \
    run_pass<Pass, Math<Pass>>(                                                                             \
        work, {{resident_keys, resident_keys_rows}, {resident_values, resident_values_rows}},               \
        {{streamed_keys, streamed_keys_rows}, {streamed_values, streamed_values_rows}},                     \
        {{key_sums, value_sums}, statistics, lse, bias, {lengths, summaries}});                             \
  }
