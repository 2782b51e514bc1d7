// Moves tiles between shared memory and a view of a tensor. A block keeps its indices' entries in tables, so
// that it works each out once, and an element costs an addition and a test.
#pragma once

#include "gpu/conv_views.cuh"
#include "gpu/operand.cuh"
#include "gpu/output.cuh"
#include "gpu/tile_order.cuh"

/// The entries of `length` indices in a row, of which every `unit`th is kept.
template <int length, int unit>
struct Table {
  static constexpr int bytes = (length / unit * 8 + 15) / 16 * 16;
  u32 address;

  template <typename Locate>
  __device__ void fill(int start, Locate locate) const {
#pragma unroll 1
    for (int i = threadIdx.x; i < length / unit; i += Config::threads) {
      const Entry entry = locate(start + i * unit);
      store_shared(address + 8 * i, entry.offset, entry.mask);
    }
  }

  __device__ Entry operator[](u32 i) const {
    u32 words[2];
    load_shared<8>(words, address + 8 * i);
    return {(int)words[0], words[1]};
  }
};

/// A thread's part in fetching an operand, whose view has K as its second index. The elements of one copy lie
/// together in memory, and all exist or none does.
///
/// K's entries are kept for two stretches of `Config::stretch`, one of which is renewed while the other is in
/// use.
template <typename Layout>
class Gatherer : CopyPattern<Layout> {
  using Pattern = CopyPattern<Layout>;
  using Pattern::across, Pattern::byte_, Pattern::down, Pattern::lanes, Pattern::row_, Pattern::rows_apart,
      Pattern::width;
  static constexpr int unit = width / Config::element_bytes;
  static constexpr int k_unit = Layout::k_major ? unit : 1;
  using Outer = Table<Layout::extent, Layout::k_major ? 1 : unit>;
  using Inner = Table<Config::stretch, k_unit>;

 public:
  static constexpr int table_bytes = Outer::bytes + 2 * Inner::bytes;

  /// Call `renew` for the first two stretches, and then pass a barrier, before the first `fetch`.
  template <typename View>
  __device__ Gatherer(const u8* tensor, u32 tables, const View& view, int position)
      : tensor_(tensor), tables_(tables) {
    Outer{tables}.fill(position, [&](int index) { return view.first(index); });
  }

  /// `done` counts along K from the block's `first_k`, and here is the start of a stretch.
  template <typename View>
  __device__ void renew(const View& view, int first_k, u32 done) const {
    Inner{inner(done)}.fill(first_k + done, [&](int index) { return view.second(index); });
  }

  template <typename Sink>
  __device__ void fetch(Sink& sink, u32 done) const {
    if (!this->takes_part()) return;
    const Outer outer{tables_};
    const Inner step{inner(done)};
    Entry of_rows[down], of_columns[across];
#pragma unroll
    for (int i = 0; i < down; ++i)
      of_rows[i] = Layout::k_major ? outer[row_ + i * rows_apart] : step[row_ + i * rows_apart];
#pragma unroll
    for (int j = 0; j < across; ++j)
      of_columns[j] = Layout::k_major ? step[byte_ / width + j * lanes] : outer[byte_ / width + j * lanes];

    sink.start(this->place(row_, byte_));
#pragma unroll
    for (int n = 0; n < down * across; ++n) {
      const Entry row = of_rows[n / across], column = of_columns[n % across];
      const u8* const from = tensor_ + (s64)(row.offset + column.offset) * Config::element_bytes;
      sink.copy_unless(n, row.mask & column.mask, from);
    }
    sink.finish();
  }

 private:
  __device__ u32 inner(u32 done) const {
    return tables_ + Outer::bytes + done % (2 * Config::stretch) / k_unit * 8;
  }

  const u8* const tensor_;
  const u32 tables_;
};

/// Where a tile's sums go, `unit` neighbours in a row at a time. It takes over the gatherers' tables.
template <int unit, typename View>
struct Destinations {
  using Out = ConvOutput<Config>;

  const View& view;
  const Tile corner;
  const EpilogueMemory& memory;
  const Table<Config::tile_m, 1> rows;
  const Table<Config::tile_n, unit> columns;
  static_assert(decltype(rows)::bytes + decltype(columns)::bytes <= Config::table_bytes);

  /// The whole block takes part.
  __device__ Destinations(u32 tables, const View& view, Tile at, const EpilogueMemory& memory)
      : view(view), corner(at), memory(memory), rows{tables}, columns{tables + decltype(rows)::bytes} {
    rows.fill(at.row, [&](int index) { return view.first(index); });
    columns.fill(at.column, [&](int index) { return view.second(index); });
    __syncthreads();
  }

  /// The first of `sums` is in row `i` and column `j` of the tile, which have the entries `row` and `column`.
  __device__ void store(Config::OutBits* d, int i, int j, Entry row, Entry column,
                        const Config::Sum (&sums)[unit]) const {
    if ((row.mask & column.mask) != 0) return;
    Config::OutBits* const to = d + (row.offset + column.offset);
    Out::Element elements[unit];
#pragma unroll
    for (int e = 0; e < unit; ++e)
      elements[e] = Out::finish(sums[e], view.coordinates(corner.row + i, corner.column + j + e), memory);
    if constexpr (unit == 1) {
      *to = Out::narrow(elements[0]);
    } else {
      store_four<Out>(to, elements);
    }
  }
};
