// A warp's 16 rows of the scores: which columns they see, their bias, and where their results go.
//
// A lane has rows g and g + 8, where g = lane / 4. Its value i of a product is in the row i / 2 % 2 of those
// two, and in column 8 (i / 4) + 2 (lane % 4) + i % 2.
#pragma once

#include "cuda/attention/items.cuh"
#include "cuda/pieces.cuh"
#include "gpu/pairs.cuh"
#include "portable/fast_math.h"

constexpr float log2_e = 1.4426950408889634f;

FUNCTION float infinite() { return __uint_as_float(F32_INFINITY); }

/// What a pass reads and writes apart from its tiles.
struct RowMemory {
  u8* outputs[2];
  float* statistics;  ///< The log-sum-exp forward; see `statistics_index` otherwise.
  const float* lse;   ///< For the pass that finds the deltas.
  const u8* bias;
  Limits limits;
};

template <typename Value>
FUNCTION Value from_lane_xor(Value value, int bits) {
  return __shfl_xor_sync(~0u, value, bits);
}

/// Over the four lanes that share a row.
FUNCTION float sum_in_quad(float own) {
  own += from_lane_xor(own, 1);
  return own + from_lane_xor(own, 2);
}

/// Lane t of a quad has word t of four runs of 16 bytes, and ends up with the whole of run t.
FUNCTION void transpose_in_quad(u32 (&words)[4]) {
#pragma unroll
  for (int bit = 1; bit <= 2; bit *= 2) {
    const bool is_upper = (threadIdx.x & bit) != 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if ((i & bit) != 0) continue;
      const u32 received = from_lane_xor(is_upper ? words[i] : words[i | bit], bit);
      words[i] = is_upper ? received : words[i];
      words[i | bit] = is_upper ? words[i | bit] : received;
    }
  }
}

template <typename Pass>
struct WarpRows {
  static constexpr int count = Pass::columns / 2;

  const AttentionPass& work;
  const RowMemory& memory;
  const Item& item;
  int first;    ///< In the item.
  Range plain;  ///< The columns that all of these rows see.
  bool exists;
  float pending_scale = 1;  ///< The scale, if no bias has been added to the current tile.

  __device__ WarpRows(const AttentionPass& work, const RowMemory& memory, const Item& item, int first)
      : work(work), memory(memory), item(item), first(first) {
    int upper = first, lower = first + 15;
    const int offset = divide(&upper, work.packed);
    plain = seen_by(work, item, {item.position + divide(&lower, work.packed), item.position + offset + 1});
    exists = offset < work.block_positions && item.position + offset < work.rows;
  }

  struct Row {
    int head, position;
    bool exists;
  };
  __device__ Row row(int half) const {
    int head = first + 8 * half + threadIdx.x / 4 % 8;
    const int offset = Pass::packs_heads ? divide(&head, work.packed) : head;
    return {item.head + (Pass::packs_heads ? head : 0), item.position + offset,
            (!Pass::packs_heads || offset < work.block_positions) && item.position + offset < work.rows};
  }

  /// Leaves the tile's scores as `exponent` takes them, with minus infinity for those that are masked.
  __device__ void finish_scores(float (&scores)[count], int column, int streamed_head) {
    if constexpr (Config::has_bias) {
      const bool is_unbiased = Config::summarises_mask && column >= item.unbiased.first &&
                               min(column + Pass::columns, work.columns) <= item.unbiased.end;
      pending_scale = is_unbiased ? work.scale : 1;
      if (!is_unbiased) add_bias(scores, column, streamed_head);
    }
    if (column < plain.first || column + Pass::columns > plain.end) mask(scores, column);
  }

  /// A bias may be as low as the lowest f32, so with one the shifts are natural logarithms, and otherwise
  /// binary.
  __device__ float exponent(float score, float shift) const {
    return Config::has_bias ? fmaf(score, pending_scale, -shift) * log2_e
                            : fmaf(score, work.scale * log2_e, -shift);
  }
  __device__ float shift_for(float score) const {
    return score * (Config::has_bias ? pending_scale : work.scale * log2_e);
  }

  /// Writes the sums of a side, each row's times its factor.
  template <int side, int sum_count>
  __device__ void write(const float (&sums)[sum_count], const float (&factors)[2]) const {
    constexpr bool is_wide = Pass::writes_parts || Config::type == TYPE_f32;
    constexpr int bytes = is_wide ? 4 : 2, runs = sum_count / 4;
    const HeadStrides& strides = work.outputs[side];
    const int own_runs =
        side == 1 && Pass::value_slices > 1 ? min(runs, (Config::value_depth - item.channel + 7) / 8) : runs;
    const int lane = threadIdx.x % 4;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const Row own = row(half);
      u8* const to = memory.outputs[side] +
                     bytes * (item.part * work.part_strides[side] + item.batch * strides.batch +
                              own.head * strides.head + own.position * strides.position + item.channel);
      // The sums of a key beyond its sequence's end may be NaNs.
      const bool is_zero = Config::has_lengths && Pass::has_key_rows && own.position >= item.rows;
      const auto value = [&](int run, int i) {
        return is_zero ? 0 : sums[4 * run + 2 * half + i] * factors[half];
      };
      if constexpr (is_wide) {
#pragma unroll
        for (int run = 0; run < runs; ++run) {
          const u32 words[2] = {bits_of(value(run, 0)), bits_of(value(run, 1))};
          if (own.exists && run < own_runs) store_global<8>(to + 32 * run + 8 * lane, words);
        }
      } else {
#pragma unroll
        for (int run = 0; run < runs; run += 4) {
          u32 words[4] = {};
#pragma unroll
          for (int i = 0; i < 4 && run + i < runs; ++i)
            words[i] = pack_pair<Config::type>(value(run + i, 0), value(run + i, 1));
          if (run + 1 == runs) {
            if (own.exists && run < own_runs) store_global<4>(to + 16 * run + 4 * lane, words);
          } else {
            transpose_in_quad(words);
            if (own.exists && run + lane < own_runs) store_global<16>(to + 16 * (run + lane), words);
          }
        }
      }
    }
  }

 private:
  /// A bit for each of this lane's values in a row that lies before a column of the tile.
  static __device__ u64 values_before(int column) {
    const u32 own = max(0, min(column - 2 * (int)(threadIdx.x % 4), Pass::columns));
    return ((u64)1 << (own / 8 * 2 + min(own % 8, 2u))) - 1;
  }

  __device__ void mask(float (&scores)[count], int column) const {
    static_assert(Pass::columns < 256);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int position = row(half).position;
      const Range seen = seen_by(work, item, {position, position + 1});
      const u64 visible = values_before(seen.end - column) & ~values_before(seen.first - column);
      u32 words[2] = {(u32)visible, (u32)(visible >> 32)};
      // Bits of a register become predicates seven at a time, unless the compiler sees where they came from.
      asm("" : "+r"(words[0]), "+r"(words[1]));
#pragma unroll
      for (int i = 0; i < count / 2; ++i) {
        if ((words[i / 32] >> i % 32 & 1) == 0) scores[i / 2 * 4 + 2 * half + i % 2] = -infinite();
      }
    }
  }

  __device__ void add_bias(float (&scores)[count], int column, int streamed_head) const {
    constexpr int bytes = BYTES_OF(Config::type);
    const s64 column_stride = Pass::has_key_rows ? work.bias.channel : 1;
    const u8* starts[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const Row own = row(half);
      const int head = Pass::has_key_rows ? streamed_head : own.head;
      starts[half] = memory.bias + bytes * (item.batch * work.bias.batch + head * work.bias.head +
                                            min(own.position, work.rows - 1) * work.bias.position);
    }
    const int first = column + threadIdx.x % 4 * 2;
    const auto add = [&](int i, int bits) {
      scores[i] = fmaf(scores[i], work.scale, decode(Config::type, bits));
    };
    const bool is_inside = column >= 0 && column + Pass::columns <= work.columns;
    const bool is_paired = ((u32)(u64)starts[0] | (u32)(u64)starts[1] | 2 * column) % 4 == 0;
    if (bytes == 2 && !Pass::has_key_rows && is_inside && !__any_sync(~0u, !is_paired)) {
#pragma unroll
      for (int i = 0; i < count; i += 2) {
        const u32 pair = ((const u32*)(starts[i / 2 % 2] + 2 * first))[i / 4 * 4];
        add(i, pair & 0xffff);
        add(i + 1, pair >> 16);
      }
    } else {
      // Places outside the bias read its edge, and are masked or never written.
#pragma unroll
      for (int i = 0; i < count; ++i) {
        const u32 own = min((u32)(first + i / 4 * 8 + i % 2), (u32)work.columns - 1);
        add(i, load_bits_at(starts[i / 2 % 2], Config::type, own * column_stride));
      }
    }
  }
};

/// Two values as the tensor cores take them.
template <int count>
FUNCTION void narrow_pair(u32 (&pieces)[count], float first, float second) {
  if constexpr (count == 1) {
    pieces[0] = pack_pair<Config::tile_type>(first, second);
  } else {
    split_pair(pieces, first, second);
  }
}

/// The first operand of a product that sums over a tile's columns, as fragments of 16 columns.
template <typename Pass>
struct Weights {
  u32 fragments[Config::pieces][Pass::columns / 16][4];

  /// Takes a lane's values `i` and `i + 1`.
  __device__ void set(int i, float first, float second) {
    u32 pieces[Config::pieces];
    narrow_pair(pieces, first, second);
#pragma unroll
    for (int piece = 0; piece < Config::pieces; ++piece) fragments[piece][i / 8][i / 2 % 4] = pieces[piece];
  }
};

/// What a lane holds of an item's products. A side that the pass does not use takes no registers.
template <typename Pass>
struct Products {
  using Scores = float[Pass::columns / 2];

  float key_sums[Pass::Keys::channels / 2] = {};
  float value_sums[Pass::Values::channels / 2] = {};

  template <int side>
  __device__ auto& sums() {
    if constexpr (side == 0) {
      return key_sums;
    } else {
      return value_sums;
    }
  }
};
