// Two ways for a warp to multiply its part of a tile. Each reads one slice of K into one of two sets of
// registers while it multiplies the other, and at the end lays its sums out in shared memory as rows of
// `Config::sums_pitch` bytes.
#pragma once

#include "cuda/fragments.cuh"

FUNCTION int warp_first_row() {
  return threadIdx.x / 32 % Config::warps_m * (Config::tile_m / Config::warps_m);
}
FUNCTION int warp_first_column() {
  return threadIdx.x / 32 / Config::warps_m * (Config::tile_n / Config::warps_n);
}

/// Lays out the sums of mma.sync. `block(i, j)` points to the lane's four of the ith 16 rows and the jth 8
/// columns.
template <typename A, typename B, int down, int across, typename Block>
FUNCTION void stage_blocks(u32 to, Block block) {
  const int lane = threadIdx.x % 32;
  to += warp_first_row() * Config::sums_pitch + 4 * warp_first_column();
#pragma unroll
  for (int i = 0; i < 2 * down; ++i) {
    const int row = i / 2 * 16 + position_of<interleaves<A>>(lane / 4 + i % 2 * 8);
#pragma unroll
    for (int j = 0; j < across; ++j) {
      const Config::Sum* left = block(i / 2, 2 * j) + i % 2 * 2;
      const Config::Sum* right = block(i / 2, 2 * j + 1) + i % 2 * 2;
      const u32 sixteen = to + row * Config::sums_pitch + 64 * j;
      if constexpr (interleaves<B>) {
        store_shared(sixteen + lane % 4 * 16, bits_of(left[0]), bits_of(right[0]), bits_of(left[1]),
                     bits_of(right[1]));
      } else {
        store_shared(sixteen + lane % 4 * 8, bits_of(left[0]), bits_of(left[1]));
        store_shared(sixteen + lane % 4 * 8 + 32, bits_of(right[0]), bits_of(right[1]));
      }
    }
  }
}

/// mma.sync, on 16x8 blocks. `Settings` keeps it from being checked against a configuration of the other.
template <typename A, typename B, typename Settings = Config>
class TensorMath {
  using Sum = Config::Sum;
  static constexpr int down = Settings::tile_m / Settings::warps_m / 16;
  static constexpr int across = Settings::tile_n / Settings::warps_n / 16;

 public:
  static constexpr int slices = Config::depth * Config::element_bytes / slice_bytes;
  static constexpr bool flips_pairs = false;

  __device__ void read(int set, u32 a, u32 b, int slice) {
#pragma unroll
    for (int i = 0; i < down; ++i) read_fragment<A>(a_[set][i], a, warp_first_row() + 16 * i, slice);
#pragma unroll
    for (int j = 0; j < across; ++j)
      read_fragment<B, true>(b_[set][j], b, warp_first_column() + 16 * j, slice);
  }

  __device__ void multiply(int set) {
    if constexpr (Config::element_bytes == 4) {
      round_to_tf32(a_[set]);
      round_to_tf32(b_[set]);
    }
#pragma unroll
    for (int i = 0; i < down; ++i) {
#pragma unroll
      for (int j = 0; j < 2 * across; ++j) {
        const u32(&b)[4] = b_[set][j / 2];
        if constexpr (Config::promotes) {
          // The tensor cores keep about 14 bits of a sum of 8-bit floats.
          Sum part[4] = {};
          Settings::multiply(part, a_[set][i], b[j % 2], b[j % 2 + 2]);
#pragma unroll
          for (int e = 0; e < 4; ++e) sums_[i][j][e] += part[e];
        } else {
          Settings::multiply(sums_[i][j], a_[set][i], b[j % 2], b[j % 2 + 2]);
        }
      }
    }
  }

  __device__ void stage(u32 to) const {
    stage_blocks<A, B, down, across>(to, [&](int i, int j) { return sums_[i][j]; });
  }

 private:
  template <int count>
  static __device__ void round_to_tf32(u32 (&fragments)[count][4]) {
#pragma unroll
    for (int i = 0; i < 4 * count; ++i) {
      u32& word = fragments[i / 4][i % 4];
      asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(word) : "f"(__uint_as_float(word)));
    }
  }

  u32 a_[2][down][4];
  u32 b_[2][across][4];
  Sum sums_[down][2 * across][4] = {};
};

/// Strict f32: outer products, from MN-major tiles. A warp is 4 lanes down and 8 across, and a lane's sums
/// are blocks of up to 4x4, so that it reads with one instruction for each.
template <typename A, typename B, typename Settings = Config>
class ScalarMath {
  static constexpr int rows = Settings::tile_m / Settings::warps_m / 4;
  static constexpr int columns = Settings::tile_n / Settings::warps_n / 8;
  static constexpr int block_rows = rows < 4 ? rows : 4;

  // Neighbouring lanes share either their rows or their columns, which halves the passes of a 16-byte load.
  static __device__ int first_row() {
    return warp_first_row() + (threadIdx.x % 2 + threadIdx.x / 16 % 2 * 2) * block_rows;
  }
  static __device__ int first_column() { return warp_first_column() + threadIdx.x / 2 % 8 * 4; }

 public:
  static constexpr int slices = Config::depth;
  /// A 16-byte access fixes which of the two register banks each value is in. Staging each pair of sums the
  /// other way round puts a sum and its element of B in different banks, so that a product can read both at
  /// once.
  static constexpr bool flips_pairs = true;

  __device__ void read(int set, u32 a, u32 b, int slice) {
#pragma unroll
    for (int i = 0; i < rows; i += block_rows)
      load_shared<4 * block_rows>(a_[set] + i, a + A::at(slice, 4 * (first_row() + 4 * i)));
#pragma unroll
    for (int j = 0; j < columns; j += 4)
      load_shared<16>(b_[set] + j, b + B::at(slice, 4 * (first_column() + 8 * j)));
  }

  __device__ void multiply(int set) {
#pragma unroll
    for (int i = 0; i < rows; ++i) {
#pragma unroll
      for (int step = 0; step < columns; ++step) {
        // Back and forth, so that each product shares an operand with the one before.
        const int j = i % 2 == 0 ? step : columns - 1 - step;
        sums_[i][j] = fmaf(__uint_as_float(a_[set][i]), __uint_as_float(b_[set][j]), sums_[i][j]);
      }
    }
  }

  __device__ void stage(u32 to) const {
#pragma unroll
    for (int i = 0; i < rows; ++i) {
      const int row = first_row() + i / block_rows * 4 * block_rows + i % block_rows;
#pragma unroll
      for (int j = 0; j < columns; j += 4) {
        const float* four = sums_[i] + j;
        store_shared(to + row * Config::sums_pitch + 4 * (first_column() + 8 * j), bits_of(four[1]),
                     bits_of(four[0]), bits_of(four[3]), bits_of(four[2]));
      }
    }
  }

 private:
  u32 a_[2][rows];
  u32 b_[2][columns];
  float sums_[rows][columns] = {};
};
