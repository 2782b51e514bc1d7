// The pre-pass of a product of 16-bit pieces. It copies the second operand as wgmma reads it: for each line
// and each step along K, one piece after another.
#pragma once

#include "cuda/pieces.cuh"
#include "portable/divisor.h"

constexpr int pass_threads = 4 * pass_lines;

/// Four neighbouring threads share a line, and each takes 8 elements of every step. So a warp reads whole
/// sectors whichever way the operand lies.
struct LineReader {
  const float* from;
  const LinePass& pass;
  int batch, line, first_step;

  __device__ LineReader(const float* operand, const LinePass& given, int block) : pass(given) {
    int outer = divide(&block, pass.inner_blocks);
    batch = divide(&outer, pass.outer_blocks);
    line = (pass.k_stride == 1 ? outer : block) * pass_lines + threadIdx.x / 4;
    first_step = (pass.k_stride == 1 ? block : outer) * pass.block_steps;
    from = operand + batch * pass.batch_stride + line * pass.line_stride;
  }

  __device__ int maximum_index() const { return pass.first_maximum + batch * pass.maxima_per_batch + line; }

  /// Zeros beyond the operand.
  __device__ void read(float (&to)[pass_steps][8], int step) const {
    const int end = line < pass.lines ? pass.depth : 0;
    const int first = step * piece_depth + threadIdx.x % 4 * 8;
    if (pass.reads_vectors) {
#pragma unroll
      for (int i = 0; i < 8 * pass_steps; i += 4) {
        const int k = first + i / 8 * piece_depth + i % 8;
        const float4 four = k < end ? *(const float4*)address(k) : float4{};
        memcpy(&to[i / 8][i % 8], &four, sizeof(four));
      }
    } else {
#pragma unroll
      for (int i = 0; i < 8 * pass_steps; ++i) {
        const int k = first + i / 8 * piece_depth + i % 8;
        to[i / 8][i % 8] = k < end ? *address(k) : 0;
      }
    }
  }

 private:
  __device__ const float* address(int k) const {
    const int run = divide(&k, pass.run);
    return from + run * pass.run_stride + k * pass.k_stride;
  }
};

/// Puts the mark and `value`'s bits into one half of the pieces, if they could not hold it.
FUNCTION void keep_raw_bits(u32 (&pair)[3], int half, float value) {
  const int shift = 16 * half;
  if (is_finite(__uint_as_float(pair[0] >> shift << 16))) return;
  const u32 raw[] = {marks_raw_bits, bits_of(value) >> 16, bits_of(value) & 0xffff};
#pragma unroll
  for (int i = 0; i < 3; ++i) pair[i] = pair[i] & 0xffff0000 >> shift | raw[i] << shift;
}

/// The thread's 16 bytes of each piece of a step.
template <int pieces>
FUNCTION void store_pieces(u8* to, const float (&values)[8], float scale) {
  u32 words[pieces][4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    u32 pair[pieces];
    split_pair(pair, values[i] * scale, values[i + 4] * scale);
    if constexpr (pieces == 3) {
      keep_raw_bits(pair, 0, values[i]);
      keep_raw_bits(pair, 1, values[i + 4]);
    }
#pragma unroll
    for (int piece = 0; piece < pieces; ++piece) words[piece][i] = pair[piece];
  }
#pragma unroll
  for (int piece = 0; piece < pieces; ++piece) store_global<16>(to + piece * 2 * piece_depth, words[piece]);
}

extern "C" __global__ void __launch_bounds__(pass_threads)
    split_lines(const float* from, u8* to, const u32* maxima, const __grid_constant__ LinePass pass) {
  constexpr int step_bytes = Config::pieces * 2 * piece_depth;
  const LineReader reader(from, pass, blockIdx.x);
  const int steps = (pass.depth + piece_depth - 1) / piece_depth;
  to += (((s64)reader.batch * pass.lines + reader.line) * steps + reader.first_step) * step_bytes +
        threadIdx.x % 4 * 16;
  wait_for_previous_kernel();
  let_next_kernel_start();
  if (reader.line >= pass.lines) return;
  float values[pass_steps][8];
  reader.read(values, reader.first_step);
  const float scale =
      Config::pieces == 3 ? bf16_scale : power_of_two(f16_scale_exponent(maxima[reader.maximum_index()]));
#pragma unroll
  for (int i = 0; i < pass_steps; ++i) {
    if (reader.first_step + i < steps) store_pieces<Config::pieces>(to + i * step_bytes, values[i], scale);
  }
}
