// The backward passes' arithmetic between their products: P = exp(S - LSE) and dS = P (dP - delta), where
// delta is a query's dot product of O and its gradient. The scale is applied to the sums.
#pragma once

#include "cuda/attention/rows.cuh"

/// The pre-pass leaves four floats for each two queries of a head: their shifts, then their deltas.
FUNCTION s64 statistics_index(s64 head, int queries, int query) {
  return (head * ((queries + 1) / 2) + query / 2) * 4 + query % 2;
}

template <typename Pass>
struct Gradients : Products<Pass> {
  using Scores = typename Products<Pass>::Scores;

  WarpRows<Pass>& rows;
  float shifts[2] = {}, deltas[2] = {};  ///< Where the rows are queries.

  explicit __device__ Gradients(WarpRows<Pass>& rows) : rows(rows) {
#pragma unroll
    for (int half = 0; half < (Pass::has_key_rows ? 0 : 2); ++half) {
      const auto own = rows.row(half);
      const float* const from =
          rows.memory.statistics + statistics_index((s64)rows.item.batch * rows.work.query_heads + own.head,
                                                    rows.work.rows, min(own.position, rows.work.rows - 1));
      shifts[half] = from[0];
      deltas[half] = from[2];
    }
  }

  /// Where the columns are queries, theirs are in shared memory at `statistics`.
  __device__ void weigh(Weights<Pass> (&weights)[2], Scores (&scores)[2], u32 statistics, bool /*is_first*/) {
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
          const float shift = Pass::has_key_rows ? __uint_as_float(words[i]) : shifts[half];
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
    if constexpr (Pass::sums_keys) rows.template write<0>(this->key_sums, {rows.work.scale, rows.work.scale});
    if constexpr (Pass::sums_values) rows.template write<1>(this->value_sums, {1, 1});
  }
};
