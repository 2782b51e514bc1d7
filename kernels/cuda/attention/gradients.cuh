// The backward passes' arithmetic between their products: P = exp(S - LSE) and dS = P (dP - delta), where
// delta is a query's dot product of O and its gradient. The scale is applied to the sums.
#pragma once

#include "cuda/attention/rows.cuh"
#include "cuda/attention/tiles.cuh"
#include "cuda/fragments.cuh"

/// The statistics are four floats for each two queries of a head: their shifts, then their deltas. Either a
/// pre-pass or the pass over the queries writes them.
FUNCTION s64 statistics_index(s64 head, int queries, int query) {
  return (head * ((queries + 1) / 2) + query / 2) * 4 + query % 2;
}

/// A query that saw no key gets an infinite shift, and so weights of zero.
FUNCTION float shift_of(float lse) {
  return lse == -infinite() ? infinite() : lse * (Config::has_bias ? 1 : log2_e);
}

FUNCTION void write_statistics(float* statistics, s64 head, int queries, int query, float lse, float delta) {
  float* const to = statistics + statistics_index(head, queries, query);
  to[0] = shift_of(lse);
  to[2] = delta;
  if (query + 1 == queries && query % 2 == 0) to[1] = to[3] = 0;
}

template <typename Pass>
struct Gradients : Products<Pass> {
  using Scores = typename Products<Pass>::Scores;

  WarpRows<Pass>& rows;
  /// Where the rows are queries. A pass that finds the deltas keeps the log-sum-exps in place of the shifts,
  /// so that nothing waits for them before the first scores are there.
  float shifts[2] = {}, deltas[2] = {};

  explicit __device__ Gradients(WarpRows<Pass>& rows) : rows(rows) {
#pragma unroll
    for (int half = 0; half < (Pass::has_key_rows ? 0 : 2); ++half) {
      const auto own = rows.row(half);
      const int query = min(own.position, rows.work.rows - 1);
      if constexpr (Pass::finds_deltas) {
        shifts[half] = rows.memory.lse[head_of(own) * rows.work.rows + query];
      } else {
        const float* const from =
            rows.memory.statistics + statistics_index(head_of(own), rows.work.rows, query);
        shifts[half] = from[0];
        deltas[half] = from[2];
      }
    }
  }

  /// From the resident tiles of O and its gradient. A fragment has a lane's two rows in alternate words.
  __device__ void find_deltas(u32 o, u32 d_o) {
    using Tile = ResidentTile<Pass, 1>;
    float sums[4] = {};
#pragma unroll
    for (int slice = 0; slice < Tile::slices; ++slice) {
      u32 results[4], given[4];
      read_fragment<Tile>(results, o, rows.first, slice);
      read_fragment<Tile>(given, d_o, rows.first, slice);
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const auto element = [&](u32 pair) { return decode(Config::type, pair >> i / 4 * 16 & 0xffff); };
        sums[i % 4] = fmaf(element(results[i % 4]), element(given[i % 4]), sums[i % 4]);
      }
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) deltas[half] = sum_in_quad(sums[half] + sums[half + 2]);
  }

  /// Where the columns are queries, theirs are in shared memory at `statistics`.
  __device__ void weigh(Weights<Pass> (&weights)[2], Scores (&scores)[2], u32 statistics, bool /*is_first*/) {
    const float row_shifts[2] = {Pass::finds_deltas ? shift_of(shifts[0]) : shifts[0],
                                 Pass::finds_deltas ? shift_of(shifts[1]) : shifts[1]};
#pragma unroll
    for (int first = 0; first < Pass::columns / 2; first += 4) {
      u32 words[4] = {};
      if constexpr (Pass::has_key_rows)
        load_shared<Pass::sums_keys ? 16 : 8>(words, statistics + 16 * (first + threadIdx.x % 4));
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int at = first + 2 * half;
        float chances[2], slopes[2];
#pragma unroll
        for (int i = 0; i < 2; ++i) {
          const float shift = Pass::has_key_rows ? __uint_as_float(words[i]) : row_shifts[half];
          const float delta = Pass::has_key_rows ? __uint_as_float(words[2 + i]) : deltas[half];
          chances[i] = fast_exp2(rows.exponent(scores[0][at + i], shift));
          slopes[i] = chances[i] * (scores[1][at + i] - delta);
        }
        if constexpr (Pass::sums_keys) weights[0].set(at, slopes[0], slopes[1]);
        if constexpr (Pass::sums_values) weights[1].set(at, chances[0], chances[1]);
      }
    }
  }

  __device__ void write() {
#pragma unroll
    for (int half = 0; half < (Pass::finds_deltas ? 2 : 0); ++half) {
      // The first part has tiles if any has.
      if (const auto own = rows.row(half); own.exists && rows.item.part == 0 && threadIdx.x % 4 == 0)
        write_statistics(rows.memory.statistics, head_of(own), rows.work.rows, own.position, shifts[half],
                         deltas[half]);
    }
    if constexpr (Pass::sums_keys) rows.template write<0>(this->key_sums, {rows.work.scale, rows.work.scale});
    if constexpr (Pass::sums_values) rows.template write<1>(this->value_sums, {1, 1});
  }

 private:
  /// Counts the batch too.
  __device__ s64 head_of(typename WarpRows<Pass>::Row row) const {
    return (s64)rows.item.batch * rows.work.query_heads + row.head;
  }
};
