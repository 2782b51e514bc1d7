// The forward pass's arithmetic between its two products: an online softmax that seldom needs a maximum.
//
// Any shift gives the same result as long as no weight overflows and the largest does not underflow. So a row
// takes its shift from scores of its first tile, and keeps it until the sum of a tile's weights, which it
// needs anyway, is too large. Only then does it find the maximum, rescale, and compute that tile's weights
// again. That leaves three and a half instructions for each score, where the usual way takes more than five.
#pragma once

#include "cuda/attention/rows.cuh"

template <typename Pass>
struct Softmax : Products<Pass> {
  using Scores = typename Products<Pass>::Scores;
  static constexpr int count = Pass::columns / 2;
  static constexpr float lowest = -0x1.fffffep127f;
  static constexpr float largest_sum = Config::type == TYPE_f16 ? 0x1p15f : 0x1p30f;
  /// f16 has too little range for a guess from a few scores.
  static constexpr int sampled = Config::type == TYPE_bf16 ? 8 : count;
  /// An exponent far from zero has lost bits that f32 would show.
  static constexpr bool always_rescales = Config::type == TYPE_f32;

  WarpRows<Pass>& rows;
  float shifts[2] = {lowest, lowest};
  float totals[2] = {};  ///< Of this lane's weights.

  explicit __device__ Softmax(WarpRows<Pass>& rows) : rows(rows) {}

  __device__ void weigh(Weights<Pass> (&weights)[2], Scores (&scores)[2], u32 /*statistics*/, bool is_first) {
    if (!always_rescales && is_first) {
#pragma unroll
      for (int half = 0; half < 2; ++half) shifts[half] = shift_above<sampled>(scores[0], half);
    }
    float added[2];
    if constexpr (!always_rescales) {
      exponentiate(weights[1], added, scores[0]);
      // Rows that no box fills hold anything, and must not change the rounding of the others.
      const auto overflows = [&](int half) {
        return !(added[half] <= largest_sum) && (!Pass::packs_heads || rows.row(half).exists);
      };
      if (__builtin_expect(__any_sync(~0u, overflows(0) || overflows(1)), false)) {
        rescale(scores[0]);
        exponentiate(weights[1], added, scores[0]);
      }
    } else {
      rescale(scores[0]);
      exponentiate(weights[1], added, scores[0]);
    }
    totals[0] += added[0];
    totals[1] += added[1];
  }

  __device__ void write() {
    float factors[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float total = sum_in_quad(totals[half]);
      factors[half] = total == 0 ? 0 : fast_reciprocal(total);
      const auto own = rows.row(half);
      if (rows.memory.statistics == nullptr || !own.exists || threadIdx.x % 4 != 0) continue;
      const AttentionPass& work = rows.work;
      const s64 head = ((s64)rows.item.part * work.batch + rows.item.batch) * work.query_heads + own.head;
      const float power = fast_log2(total);
      if (rows.item.channel == 0) {
        rows.memory.statistics[head * work.rows + own.position] =
            Config::has_bias ? fmaf(power, 1 / log2_e, shifts[half]) : (shifts[half] + power) * (1 / log2_e);
      }
    }
    rows.template write<1>(this->value_sums, factors);
  }

 private:
  /// From the first `values` of each lane.
  template <int values>
  __device__ float shift_above(const Scores& scores, int half) const {
    float largest[2] = {scores[2 * half], scores[2 * half + 1]};
#pragma unroll
    for (int i = 2; i < values / 2; ++i)
      largest[i % 2] = fmaxf(largest[i % 2], scores[i / 2 * 4 + 2 * half + i % 2]);
    float own = fmaxf(largest[0], largest[1]);
    own = fmaxf(own, from_lane_xor(own, 1));
    own = fmaxf(own, from_lane_xor(own, 2));
    return fmaxf(shifts[half], rows.shift_for(own));
  }

  __device__ void rescale(const Scores& scores) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float shift = shift_above<count>(scores, half);
      const float factor = fast_exp2((shifts[half] - shift) * (Config::has_bias ? log2_e : 1));
      shifts[half] = shift;
      totals[half] *= factor;
#pragma unroll
      for (int i = 0; i < Pass::Values::channels / 4; ++i)
        this->value_sums[i / 2 * 4 + 2 * half + i % 2] *= factor;
    }
  }

  __device__ void exponentiate(Weights<Pass>& weights, float (&added)[2], const Scores& scores) const {
#pragma unroll
    for (int i = 0; i < count; i += 2) {
      const int half = i / 2 % 2;
      const float first = fast_exp2(rows.exponent(scores[i], shifts[half]));
      const float second = fast_exp2(rows.exponent(scores[i + 1], shifts[half]));
      added[half] = i < 4 ? first + second : added[half] + (first + second);
      weights.set(i, first, second);
    }
  }
};
