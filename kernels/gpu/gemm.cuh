// A block of a GEMM, which computes one tile, or one part of its steps along K. It follows a pipeline, which
// defines:
//
//   TileSink<Layout>               See gpu/operand.cuh.
//   own_block()
//   sum_tile(ring, k_left, copy)   Sums `k_left` products, at least one. `copy(a_sink, b_sink, k_left)`
//                                  starts the next step's copies, and a barrier comes between any two of its
//                                  calls after the first `Config::stages - 1`.
//   write_tile(sums, at, c, d, output, epilogue)
#pragma once

#include "gpu/operand.cuh"
#include "gpu/output.cuh"
#include "gpu/tile_order.cuh"

FUNCTION Tile own_tile(const PatchOrder& order) { return tile_at(order, own_block() / Config::split); }

/// Any `extras` are passed on to `sum_tile`.
template <typename... Extras>
FUNCTION void multiply_tile(const u8* a, Strides a_strides, const u8* b, Strides b_strides,
                            const Config::OutBits* c, Config::OutBits* d, const Output& output,
                            PatchOrder order, int k, const EpilogueMemory& epilogue, Extras... extras) {
  extern __shared__ __align__(16) u8 memory[];
  const u32 ring = shared_address(memory);
  const Tile at = own_tile(order);
  const u32 all_steps = (k + Config::depth - 1) / Config::depth;
  const u32 part = blockIdx.x % Config::split;
  const int first_step = all_steps * part / Config::split;
  const int steps = all_steps * (part + 1) / Config::split - first_step;
  const int first_k = first_step * Config::depth;

  TileCopier<Config::A> a_copier(a, a_strides, at.batch, at.row, output.m, first_k);
  TileCopier<Config::B> b_copier(b, b_strides, at.batch, at.column, output.n, first_k);
  const auto sums = sum_tile(
      ring, min(k - first_k, steps * Config::depth),
      [&](TileSink<Config::A>& a_sink, TileSink<Config::B>& b_sink, int k_left) {
        a_copier.fetch(a_sink, k_left);
        b_copier.fetch(b_sink, k_left);
      },
      extras...);
  write_tile(sums, own_tile(order), c, d, output, epilogue);
}
