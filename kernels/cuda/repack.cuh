// A pre-pass that copies one or two operands into the workspace, with aligned rows and perhaps transposed.
// What it leaves between the rows is arbitrary, and is never read.
#pragma once

#include "cuda/ptx.cuh"
#include "params/product.h"

constexpr int repack_threads = 256;
constexpr int repack_chunks = 4;  ///< Of 16 bytes, for each thread.

/// The 16 bytes at any address, from the two aligned chunks around them. The loads are started apart from the
/// use of their values, so that a thread waits once for all its chunks.
class UnalignedChunk {
 public:
  /// Reads nothing outside the operand's `span`, and nothing at all unless the chunk is `wanted`.
  __device__ void start(const u8* from, s64 offset, s64 span, bool wanted) {
    shift_ = (u64)(from + offset) % 16;
    const s64 first = offset - shift_;
    const bool inside = first >= 0 && first + 32 <= span;
    at_an_end_ = wanted && !inside;
    asm volatile(
        "{ .reg .pred go; setp.ne.u32 go, %9, 0; @go ld.global.v4.b32 {%0, %1, %2, %3}, [%8];"
        " @go ld.global.v4.b32 {%4, %5, %6, %7}, [%8 + 16]; }"
        : "+r"(words_[0]), "+r"(words_[1]), "+r"(words_[2]), "+r"(words_[3]), "+r"(words_[4]),
          "+r"(words_[5]), "+r"(words_[6]), "+r"(words_[7])
        : "l"(from + first), "r"((u32)(wanted && inside))
        : "memory");
  }

  __device__ uint4 finish(const u8* from, s64 offset, s64 span) {
#pragma unroll
    for (int i = 0; i < 6; ++i) words_[i] = shift_ & 8 ? words_[i + 2] : words_[i];
#pragma unroll
    for (int i = 0; i < 5; ++i) words_[i] = shift_ & 4 ? words_[i + 1] : words_[i];
#pragma unroll
    for (int i = 0; i < 4; ++i) words_[i] = __funnelshift_r(words_[i], words_[i + 1], 8 * shift_);
    if (at_an_end_) {
#pragma unroll
      for (int i = 0; i < 16; ++i)
        words_[i / 4] |= (u32)from[offset + i < span ? offset + i : offset] << i % 4 * 8;
    }
    return {words_[0], words_[1], words_[2], words_[3]};
  }

 private:
  u32 words_[8] = {};
  int shift_;
  bool at_an_end_;
};

template <int element_bytes>
FUNCTION void repack_tile(const u8* from, u8* to, const RepackJob& job, u32 tile) {
  // A transposed tile is 16 KiB.
  constexpr int tile_rows = element_bytes == 1 ? 128 : 64;
  constexpr int tile_columns = element_bytes == 4 ? 64 : 128;
  constexpr int per_chunk = 16 / element_bytes;
  const bool transposes = Config::repack_transposes && job.transposes;
  const int lanes_log2 = job.lanes_log2;
  const int rows_apart = repack_threads >> lanes_log2;
  const int own_row = threadIdx.x >> lanes_log2;
  const int own_chunk = threadIdx.x & ((1 << lanes_log2) - 1);

  const u32 batch = tile / (job.tiles_across * job.tiles_down);
  const int first_row = tile / job.tiles_across % job.tiles_down * rows_apart * repack_chunks;
  const s64 first_byte = (s64)(tile % job.tiles_across) * 16 << lanes_log2;
  const s64 byte = first_byte + 16 * own_chunk;
  to += batch * job.to_batch_stride;
  const auto inside = [&](s64 row) { return row < job.rows && byte < job.row_bytes; };
  const auto offset = [&](s64 row) { return batch * job.batch_stride + row * job.pitch + byte; };

  // The L2 is coherent, so this is safe while an earlier kernel still writes.
#pragma unroll
  for (int i = 0; i < repack_chunks; ++i) {
    const s64 row = first_row + own_row + i * rows_apart;
    if (inside(row) && own_chunk % 2 == 0) asm volatile("prefetch.global.L2 [%0];" ::"l"(from + offset(row)));
  }
  wait_for_previous_kernel();
  let_next_kernel_start();
  UnalignedChunk loads[repack_chunks];
#pragma unroll
  for (int i = 0; i < repack_chunks; ++i) {
    const s64 row = first_row + own_row + i * rows_apart;
    loads[i].start(from, offset(row), job.span, inside(row));
  }
  uint4 chunks[repack_chunks];
#pragma unroll
  for (int i = 0; i < repack_chunks; ++i)
    chunks[i] = loads[i].finish(from, offset(first_row + own_row + i * rows_apart), job.span);
  if (!transposes) {
#pragma unroll
    for (int i = 0; i < repack_chunks; ++i) {
      const s64 row = first_row + own_row + i * rows_apart;
      if (inside(row)) *(uint4*)(to + row * job.to_pitch + byte) = chunks[i];
    }
  } else if constexpr (Config::repack_transposes) {
    constexpr int pitch = tile_columns * element_bytes + 4;
    __shared__ u32 memory[tile_rows * pitch / 4];
#pragma unroll
    for (int i = 0; i < repack_chunks; ++i) {
      u32* const words = memory + (own_row + i * rows_apart) * (pitch / 4) + 4 * own_chunk;
      words[0] = chunks[i].x, words[1] = chunks[i].y, words[2] = chunks[i].z, words[3] = chunks[i].w;
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < repack_chunks; ++i) {
      // Two lanes write one sector.
      const int index = i * repack_threads + threadIdx.x;
      const int column = index / 2 % tile_columns;
      const int row = (index / 2 / tile_columns * 2 + index % 2) * per_chunk;
      u32 words[4] = {};
#pragma unroll
      for (int j = 0; j < per_chunk; ++j) {
        u32 element;
        load_shared<element_bytes>(&element,
                                   shared_address(memory) + (row + j) * pitch + column * element_bytes);
        words[j * element_bytes / 4] |= element << j * element_bytes % 4 * 8;
      }
      if (first_row + row < job.rows && first_byte + column * element_bytes < job.row_bytes) {
        *(uint4*)(to + (first_byte / element_bytes + column) * job.to_pitch +
                  (s64)(first_row + row) * element_bytes) = {words[0], words[1], words[2], words[3]};
      }
    }
  }
}

extern "C" __global__ void __launch_bounds__(repack_threads)
    repack(const u8* from, u8* to, const __grid_constant__ RepackJob job, const u8* second_from,
           u8* second_to, const __grid_constant__ RepackJob second_job) {
  const bool first = blockIdx.x < job.tiles;
  repack_tile<Config::element_bytes>(first ? from : second_from, first ? to : second_to,
                                     first ? job : second_job, blockIdx.x - (first ? 0 : job.tiles));
}
