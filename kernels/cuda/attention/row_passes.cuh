// The kernels before and after attention's passes. In each, a thread has eight channels of one row.
#pragma once

#include "cuda/attention/gradients.cuh"

constexpr int element_bytes = BYTES_OF(Config::type);

/// A thread's place in a tensor whose rows have `runs` runs of eight channels.
struct Run {
  s64 row;  ///< Counts batch, head and position, as a dense copy does.
  int channel;

  __device__ Run(int runs) {
    const u64 index = (u64)blockIdx.x * row_pass_threads + threadIdx.x;
    row = index / runs;
    channel = index % runs * 8;
  }

  /// In elements. The rows are counted in 31 bits.
  __device__ s64 offset_in(const AttentionRows& tensor) const {
    int position = row;
    int head = divide(&position, tensor.positions);
    const int batch = divide(&head, tensor.heads);
    const HeadStrides& strides = tensor.strides;
    return batch * strides.batch + head * strides.head + position * strides.position +
           channel * strides.channel;
  }

  /// With zeros beyond the row's end.
  __device__ void read(float (&values)[8], const u8* base, const AttentionRows& tensor) const {
    const u8* const from = base + element_bytes * offset_in(tensor);
    if (tensor.is_aligned) {
      uint4 chunks[element_bytes / 2] = {};
#pragma unroll
      for (int i = 0; i < element_bytes / 2; ++i) {
        if (channel < tensor.depth) chunks[i] = ((const uint4*)from)[i];
      }
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const uint4 chunk = chunks[i * element_bytes / 16];
        const u32 words[4] = {chunk.x, chunk.y, chunk.z, chunk.w};
        values[i] =
            decode(Config::type, element_bytes == 4 ? words[i % 4] : words[i / 2] >> i % 2 * 16 & 0xffff);
      }
    } else {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        values[i] = channel + i < tensor.depth
                        ? decode(Config::type, load_bits_at(from, Config::type, i * tensor.strides.channel))
                        : 0;
      }
    }
  }
};

FUNCTION void start_row_pass() {
  wait_for_previous_kernel();
  let_next_kernel_start();
}

/// Makes a dense copy of 16-bit elements, whose rows have the pieces of f32 one after the other.
template <int piece_pitch>
FUNCTION void pack_rows(const u8* from, const AttentionRows& tensor, u8* to) {
  const Run run(piece_pitch / 8);
  start_row_pass();
  if (run.row >= tensor.rows) return;
  float values[8];
  run.read(values, from, tensor);
  u32 words[Config::pieces][4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    u32 pieces[Config::pieces];
    narrow_pair(pieces, values[2 * i], values[2 * i + 1]);
#pragma unroll
    for (int piece = 0; piece < Config::pieces; ++piece) words[piece][i] = pieces[piece];
  }
#pragma unroll
  for (int piece = 0; piece < Config::pieces; ++piece)
    store_global<16>(to + 2 * ((run.row * Config::pieces + piece) * piece_pitch + run.channel), words[piece]);
}

#define ROW_KERNEL extern "C" __global__ void __launch_bounds__(row_pass_threads, 1)

ROW_KERNEL attention_pack_keys(const u8* from, AttentionRows tensor, u8* to) {
  pack_rows<Config::key_piece_pitch>(from, tensor, to);
}
ROW_KERNEL attention_pack_values(const u8* from, AttentionRows tensor, u8* to) {
  pack_rows<Config::value_piece_pitch>(from, tensor, to);
}

ROW_KERNEL attention_statistics(const u8* o, AttentionRows o_rows, const u8* d_o, AttentionRows d_o_rows,
                                const float* lse, float* statistics) {
  Run run(Config::statistics_lanes);
  const bool is_writer = run.channel == 0 && run.row < o_rows.rows;
  run.row = min(run.row, o_rows.rows - 1);
  start_row_pass();
  const float own_lse = lse[run.row];
  float delta = 0;
#pragma unroll
  for (int first = 0; first < Config::value_depth; first += 8 * Config::statistics_lanes) {
    float results[8], given[8];
    run.read(results, o, o_rows);
    run.read(given, d_o, d_o_rows);
#pragma unroll
    for (int i = 0; i < 8; ++i) delta = fmaf(results[i], given[i], delta);
    run.channel += 8 * Config::statistics_lanes;
  }
#pragma unroll
  for (int bit = 1; bit < Config::statistics_lanes; bit *= 2) delta += from_lane_xor(delta, bit);
  if (!is_writer) return;
  int query = run.row;
  const int queries = o_rows.positions.value, head = divide(&query, o_rows.positions);
  write_statistics(statistics, head, queries, query, own_lse, delta);
}

/// Adds up a dense f32 copy's parts in order, and writes the result in any layout. Forward, each part has
/// been normalised by itself, and counts by its own log-sum-exp.
template <int depth>
FUNCTION void join_parts(const float* sums, const float* lses, int parts, u8* to, const AttentionRows& tensor,
                         float* lse) {
  constexpr int runs = (depth + 7) / 8;
  const Run run(runs);
  start_row_pass();
  if (run.row >= tensor.rows) return;
  float values[8] = {}, largest = -0x1.fffffep127f, total = 0;
#pragma unroll 8
  for (int part = 0; part < parts; ++part) {
    const s64 row = part * tensor.rows + run.row;
    const float4* const from = (const float4*)(sums + 8 * runs * row + run.channel);
    const float4 low = from[0], high = from[1];
    const float own[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    float kept = 1, weight = 1;
    if constexpr (!Config::is_backward) {
      const float own_lse = lses[row], before = largest;
      largest = fmaxf(largest, own_lse);
      kept = fast_exp2((before - largest) * log2_e);
      weight = fast_exp2((own_lse - largest) * log2_e);
      total = fmaf(total, kept, weight);
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) values[i] = fmaf(values[i], kept, weight * own[i]);
  }
  const float factor = Config::is_backward ? 1 : total == 0 ? 0 : fast_reciprocal(total);
  if (lse != nullptr && run.channel == 0 && !Config::is_backward)
    lse[run.row] = fmaf(fast_log2(total), 1 / log2_e, largest);
  const s64 offset = run.offset_in(tensor);
  if (tensor.is_aligned && element_bytes == 2) {
    u32 words[4];
#pragma unroll
    for (int i = 0; i < 4; ++i)
      words[i] = pack_pair<Config::tile_type>(values[2 * i] * factor, values[2 * i + 1] * factor);
    return store_global<16>(to + 2 * offset, words);
  }
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    if (run.channel + i < depth)
      store_bits_at(to, Config::type, offset + i * tensor.strides.channel,
                    encode(Config::type, values[i] * factor));
  }
}

ROW_KERNEL attention_join_keys(const float* sums, const float* lses, int parts, u8* to, AttentionRows tensor,
                               float* lse) {
  join_parts<Config::key_depth>(sums, lses, parts, to, tensor, lse);
}
ROW_KERNEL attention_join_values(const float* sums, const float* lses, int parts, u8* to,
                                 AttentionRows tensor, float* lse) {
  join_parts<Config::value_depth>(sums, lses, parts, to, tensor, lse);
}
