// A wave's part of a tile: its operands from LDS, and its sums, in blocks of 16x16.
//
// K is taken in slices of 64 bytes, of which lane 16g + i holds the gth 16. An instruction takes the same
// part of each lane's; that is not K's own order, but it is the same for A and B.
#pragma once

#include "gpu/operand.cuh"
#include "hip/mfma.cuh"

constexpr int wave_lanes = 64;
constexpr int slice_bytes = 64;

FUNCTION int lane_position() { return threadIdx.x % 16; }
FUNCTION int lane_group() { return threadIdx.x % wave_lanes / 16; }

/// One slice of `blocks` times 16 positions along M or N.
template <typename Tile, int blocks>
struct Fragments {
  static constexpr int bytes = Tile::element_bytes;
  /// A lane reads neighbouring positions of an MN-major tile at once, and gives one to each block.
  static constexpr int run_bytes = blocks * bytes;
  static constexpr int reads = Tile::k_major ? blocks : 16 / bytes * ((run_bytes + 15) / 16);

  /// Which position is a block's `row`.
  static __device__ int position(int block, int row) {
    return Tile::k_major ? 16 * block + row : blocks * row + block;
  }

  __device__ void read(u32 tile, int first, int slice) {
    if constexpr (Tile::k_major) {
      tile += Tile::at(first + lane_position(), slice * slice_bytes + 16 * lane_group());
#pragma unroll
      for (int block = 0; block < blocks; ++block)
        load_shared<16>(words[block], tile + Tile::at(16 * block, 0));
    } else {
      constexpr int depth = 16 / bytes;
      tile += Tile::at((4 * slice + lane_group()) * depth, first * bytes + lane_position() * run_bytes);
      u32 runs[depth][(run_bytes + 3) / 4];
#pragma unroll
      for (int k = 0; k < depth; ++k) {
#pragma unroll
        for (int byte = 0; byte < run_bytes; byte += 16)
          load_shared<(run_bytes < 16 ? run_bytes : 16)>(runs[k] + byte / 4, tile + Tile::at(k, byte));
      }
#pragma unroll
      for (int block = 0; block < blocks; ++block) {
#pragma unroll
        for (int word = 0; word < 4; ++word) words[block][word] = column_of(runs + word * depth / 4, block);
      }
    }
  }

  u32 words[blocks][4];

 private:
  /// A word of one element from each of the runs that start at `runs`.
  template <typename Run>
  static __device__ u32 column_of(const Run* runs, int element) {
    const int word = element * bytes / 4;
    const u32 byte = element * bytes % 4;
    if constexpr (bytes == 4) {
      return runs[0][word];
    } else if constexpr (bytes == 2) {
      return __builtin_amdgcn_perm(runs[1][word], runs[0][word], 0x05040100 + byte * 0x01010101);
    } else {
      // Two elements of each pair of runs, so that the neighbouring block shares these.
      const u32 pairs = 0x05010400 + (byte & 2) * 0x01010101;
      return __builtin_amdgcn_perm(__builtin_amdgcn_perm(runs[3][word], runs[2][word], pairs),
                                   __builtin_amdgcn_perm(runs[1][word], runs[0][word], pairs),
                                   0x05040100 + (byte & 1) * 0x02020202);
    }
  }
};

class WaveSums {
  using Instruction = Mfma<Config::type, Config::Sum>;
  static constexpr int down = Config::tile_m / Config::waves_m / 16;
  static constexpr int across = Config::tile_n / Config::waves_n / 16;
  using Rows = Fragments<PaddedTile<Config::A>, down>;
  using Columns = Fragments<PaddedTile<Config::B>, across>;

 public:
  /// Adds one step's products, from those tiles.
  __device__ void add(u32 a, u32 b) {
    constexpr int slices = Config::depth * Config::element_bytes / slice_bytes;
    Rows rows[2];
    Columns columns[2];
    const auto read = [&](int slice) {
      rows[slice % 2].read(a, first_row(), slice);
      columns[slice % 2].read(b, first_column(), slice);
    };
    if constexpr (!Config::interwave) read(0);
#pragma unroll
    for (int slice = 0; slice < slices; ++slice) {
      if constexpr (Config::interwave) {
        // The wave only reads, and then only multiplies, ahead of the others on its SIMD. Those of other
        // blocks read meanwhile.
        read(slice);
        __builtin_amdgcn_sched_barrier(0);
        __builtin_amdgcn_s_setprio(1);
        multiply(rows[slice % 2], columns[slice % 2]);
        __builtin_amdgcn_s_setprio(0);
        __builtin_amdgcn_sched_barrier(0);
      } else {
        // The wave hides its own reads of the next slice among this one's products.
        if (slice + 1 < slices) read(slice + 1);
        multiply(rows[slice % 2], columns[slice % 2]);
      }
    }
    if constexpr (!Config::interwave) interleave<slices>();
  }

  /// Calls `visit(row, column, sums)` for each four neighbours in a row of the tile that this lane holds.
  /// It recurses, since the compiler will not unroll a loop around a long `visit`, and the sums would then
  /// be in memory.
  template <int n = 0, typename Visit>
  __device__ __forceinline__ void for_each_four(Visit visit) const {
    constexpr bool in_turn = !PaddedTile<Config::B>::k_major;
    constexpr int i = n / across, four = n % across;
    const auto block = [](int e) { return in_turn ? (4 * four + e) % across : four; };
    const auto row = [](int e) { return in_turn ? (4 * four + e) / across : e; };
    Config::Sum sums[4];
#pragma unroll
    for (int e = 0; e < 4; ++e) sums[e] = sums_[i][block(e)][row(e)];
    visit(first_row() + Rows::position(i, lane_position()),
          first_column() + Columns::position(block(0), 4 * lane_group() + row(0)), sums);
    if constexpr (n + 1 < down * across) for_each_four<n + 1>(visit);
  }

 private:
  static __device__ int first_row() { return threadIdx.x / wave_lanes % Config::waves_m * 16 * down; }
  static __device__ int first_column() { return threadIdx.x / wave_lanes / Config::waves_m * 16 * across; }

  /// B comes first, so that a lane's four sums run along a row of D.
  __device__ void multiply(const Rows& rows, const Columns& columns) {
#pragma unroll
    for (int word = 0; word < 4; word += Instruction::words) {
#pragma unroll
      for (int n = 0; n < down * across; ++n) {
        Instruction::Sums& sums = sums_[n / across][n % across];
        sums =
            Instruction::multiply_add(columns.words[n % across] + word, rows.words[n / across] + word, sums);
      }
    }
  }

  /// Asks the compiler for the first slice's reads, and then each other read between products.
  template <int slices>
  static __device__ void interleave() {
    constexpr int mfma_group = 0x8, lds_read_group = 0x100;
    constexpr int reads = Rows::reads + Columns::reads;
    constexpr int products = down * across * 4 / Instruction::words;
    __builtin_amdgcn_sched_group_barrier(lds_read_group, reads, 0);
#pragma unroll
    for (int i = 0; i < reads * (slices - 1); ++i) {
      __builtin_amdgcn_sched_group_barrier(lds_read_group, 1, 0);
      __builtin_amdgcn_sched_group_barrier(mfma_group, products > reads ? products / reads : 1, 0);
    }
    // After such hints, ROCm 6.3 would move reads and writes of LDS across the barrier that follows.
    __builtin_amdgcn_sched_barrier(0);
  }

  Instruction::Sums sums_[down][across] = {};
};
