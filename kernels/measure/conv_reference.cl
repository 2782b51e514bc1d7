// The reference convolution, in f64. Both inputs are first widened into [group][h][w][summed][kept], where
// one of the last two is a tensor's first axis and the other its channels. Each direction is then a sum of
// small matrix products, one for each pair of positions that the definition joins.
// The host defines SHARE, the rows and the columns that a thread computes.
#include "measure/numbers.h"
#include "measure/sweep.h"

KERNEL widen_image(GLOBAL double* wide, GLOBAL const u8* data, Tensor type, Image image) {
  FOR_EACH(index, image.groups * image.h * image.w * image.rows * image.columns) {
    const s64 line = index / image.columns, plane = line / image.rows;
    const s64 strip = plane / image.w, group = strip / image.h;
    const s64 offset = group * image.group_stride + (strip - group * image.h) * image.h_stride +
                       (plane - strip * image.w) * image.w_stride +
                       (line - plane * image.rows) * image.row_stride +
                       (index - line * image.columns) * image.column_stride;
    wide[index] = decode(&type, load_bits(&type, data, offset));
  }
}

/// Along one axis: where in A and in B the `term`th term of D's position `own` lies.
typedef struct {
  s64 a, b;
  bool exists;      // In backward-data a tap can fall between two positions of y.
  bool in_padding;  // Then only the other factor's position is valid: B's, or in backward-weight A's.
} Pair;

FUNCTION Pair pair_of(int direction, Window window, s64 own, s64 term) {
  Pair pair = {term, term, true, false};
  if (direction == BACKWARD_DATA) {
    const s64 scaled = own + window.pad - term * window.dilation;
    pair.a = scaled / window.stride;
    pair.exists = pair.a * window.stride == scaled;
    pair.in_padding = pair.a < 0 || pair.a >= window.outputs;
  } else if (direction == FORWARD) {
    pair.a = own * window.stride - window.pad + term * window.dilation;
    pair.in_padding = pair.a < 0 || pair.a >= window.inputs;
  } else {
    pair.b = term * window.stride - window.pad + own * window.dilation;
    pair.in_padding = pair.b < 0 || pair.b >= window.inputs;
  }
  return pair;
}

/// A bit for each of a matrix's `columns` that holds an infinity or a NaN.
FUNCTION int non_finite_columns(GLOBAL const double* matrix, Image image, const s64* columns) {
  int found = 0;
  for (s64 row = 0; row < image.rows; ++row, matrix += image.columns) {
#pragma unroll
    for (int i = 0; i < SHARE; ++i) found |= is_finite(matrix[columns[i]]) ? 0 : 1 << i;
  }
  return found;
}

/// Writes D in its own order in memory. The terms are dealt out to `parts` copies of it. Terms in the
/// padding are left out; `marks`, unless null, gets a 1 where such a term's other factor is not finite.
KERNEL convolve(GLOBAL double* RESTRICT out, GLOBAL u8* marks, GLOBAL const double* RESTRICT a_wide, Image a,
                GLOBAL const double* RESTRICT b_wide, Image b, Image d, int direction, Window down,
                Window across, s64 parts) {
  const s64 row_shares = (d.rows + SHARE - 1) / SHARE, column_shares = (d.columns + SHARE - 1) / SHARE;
  const s64 terms_h = direction == BACKWARD_WEIGHT ? a.h : b.h,
            terms_w = direction == BACKWARD_WEIGHT ? a.w : b.w;
  const s64 planes = d.groups * d.h * d.w;
  FOR_EACH(job, parts * planes * row_shares * column_shares) {
    const s64 column = job % column_shares, row = job / column_shares % row_shares * SHARE;
    const s64 plane = job / column_shares / row_shares % planes,
              part = job / column_shares / row_shares / planes;
    const s64 w = plane % d.w, h = plane / d.w % d.h, group = plane / d.w / d.h;
    s64 rows[SHARE], columns[SHARE];
    double sums[SHARE * SHARE] = {0};
    int marked_rows = 0, marked_columns = 0;
#pragma unroll
    for (int i = 0; i < SHARE; ++i) {
      rows[i] = min(row + i, d.rows - 1);
      columns[i] = min(column + i * column_shares, d.columns - 1);
    }
    for (s64 term = part; term < terms_h * terms_w; term += parts) {
      const Pair y = pair_of(direction, down, h, term / terms_w),
                 x = pair_of(direction, across, w, term % terms_w);
      if (!y.exists || !x.exists) continue;
      GLOBAL const double* left = a_wide + ((group * a.h + y.a) * a.w + x.a) * a.rows * a.columns;
      GLOBAL const double* right = b_wide + ((group * b.h + y.b) * b.w + x.b) * b.rows * b.columns;
      if (y.in_padding || x.in_padding) {
        if (marks && direction == BACKWARD_WEIGHT) marked_rows |= non_finite_columns(left, a, rows);
        if (marks && direction != BACKWARD_WEIGHT) marked_columns |= non_finite_columns(right, b, columns);
        continue;
      }
      for (s64 summed = 0; summed < a.rows; ++summed, left += a.columns, right += b.columns) {
#pragma unroll
        for (int i = 0; i < SHARE * SHARE; ++i) sums[i] += left[rows[i / SHARE]] * right[columns[i % SHARE]];
      }
    }
    // Past an edge, a thread writes the last row or column again, with the same value.
    const s64 corner = group * d.group_stride + h * d.h_stride + w * d.w_stride;
#pragma unroll
    for (int i = 0; i < SHARE * SHARE; ++i) {
      const s64 element = corner + rows[i / SHARE] * d.row_stride + columns[i % SHARE] * d.column_stride;
      out[part * planes * d.rows * d.columns + element] = sums[i];
      if (((marked_rows >> i / SHARE | marked_columns >> i % SHARE) & 1) != 0) marks[element] = 1;
    }
  }
}

KERNEL join_parts(GLOBAL double* out, s64 elements, s64 parts) {
  FOR_EACH(index, elements) {
    double sum = 0;
    for (s64 part = 0; part < parts; ++part) sum += out[part * elements + index];
    out[index] = sum;
  }
}
