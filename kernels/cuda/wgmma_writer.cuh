// Turns a warp's accumulators into elements of D.
#pragma once

#include "cuda/fragments.cuh"
#include "cuda/hopper.cuh"
#include "gpu/output.cuh"
#include "gpu/tile_order.cuh"

/// A `TileWriter`'s destination where the output is a matrix.
struct MatrixDestination {
  using Bits = Config::OutBits;
  static constexpr bool is_matrix = true;
  Bits* d;
  const Output& output;

  /// Of an element of the product. A swapped product's rows are D's columns.
  __device__ Coordinates coordinates(Tile at) const {
    return Config::swapped ? Coordinates{at.batch, at.column, at.row}
                           : Coordinates{at.batch, at.row, at.column};
  }

  /// Copies a staged box to a matrix that TMA cannot address, with the lanes along its rows.
  __device__ void copy_box(u32 buffer, Tile at) const {
    constexpr int span = Config::store_span;
    constexpr int box_columns = span / sizeof(Bits);
    const int lane = threadIdx.x % 32;
    constexpr int lanes_across = box_columns < 32 ? box_columns : 32;
    constexpr int rows_apart = 32 / lanes_across;
    constexpr int per_row = box_columns / lanes_across;
    constexpr int together = 8 / per_row;  // Rows whose loads are in flight at once.
    const int column = lane % lanes_across;
    const int rows_left = output.m - at.row;
    const int columns_left = output.n - at.column - column;
    int row = lane / lanes_across;
    Bits* to = d + at.batch * output.stride_d + (at.row + row) * output.ldd + at.column + column;
#pragma unroll 1
    while (row < 16) {
      u32 elements[together][per_row];
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const u32 offset =
            (row + i / per_row * rows_apart) * span + (column + i % per_row * 32) * sizeof(Bits);
        load_shared<sizeof(Bits)>(&elements[i / per_row][i % per_row], buffer + swizzled<span>(offset));
      }
#pragma unroll
      for (int i = 0; i < together; ++i, row += rows_apart, to += rows_apart * output.ldd) {
#pragma unroll
        for (int j = 0; j < per_row; ++j) {
          if (row < rows_left && 32 * j < columns_left) to[32 * j] = (Bits)elements[i][j];
        }
      }
    }
  }
};

/// A warp holds 16 rows of a tile. In each group of 8 columns, lane i has columns 2 * (i % 4) and the next,
/// of fragment row i / 4 and then of row i / 4 + 8. Warps work alone here, so nothing waits for a whole
/// warpgroup.
///
/// Boxes of 16 rows pass through shared memory, and TMA stores them; where it cannot address D, the
/// `Destination` copies them. A product whose rows lie next to each other in D is stored straight from the
/// registers. `Out` is the `Epilogue`, or `PartialSums`.
template <typename Out, bool interleaved, typename Destination>
struct TileWriter {
  using Bits = typename Out::Bits;
  using Element = typename Out::Element;
  using Sum = Config::Sum;
  using Sums = Sum[Config::tile_n / 2];

  static constexpr int span = Config::store_span;
  static constexpr bool stages = Config::store_buffers > 0;
  static constexpr int box_columns = stages ? span / sizeof(Bits) : 16;
  static constexpr int box_bytes = 16 * span;

  const TileMap& map;
  const Bits* c;
  Bits* d;
  const Output& output;
  u32 staging;
  Destination destination;
  const EpilogueMemory& memory;
  int lane = threadIdx.x % 32;
  int next_buffer = 0;

  /// Called before the tile is multiplied. `at` is the warp's first element.
  __device__ void start_tile(Tile) const {}

  /// The sums are only read: ptxas serialises the multiplications if they change under a condition.
  template <int fragments>
  __device__ void write_tile(const Sums (&sums)[fragments], Tile at) {
#pragma unroll
    for (int f = 0; f < fragments; ++f) write(sums[f], {at.row + 64 * f, at.column, at.batch});
  }

  /// Shared memory must outlive the stores that read it.
  __device__ void finish() const {
    if (Config::tma_stores && lane == 0) wait_for_store_reads<0>();
  }

 protected:
  __device__ void write(const Sums& sums, Tile at) {
    if (at.row >= output.m) return;
    Cursor<const Bits> from = cursor(c, output.ldc, output.stride_c, at);
    auto to = cursor_in_d(at);
#pragma unroll
    for (int box = 0; box < Config::tile_n; box += box_columns) {
      if (at.column + box >= output.n) break;
      const u32 buffer = stages ? take_buffer() : 0;
#pragma unroll
      for (int column = 0; column < box_columns; column += 16) {
        u32 added[8] = {};
        if constexpr (Config::reads_c) from.take_sixteen([&](int i, const Bits* in) { added[i] = *in; });
        Element eight[8];
#pragma unroll
        for (int i = 0; i < 8; ++i) {
          const Tile own = element_at({at.row, at.column + box + column, at.batch}, i);
          eight[i] = Out::finish(sums[(box + column) / 2 + i], destination.coordinates(own), memory, added[i],
                                 output);
        }
        if constexpr (stages) {
          stage(buffer, column, eight);
        } else {
          to.take_sixteen([&](int i, Bits* out) { *out = Out::narrow(eight[i]); });
        }
      }
      if constexpr (stages) store(buffer, {at.row, at.column + box, at.batch});
    }
  }

  static constexpr int halves_apart = interleaved ? 1 : 8;

  /// A lane's way along its two rows of C or D.
  template <typename Stored>
  struct Cursor {
    Stored* next;
    s64 pitch;
    int columns_left[2];

    /// Calls `use` with the index and the address of each of the lane's 8 elements in the next 16 columns, if
    /// it is inside the matrix.
    template <typename Use>
    __device__ void take_sixteen(Use use) {
      const s64 down = Config::swapped ? 1 : pitch;
      const s64 across = Config::swapped ? pitch : 1;
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const int column = i / 4 * 8 + i % 2;
        const int half = i / 2 % 2;
        if (column < columns_left[half]) use(i, next + half * halves_apart * down + column * across);
      }
      next += 16 * across;
      // Otherwise the compiler keeps every multiple of the pitch in a register of its own.
      if constexpr (Config::swapped) asm volatile("" : "+l"(next));
      for (int& left : columns_left) left -= 16;
    }
  };

  __device__ int row_of(int half) const { return position_of<interleaved>(lane / 4) + half * halves_apart; }

  /// Where the lane's `i`th sum is, of its 8 in the 16 columns that start `at`.
  __device__ Tile element_at(Tile at, int i) const {
    return {at.row + sum_row<interleaved>(i), at.column + sum_column(i), at.batch};
  }

  template <typename Stored>
  __device__ Cursor<Stored> cursor(Stored* matrix, s64 pitch, s64 stride, Tile at) const {
    const int row = at.row + row_of(0);
    const int column = at.column + 2 * (lane % 4);
    return {matrix + at.batch * stride + (Config::swapped ? column * pitch + row : row * pitch + column),
            pitch,
            {row < output.m ? output.n - column : 0, row + halves_apart < output.m ? output.n - column : 0}};
  }

  __device__ auto cursor_in_d(Tile at) const {
    if constexpr (Destination::is_matrix) {
      return cursor(d, output.ldd, output.stride_d, at);
    } else {
      return destination.cursor(at);
    }
  }

  __device__ u32 take_buffer() {
    const u32 buffer = staging + next_buffer * box_bytes;
    next_buffer = next_buffer + 1 >= Config::store_buffers ? 0 : next_buffer + 1;
    if constexpr (Config::tma_stores) {
      if (lane == 0) wait_for_store_reads<Config::store_buffers - 1>();
    }
    __syncwarp();
    return buffer;
  }

  __device__ void stage(u32 buffer, int column, const Element (&eight)[8]) const {
    if constexpr (sizeof(Bits) == 2) {
      const int row = position_of<interleaved>(lane % 16);
      store_matrices(buffer + swizzled<span>(row * span + lane / 16 * 16 + 2 * column),
                     Out::pack(eight[0], eight[1]), Out::pack(eight[2], eight[3]),
                     Out::pack(eight[4], eight[5]), Out::pack(eight[6], eight[7]));
    } else {
#pragma unroll
      for (int i = 0; i < 8; i += 2) {
        const int byte = (column + i / 4 * 8 + lane % 4 * 2) * sizeof(Bits);
        const u32 pair = buffer + swizzled<span>(row_of(i / 2 % 2) * span + byte);
        if constexpr (sizeof(Bits) == 4) {
          store_shared(pair, Out::narrow(eight[i]), Out::narrow(eight[i + 1]));
        } else {
          store_shared<2>(pair, Out::pack(eight[i], eight[i + 1]));
        }
      }
    }
  }

  __device__ void store(u32 buffer, Tile at) const {
    if constexpr (Config::tma_stores) fence_shared_writes();
    __syncwarp();
    if constexpr (Config::tma_stores) {
      if (lane == 0) store_box(map, at.column, at.row, at.batch, buffer);
    } else {
      destination.copy_box(buffer, at);
    }
  }
};

/// cuda/wgmma_program.cuh, which the generator adds where a program's tensors can be staged.
template <typename Out, bool interleaved, typename Destination>
struct ProgramWriter;

template <typename Out, bool interleaved, typename Destination,
          bool stages_program = (Config::load_buffers > 0)>
struct WriterFor {
  using Type = TileWriter<Out, interleaved, Destination>;
};
template <typename Out, bool interleaved, typename Destination>
struct WriterFor<Out, interleaved, Destination, true> {
  using Type = ProgramWriter<Out, interleaved, Destination>;
};
