// Writes a tile of sums from shared memory to D, along the rows. When K is split, each block of the cluster
// takes a share of the tile, and adds every block's sums for it in the same order.
#pragma once

#include "cuda/async_pipeline.cuh"

#include "gpu/output.cuh"
#include "gpu/tile_order.cuh"

/// Also makes each block's writes to its shared memory visible to the others.
FUNCTION void sync_split() {
  if constexpr (Config::split > 1) {
    asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" ::: "memory");
  } else {
    __syncthreads();
  }
}

FUNCTION void load_totals(Config::Sum (&sums)[4], u32 address) {
  u32 parts[Config::split][4];
#pragma unroll
  for (int block = 0; block < Config::split; ++block) {
    u32* const part = parts[block];
    if constexpr (Config::split > 1) {
      asm volatile("ld.shared::cluster.v4.b32 {%0, %1, %2, %3}, [%4];"
                   : "=r"(part[0]), "=r"(part[1]), "=r"(part[2]), "=r"(part[3])
                   : "r"(in_block(address, block))
                   : "memory");
    } else {
      load_shared<16>(part, address);
    }
  }
  memcpy(sums, parts[0], sizeof(sums));
#pragma unroll
  for (int i = 4; i < 4 * Config::split; ++i) add_bits(sums[i % 4], parts[i / 4][i % 4]);
}

FUNCTION void write_tile(StagedSums from, Tile at, const Config::OutBits* c, Config::OutBits* d,
                         const Output& output, const EpilogueMemory& memory) {
  using Out = Epilogue<Config>;
  constexpr int lanes = Config::tile_n / 4;
  constexpr int rows_apart = Config::threads / lanes * Config::split;

  // The blocks of a split take the rows in turns, so that they share even a short tile.
  const int first_row = threadIdx.x / lanes * Config::split + blockIdx.x % Config::split;
  const int column = threadIdx.x % lanes * 4;
  const int rows_left = min(output.m - at.row, Config::tile_m) - first_row;
  const int columns_left = output.n - at.column - column;
  const u32 staged = from.address + first_row * Config::sums_pitch + 4 * column;
  c += at.batch * output.stride_c + (at.row + first_row) * output.ldc + at.column + column;
  d += at.batch * output.stride_d + (at.row + first_row) * output.ldd + at.column + column;

  const auto finished = [&](Out::Element(&elements)[4], int row) {
    Config::Sum totals[4];
    load_totals(totals, staged + row * Config::sums_pitch);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const u32 added = Config::reads_c && i < columns_left ? c[row * output.ldc + i] : 0;
      elements[i] =
          Out::finish(totals[i ^ Math::flips_pairs],
                      {at.batch, at.row + first_row + row, at.column + column + i}, memory, added, output);
    }
  };

  sync_split();
  Out::Element elements[4];
  if (columns_left >= 4 && (u64)d % (4 * sizeof(*d)) == 0 && output.ldd % 4 == 0) {
#pragma unroll 4
    for (int row = 0; row < rows_left; row += rows_apart, d += rows_apart * output.ldd) {
      finished(elements, row);
      store_four<Out>(d, elements);
    }
  } else if (columns_left > 0) {
#pragma unroll 1
    for (int row = 0; row < rows_left; row += rows_apart, d += rows_apart * output.ldd) {
      finished(elements, row);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (i < columns_left) d[i] = Out::narrow(elements[i]);
      }
    }
  }
  // A block's shared memory must outlive the others' reads.
  if constexpr (Config::split > 1) {
    __syncwarp();
    sync_split();
  }
}
