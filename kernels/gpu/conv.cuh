// A block of a convolution as an implicit GEMM. It follows a pipeline, as gpu/gemm.cuh does, and that
// pipeline's `scatter_tile`.
//
// A block computes one tile of one group: for one phase of backward-data, or one part of backward-weight's
// pixels.
#pragma once

#include "gpu/gather.cuh"

struct Assignment {
  Tile at;
  Slice slice;
  int part;
};

/// The phases of a tile run together, since they share their source and fill the same sectors.
FUNCTION Assignment own_assignment(const GatherWork& work) {
  int across = own_block();
  Tile at = tile_at(work.order, divide(&across, work.phases));
  const int down = divide(&across, work.geometry.walk.phases_across);
  const int part = divide(&at.batch, work.groups);
  return {at, {work.geometry, at.batch, down, across}, part};
}

/// Each view has the tile's rows or columns as its first index, and A's and B's have K as their second.
template <typename AView, typename BView, typename DView>
FUNCTION void convolve(const u8* a, const u8* b, Config::OutBits* d, const GatherWork& work,
                       const EpilogueMemory& epilogue) {
  extern __shared__ __align__(16) u8 memory[];
  const u32 ring = shared_address(memory);
  const u32 tables = ring + Config::shared_bytes - Config::table_bytes;
  const auto [at, slice, part] = own_assignment(work);
  const int first_k = (part * work.part_steps + min(part, work.longer_parts)) * Config::depth;
  // A phase with no taps takes one step, which is all zeros.
  const int length = Config::sums_pixels ? (work.part_steps + (part < work.longer_parts)) * Config::depth
                                         : max(slice.products(), 1);

  const Gatherer<Config::A> a_gatherer(a, tables, AView{slice}, at.row);
  const Gatherer<Config::B> b_gatherer(b, tables + a_gatherer.table_bytes, BView{slice}, at.column);
  static_assert(a_gatherer.table_bytes + b_gatherer.table_bytes <= Config::table_bytes);
  const auto renew = [&](const Slice& own, int done) {
    if (done >= length) return;
    a_gatherer.renew(AView{own}, first_k, done);
    b_gatherer.renew(BView{own}, first_k, done);
  };
#pragma unroll 1
  for (int done = 0; done < 2 * Config::stretch; done += Config::stretch) renew(slice, done);
  __syncthreads();

  static_assert(Config::stretch >= (Config::stages - 1) * Config::depth);
  const auto sums =
      sum_tile(ring, length, [&](TileSink<Config::A>& a_sink, TileSink<Config::B>& b_sink, int k_left) {
        const u32 done = length - k_left;
        a_gatherer.fetch(a_sink, done);
        b_gatherer.fetch(b_sink, done);
        if (done % Config::stretch == 0 && done > 0) renew(slice, done + Config::stretch);
      });

  const Assignment own = own_assignment(work);
  scatter_tile<Config::store_unit>(sums, tables, DView{own.slice}, own.at,
                                   d + (s64)own.part * work.part_stride, epilogue);
}

/// `other` is the filter, or backward-weight's y. That pass writes partial sums, which `geometry.filter`
/// describes.
FUNCTION void convolve_tile(const u8* source, const u8* other, Config::OutBits* d, const GatherWork& work,
                            const EpilogueMemory& epilogue) {
  if constexpr (Config::sums_pixels) {
    convolve<Transposed<SourceView>, Transposed<ImageView>, FilterView>(source, other, d, work, epilogue);
  } else if constexpr (Config::pixels_across) {
    convolve<Transposed<FilterView>, SourceView, Transposed<ImageView>>(other, source, d, work, epilogue);
  } else {
    convolve<SourceView, Transposed<FilterView>, ImageView>(source, other, d, work, epilogue);
  }
}
