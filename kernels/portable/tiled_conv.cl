// A convolution for any device, in any direction and layout, as an implicit GEMM on the tiled pipeline.
//
// An element's offset is the sum of a part from its row or column and a part from its place along K. A block
// keeps both in tables, so that it divides once for each index and not once for each element.
#include "params/tiled_conv.h"
#include "portable/tiled_pipeline.h"

typedef struct {
  s64 offset;
  int row, column;
} Part;

// The row of an index past its end. The host keeps real rows under half of this, so any sum stays outside.
#define NOWHERE (-(1 << 30))

FUNCTION s64 extent(Digits digits) { return digits.major * digits.h * digits.w; }

FUNCTION Part locate(Digits digits, Steps steps, s64 index, s64 end) {
  Part part = {0, NOWHERE, 0};
  if (index >= end) return part;
  const s64 pixels = digits.h * digits.w;
  const s64 quotient = index / (digits.major_is_fastest ? digits.major : pixels);
  const s64 major = digits.major_is_fastest ? index - quotient * digits.major : quotient;
  const s64 pixel = digits.major_is_fastest ? quotient : index - quotient * pixels;
  const s64 h = pixel / digits.w;
  const s64 w = pixel - h * digits.w;
  part.offset = major * steps.major + h * steps.h + w * steps.w;
  part.row = (int)(h * steps.row_per_h);
  part.column = (int)(w * steps.column_per_w);
  return part;
}

FUNCTION Part locate_outer(Digits digits, View view, s64 group, s64 index) {
  Part part = locate(digits, view.outer, index, extent(digits));
  part.offset += view.origin + group * view.group_step;
  part.row += part.row == NOWHERE ? 0 : (int)view.first_row;
  part.column += (int)view.first_column;
  return part;
}

// What one phase has along one axis. With no taps its sums are empty, and it writes zeros.
typedef struct {
  s64 positions, taps, first_tap, first_output;
} Phase;

FUNCTION Phase phase_of(Phases axis, s64 index) {
  Phase phase = {ceil_div(axis.input - index, axis.stride), 0, 0, 0};
  for (s64 tap = 0; tap < axis.filter && tap < axis.tap_step; ++tap) {
    const s64 reach = index + axis.pad - tap * axis.dilation;
    if (reach % axis.stride != 0) continue;
    phase.taps = ceil_div(axis.filter - tap, axis.tap_step);
    phase.first_tap = tap;
    phase.first_output = reach / axis.stride;
  }
  return phase;
}

FUNCTION ConvArguments narrow_to_phase(ConvArguments conv, s64 index) {
  const s64 row = index / conv.phases_w.count;
  const s64 column = index - row * conv.phases_w.count;
  const Phase h = phase_of(conv.phases_h, row);
  const Phase w = phase_of(conv.phases_w, column);
  conv.m.h = h.positions;
  conv.m.w = w.positions;
  conv.k.h = h.taps;
  conv.k.w = w.taps;
  conv.a.first_row = h.first_output;
  conv.a.first_column = w.first_output;
  conv.a.origin = h.first_output * conv.phases_h.y_stride + w.first_output * conv.phases_w.y_stride;
  conv.b.origin = h.first_tap * conv.phases_h.w_stride + w.first_tap * conv.phases_w.w_stride;
  conv.d.origin = row * conv.phases_h.x_stride + column * conv.phases_w.x_stride;
  return conv;
}

FUNCTION void gather(Word* bits, GLOBAL const Input* tensor, bool along_k, SHARED_POINTER const Part* outers,
                     SHARED_POINTER const Part* ks, u32 rows, u32 columns) {
  UNROLL for (int i = 0; i < LOADS; ++i) {
    const Part outer = outers[load_outer(along_k, i)];
    const Part k = ks[load_k(along_k, i)];
    const bool inside = (u32)(outer.row + k.row) < rows && (u32)(outer.column + k.column) < columns;
    bits[i] = inside ? tensor[outer.offset + k.offset] : 0;
  }
}

// Fills the table of the step from `first`: TILE_K parts for A, then as many for B.
FUNCTION void locate_step(SHARED_POINTER Part* ks, Digits k, Steps a, Steps b, s64 first, s64 end) {
  if (THREAD_INDEX < TILE_K) {
    ks[THREAD_INDEX] = locate(k, a, first + THREAD_INDEX, end);
    ks[TILE_K + THREAD_INDEX] = locate(k, b, first + THREAD_INDEX, end);
  }
}

// Of element (m, n) of a group's product, which lies at `offset`. `phase` is 0 unless there are phases.
FUNCTION Coordinates output_coordinates(ConvArguments conv, s64 group, s64 phase, s64 m, s64 n, s64 offset) {
  const View d = conv.d;
  // Only a filter's rows are not pixels.
  if (d.outer.row_per_h == 0) return coordinates(0, 0, offset);
  const Steps pixels = {d.rows * d.columns, d.outer.row_per_h * d.columns, d.outer.column_per_w, 0, 0};
  const s64 first = phase == 0 ? 0 : phase / conv.phases_w.count * d.columns + phase % conv.phases_w.count;
  return coordinates(0, first + locate(conv.m, pixels, m, m + 1).offset, group * extent(conv.n) + n);
}

// With one split it writes `d`; otherwise `partials`, for `sum_splits`.
KERNEL LAUNCH_BOUNDS tiled_conv(GLOBAL const Input* RESTRICT a, GLOBAL const Input* RESTRICT b,
                                GLOBAL Output* d, GLOBAL Sum* partials, ConvArguments whole,
                                s64 first_tile EPILOGUE_PARAMETERS) {
  SHARED Sum a_stages[2 * STAGE_SIZE] __attribute__((aligned(16)));
  SHARED Sum b_stages[2 * STAGE_SIZE] __attribute__((aligned(16)));
  SHARED Part outers[2 * TILE] __attribute__((aligned(16)));
  // Like the stages, one step's table is filled while the other is read.
  SHARED Part ks[2 * 2 * TILE_K] __attribute__((aligned(16)));

  const s64 tile = first_tile + BLOCK_INDEX;
  const s64 tiles_m = ceil_div(extent(whole.m), TILE);
  const s64 tiles_n = ceil_div(extent(whole.n), TILE);
  const s64 top = tile / tiles_n % tiles_m * TILE;
  const s64 left = tile % tiles_n * TILE;
  const s64 group = tile / tiles_n / tiles_m % whole.groups;
  // No direction has both splits and phases.
  const s64 share = tile / tiles_n / tiles_m / whole.groups;
  ConvArguments conv = whole;
  if (whole.phases_h.count > 0) conv = narrow_to_phase(whole, share);
  s64 k = conv.splits > 1 ? share * conv.split_depth : 0;
  const s64 end = min(k + conv.split_depth, extent(conv.k));

  if (THREAD_INDEX < TILE) {
    outers[THREAD_INDEX] = locate_outer(conv.m, conv.a, group, top + THREAD_INDEX);
    outers[TILE + THREAD_INDEX] = locate_outer(conv.n, conv.b, group, left + THREAD_INDEX);
  }
  locate_step(ks, conv.k, conv.a.inner, conv.b.inner, k, end);
  SYNC_BLOCK();

  Sum sums[OWNED][OWNED] = {{0}};
  Word a_bits[LOADS];
  Word b_bits[LOADS];
  gather(a_bits, a, conv.a_along_k, outers, ks, conv.a.rows, conv.a.columns);
  gather(b_bits, b, conv.b_along_k, outers + TILE, ks + TILE_K, conv.b.rows, conv.b.columns);
  int stage = 0;
  do {
    SHARED_POINTER Part* const next = ks + (stage == 0 ? 2 * TILE_K : 0);
    stash(a_stages + stage, a_bits, conv.a_along_k, A_TYPE);
    stash(b_stages + stage, b_bits, conv.b_along_k, B_TYPE);
    k += TILE_K;
    locate_step(next, conv.k, conv.a.inner, conv.b.inner, k, end);
    SYNC_BLOCK();
    gather(a_bits, a, conv.a_along_k, outers, next, conv.a.rows, conv.a.columns);
    gather(b_bits, b, conv.b_along_k, outers + TILE, next + TILE_K, conv.b.rows, conv.b.columns);
    multiply(sums, a_stages + stage, b_stages + stage);
    stage = STAGE_SIZE - stage;
  } while (k < end);

  SYNC_BLOCK();
  if (THREAD_INDEX < TILE) {
    outers[THREAD_INDEX] = locate_outer(conv.m, conv.d, group, top + THREAD_INDEX);
    outers[TILE + THREAD_INDEX] = locate(conv.n, conv.d.inner, left + THREAD_INDEX, extent(conv.n));
  }
  SYNC_BLOCK();
  const EpilogueMemory memory = EPILOGUE_MEMORY;
  UNROLL for (int i = 0; i < OWNED; ++i) {
    const Part row = outers[owned_index(THREAD_INDEX / SIDE, i)];
    UNROLL for (int j = 0; j < OWNED; ++j) {
      const Part column = outers[TILE + owned_index(THREAD_INDEX % SIDE, j)];
      if (row.row == NOWHERE || column.row == NOWHERE) continue;
      if (conv.splits > 1) {
        partials[share * conv.d_elements + row.offset + column.offset] = sums[i][j];
      } else {
        const Coordinates at =
            output_coordinates(conv, group, share, top + owned_index(THREAD_INDEX / SIDE, i),
                               left + owned_index(THREAD_INDEX % SIDE, j), row.offset + column.offset);
        d[row.offset + column.offset] = (Output)output_bits(finish(sums[i][j], at, 0, 1, 0, &memory));
      }
    }
  }
}

// Adds the splits in their order, so that every run gives the same bits.
KERNEL LAUNCH_BOUNDS sum_splits(GLOBAL const Sum* RESTRICT partials, GLOBAL Output* d, s64 splits,
                                s64 elements, s64 first_block EPILOGUE_PARAMETERS) {
  const EpilogueMemory memory = EPILOGUE_MEMORY;
  const s64 index = first_block * THREADS + GLOBAL_INDEX;
  if (index >= elements) return;
  Sum sum = 0;
  for (s64 split = 0; split < splits; ++split) sum += partials[split * elements + index];
  d[index] = (Output)output_bits(finish(sum, coordinates(0, 0, index), 0, 1, 0, &memory));
}
