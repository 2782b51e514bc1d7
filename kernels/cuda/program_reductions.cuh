// A warp's share of a staged epilogue program's reductions, over one tile.
//
// A part of a row's reduction is a tile wide, and a part of a column's is as tall as a consumer's rows.
// portable/combine_parts.cl does the rest.
#pragma once

#include "cuda/fragments.cuh"
#include "cuda/program_memory.cuh"

/// Of a lane's 8 elements in 16 columns, for each tensor.
using ProgramValues = float[8][EPILOGUE_TENSORS + 1];

/// A unit is a box of one fragment, and those of one box come one after the other.
struct Reductions {
  static constexpr int groups = ProgramMemory::box_columns / 16;

  u32 own;  ///< The warp's memory.
  int lane = threadIdx.x % 32;
  /// For each of the lane's rows.
  Partial of_rows[EPILOGUE_TENSORS + 1][2 * fragments] = {};
  /// For each of the lane's columns in the current box.
  float of_columns[EPILOGUE_TENSORS + 1][groups][4] = {};

  __device__ void start() {
    share_column_sums();  // Every warp has then read the last tile's.
#pragma unroll
    for (int tensor = 0; tensor < EPILOGUE_TENSORS; ++tensor) {
#pragma unroll
      for (Partial& row : of_rows[tensor]) row = partial_of(neutral_term(kind_of(tensor)));
    }
  }

  /// The output has `columns` from the box's first on, and those of the lane's two rows that `is_inside`.
  template <int tensor = 0>
  __device__ void add(const ProgramValues (&values)[groups], int unit, int columns,
                      const bool (&is_inside)[2]) {
    if constexpr (tensor < EPILOGUE_TENSORS) {
      if constexpr (kind_of(tensor) == KIND_column_sums) {
        add_to_columns<tensor>(values, unit, is_inside);
      } else if constexpr (kind_of(tensor) > KIND_store) {
#pragma unroll
        for (int half = 0; half < 2; ++half) add_to_row<tensor>(values, unit, half, columns);
      }
      add<tensor + 1>(values, unit, columns, is_inside);
    }
  }

  /// Leaves a box's column sums in shared memory, once it is complete.
  template <int tensor = 0>
  __device__ void stage(int unit) const {
    if constexpr (tensor < EPILOGUE_TENSORS) {
      if (kind_of(tensor) == KIND_column_sums && unit % fragments == fragments - 1) {
        constexpr int offset = ProgramMemory::offset(tensor);
        // Two lanes have each sum, and both store it.
        const int first =
            unit / fragments * ProgramMemory::box_columns + lane / 16 * 8 + lane % 4 * 2 + lane / 8 % 2;
#pragma unroll
        for (int group = 0; group < groups; ++group)
          store_shared<4>(own + offset + 4 * (first + 16 * group), bits_of(of_columns[tensor][group][0]));
      }
      stage<tensor + 1>(unit);
    }
  }

  /// `at` is the warp's first element, and `rows` are the lane's two in a fragment.
  template <int tensor = 0>
  __device__ void finish(Tile at, const int (&rows)[2], const Output& output, const EpilogueMemory& memory) {
    if constexpr (tensor == 0) share_column_sums();
    if constexpr (tensor < EPILOGUE_TENSORS) {
      float* const parts = (float*)memory.tensors[tensor];
      if constexpr (kind_of(tensor) == KIND_column_sums) {
        store_columns<tensor>(at, output, parts);
      } else if constexpr (kind_of(tensor) > KIND_store) {
        const EpilogueGrid& grid = memory.grid;
#pragma unroll
        for (int i = 0; i < 2 * fragments; ++i) {
          const float part = across_lanes(kind_of(tensor), of_rows[tensor][i]);
          const int row = at.row + i / 2 * 64 + rows[i % 2];
          if (lane % 4 == 0 && row < grid.rows && at.column < output.n)
            parts[((s64)at.column / Config::tile_n * grid.batch + at.batch) * grid.rows + row] = part;
        }
      }
      finish<tensor + 1>(at, rows, output, memory);
    }
  }

 private:
  static __device__ void share_column_sums() {
    if constexpr (ProgramMemory::size(KIND_column_sums) > 0)
      asm volatile("bar.sync %0, 128;" ::"r"(1 + threadIdx.x / 128) : "memory");
  }

  template <int tensor>
  __device__ void add_to_row(const ProgramValues (&values)[groups], int unit, int half, int columns) {
    constexpr int kind = kind_of(tensor);
    Partial& row = of_rows[tensor][unit % fragments * 2 + half];
    float terms[4 * groups], value = row.value;
#pragma unroll
    for (int j = 0; j < 4 * groups; ++j) {
      // The output has an even number of columns, so one test serves two.
      const int pair = j % 4 / 2 * 4 + 2 * half;
      terms[j] =
          sum_column(pair) < columns - j / 4 * 16 ? values[j / 4][pair + j % 2][tensor] : neutral_term(kind);
      value = kind == KIND_row_sums ? value + terms[j] : step_max(value, terms[j]);
    }
    if constexpr (kind == KIND_row_logsumexp) {
      const float shift = exponent_shift(value);
      row.weight *= step_exp(row.value - shift);
#pragma unroll
      for (const float term : terms) row.weight += step_exp(term - shift);
    }
    row.value = value;
  }

  /// Four lanes share a row.
  __device__ float across_lanes(int kind, Partial row) const {
#pragma unroll
    for (int bit = 1; bit < 4; bit *= 2) {
      const float weight = kind == KIND_row_logsumexp ? __shfl_sync(~0u, row.weight, lane ^ bit) : 1;
      row = merged(kind, row, {__shfl_sync(~0u, row.value, lane ^ bit), weight});
    }
    return reduced(kind, row);
  }

  /// After a box's last fragment, the first of each four is the whole warp's sum of a column. Eight lanes
  /// share four columns, and each exchange halves both the columns that a lane keeps and the lanes that share
  /// them.
  template <int tensor>
  __device__ void add_to_columns(const ProgramValues (&values)[groups], int unit,
                                 const bool (&is_inside)[2]) {
    const auto exchange = [&](float first, float second, int bit) {
      const bool keeps_second = (lane & bit) != 0;
      return (keeps_second ? second : first) + __shfl_sync(~0u, keeps_second ? first : second, lane ^ bit);
    };
#pragma unroll
    for (int group = 0; group < groups; ++group) {
      float(&four)[4] = of_columns[tensor][group];
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        float& sum = four[i / 4 * 2 + i % 2];
        const int half = i / 2 % 2;
        if (unit % fragments == 0 && half == 0) {
          sum = is_inside[0] ? values[group][i][tensor] : 0;
        } else if (is_inside[half]) {
          sum += values[group][i][tensor];
        }
      }
      if (unit % fragments < fragments - 1) continue;
      four[0] = exchange(exchange(four[0], four[2], 16), exchange(four[1], four[3], 16), 8);
      four[0] += __shfl_sync(~0u, four[0], lane ^ 4);
    }
  }

  template <int tensor>
  __device__ void store_columns(Tile at, const Output& output, float* parts) const {
    constexpr int offset = ProgramMemory::offset(tensor), rows = 64 * fragments;
    const int warp = threadIdx.x / 32 % 4, top = at.row - 16 * warp;
    const s64 part = (s64)at.batch * ((output.m + rows - 1) / rows) + top / rows;
    const int end = top < output.m ? min(Config::tile_n, output.n - at.column) : 0;
#pragma unroll 1
    for (int column = threadIdx.x % 128; column < end; column += 128) {
      u32 shares[4];
      float sum = 0;
#pragma unroll
      for (int i = 0; i < 4; ++i)
        load_shared<4>(shares + i, own + (i - warp) * Config::program_bytes + offset + 4 * column);
#pragma unroll
      for (const u32 share : shares) add_bits(sum, share);
      parts[part * output.n + at.column + column] = sum;
    }
  }
};
