// Products of tiles in f64, for attention's reference. Beside each sum goes the sum of its terms' magnitudes.
// The host defines SIDE: a block is a square of SIDE by SIDE threads, which must all make the same calls.
#pragma once

#include "portable/dialect.h"

#if SIDE > 1
#define EACH 4     // The rows, and the columns, that one thread has of a tile.
#define STEP SIDE  // The terms of each sum that are in shared memory at a time.
#define SYNC_TILE() SYNC_BLOCK()
#define UNROLL _Pragma("unroll")
#else
// A CPU's block is one thread. Barriers and unrolling would only make it slow to compile.
#define EACH 8
#define STEP 8
#define SYNC_TILE()
#define UNROLL
#endif

#define TILE (SIDE * EACH)
#define ROW(i) (THREAD_INDEX / SIDE + (i) * SIDE)
#define COLUMN(j) (THREAD_INDEX % SIDE + (j) * SIDE)
#define FOR_OWN(i) UNROLL for (int i = 0; i < EACH; ++i)

/// The rows of a tensor that belong to one head of K and V. The query heads that share it are interleaved:
/// row r is position `r / heads` of head `r % heads`.
typedef struct {
  s64 start, head, position, channel;
  int heads, count, depth;
} Rows;

FUNCTION s64 row_start(Rows rows, int row) {
  return rows.start + row % rows.heads * rows.head + row / rows.heads * rows.position;
}

/// One thread's share of a tile: element [i][j] is in row ROW(i) and column COLUMN(j).
typedef struct {
  double values[EACH][EACH], rooms[EACH][EACH];
} Tile;

/// The factors of STEP terms. The odd pitch spreads a transposing write over the banks.
#define PITCH (TILE + 1)
typedef struct {
  double left[STEP * PITCH], left_rooms[STEP * PITCH], right[STEP * PITCH];
} Stage;

FUNCTION void clear(Tile* tile) { FOR_OWN(i) FOR_OWN(j) tile->values[i][j] = tile->rooms[i][j] = 0; }

/// Copies STEP channels of TILE rows if the channels are summed over, and otherwise TILE channels of STEP
/// rows. What lies beyond the last row or channel is zero.
FUNCTION void copy_in(SHARED_POINTER double* to, GLOBAL const double* data, Rows rows, int first_row,
                      int first_channel, bool sums_channels) {
  UNROLL for (int i = 0; i < (sums_channels ? TILE : STEP) / SIDE; ++i) {
    const int row = first_row + ROW(i);
    GLOBAL const double* from = data + row_start(rows, min(row, rows.count - 1));
    UNROLL for (int j = 0; j < (sums_channels ? STEP : TILE) / SIDE; ++j) {
      const int channel = first_channel + COLUMN(j);
      const double value = from[min(channel, rows.depth - 1) * rows.channel];
      to[sums_channels ? COLUMN(j) * PITCH + ROW(i) : ROW(i) * PITCH + COLUMN(j)] =
          row < rows.count && channel < rows.depth ? value : 0;
    }
  }
}

/// Without `has_rooms`, a left factor's room is its magnitude. The stage may be overwritten afterwards.
FUNCTION void multiply_stage(Tile* sums, SHARED_POINTER const Stage* stage, bool has_rooms) {
  SYNC_TILE();
#pragma unroll 2
  for (int term = 0; term < STEP; ++term) {
    FOR_OWN(i) {
      const double left = stage->left[term * PITCH + ROW(i)];
      const double room = has_rooms ? stage->left_rooms[term * PITCH + ROW(i)] : fabs(left);
      FOR_OWN(j) {
        const double right = stage->right[term * PITCH + COLUMN(j)];
        sums->values[i][j] += left * right;
        sums->rooms[i][j] += room * fabs(right);
      }
    }
  }
  SYNC_TILE();
}

/// The dot products of TILE rows of `a` with TILE rows of `b`, which become the columns.
FUNCTION void dot_products(Tile* sums, SHARED_POINTER Stage* stage, GLOBAL const double* a, Rows a_rows,
                           int first_a, GLOBAL const double* b, Rows b_rows, int first_b) {
  clear(sums);
  for (int channel = 0; channel < a_rows.depth; channel += STEP) {
    copy_in(stage->left, a, a_rows, first_a, channel, true);
    copy_in(stage->right, b, b_rows, first_b, channel, true);
    multiply_stage(sums, stage, false);
  }
}

/// TILE rows of a result. Its sums are kept in global memory, so that no head is too large for the registers.
/// Only one thread ever touches each element.
typedef struct {
  GLOBAL double *values, *rooms;
  Rows rows;
  int first;
} Result;

/// Loops over the offsets `at` of the elements that this thread has in its row `i` of a result.
#define FOR_OWN_ELEMENTS(at, result, i)                                                                 \
  if ((result).first + ROW(i) < (result).rows.count)                                                    \
    for (s64 channel_ = COLUMN(0),                                                                      \
             at = row_start((result).rows, (result).first + ROW(i)) + channel_ * (result).rows.channel; \
         channel_ < (result).rows.depth; channel_ += SIDE, at += SIDE * (result).rows.channel)

FUNCTION void start_result(Result result, double room) {
  for (int i = 0; i < EACH; ++i) {
    FOR_OWN_ELEMENTS(at, result, i) {
      result.values[at] = 0;
      result.rooms[at] = room;
    }
  }
}

/// Adds the product of `factors` and TILE rows of `data` to the result.
FUNCTION void add_product(Result result, SHARED_POINTER Stage* stage, const Tile* factors,
                          GLOBAL const double* data, Rows rows, int first_row) {
  for (int channel = 0; channel < rows.depth; channel += TILE) {
    Tile sums;
    clear(&sums);
#pragma unroll 1
    for (int step = 0; step < TILE / STEP; ++step) {
      FOR_OWN(j) {
        if (j * SIDE / STEP != step) continue;
        FOR_OWN(i) {
          stage->left[COLUMN(j) % STEP * PITCH + ROW(i)] = factors->values[i][j];
          stage->left_rooms[COLUMN(j) % STEP * PITCH + ROW(i)] = factors->rooms[i][j];
        }
      }
      copy_in(stage->right, data, rows, first_row + step * STEP, channel, false);
      multiply_stage(&sums, stage, true);
    }
    FOR_OWN(i) {
      if (result.first + ROW(i) >= result.rows.count) continue;
      const s64 start = row_start(result.rows, result.first + ROW(i));
      // All of a row's loads come before its stores, so that they wait for memory together.
      FOR_OWN(j) {
        if (channel + COLUMN(j) >= rows.depth) continue;
        sums.values[i][j] += result.values[start + (channel + COLUMN(j)) * result.rows.channel];
        sums.rooms[i][j] += result.rooms[start + (channel + COLUMN(j)) * result.rows.channel];
      }
      FOR_OWN(j) {
        if (channel + COLUMN(j) >= rows.depth) continue;
        result.values[start + (channel + COLUMN(j)) * result.rows.channel] = sums.values[i][j];
        result.rooms[start + (channel + COLUMN(j)) * result.rows.channel] = sums.rooms[i][j];
      }
    }
  }
}
