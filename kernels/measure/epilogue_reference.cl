// The right results of an epilogue program, by interval arithmetic in f64. The program is data, so that one
// binary checks them all. The host defines MOST_STEPS, and STEP_name for each kind of step.
#include "measure/numbers.h"
#include "measure/sweep.h"

/// Holds every value that a correct kernel can have. One that is unknown has no bounds.
typedef struct {
  double low, high;
} Interval;

FUNCTION Interval between(double one, double other) {
  const bool is_known = fabs(one) <= 0x1.fffffep127 && fabs(other) <= 0x1.fffffep127;
  const Interval interval = {is_known ? fmin(one, other) : -infinity(),
                             is_known ? fmax(one, other) : infinity()};
  return interval;
}

FUNCTION Interval unknown(void) { return between(infinity(), 0); }
FUNCTION Interval exactly(double value) { return between(value, value); }
FUNCTION Interval hull(Interval a, Interval b) { return between(fmin(a.low, b.low), fmax(a.high, b.high)); }
FUNCTION double magnitude(Interval a) { return fmax(fabs(a.low), fabs(a.high)); }

/// Adds a relative error, and what a kernel loses if it flushes subnormals.
FUNCTION Interval widened(Interval a, double error) {
  const double room = magnitude(a) == 0 ? 0 : error * magnitude(a) + 0x1p-126;
  return between(a.low - room, a.high + room);
}

FUNCTION Interval truth(bool surely, bool possibly) { return between(surely ? 1 : 0, possibly ? 1 : 0); }
FUNCTION double logistic(double x) { return 1 / (1 + exp(-x)); }

/// `error` is the relative one of the transcendental functions. An exponential also magnifies the rounding of
/// its argument.
FUNCTION Interval evaluate(int kind, const Tensor* type, Interval a, Interval b, Interval c, double error) {
  const double rounding = 0x1p-23;
  if (kind == STEP_where) return a.low > 0 || a.high < 0 ? b : magnitude(a) == 0 ? c : hull(b, c);
  if (!is_finite(a.low) || !is_finite(b.low)) return unknown();
  switch (kind) {
    case STEP_add:
      return widened(between(a.low + b.low, a.high + b.high), rounding);
    case STEP_sub:
      return widened(between(a.low - b.high, a.high - b.low), rounding);
    case STEP_mul:
      return widened(hull(between(a.low * b.low, a.low * b.high), between(a.high * b.low, a.high * b.high)),
                     rounding);
    case STEP_div:
      if (b.low <= 0 && b.high >= 0) return unknown();
      return widened(hull(between(a.low / b.low, a.low / b.high), between(a.high / b.low, a.high / b.high)),
                     4 * rounding);
    case STEP_min:
      return between(fmin(a.low, b.low), fmin(a.high, b.high));
    case STEP_max:
      return between(fmax(a.low, b.low), fmax(a.high, b.high));
    case STEP_less:
      return truth(a.high < b.low, a.low < b.high);
    case STEP_less_equal:
      return truth(a.high <= b.low, a.low <= b.high);
    case STEP_equal:
      return truth(a.high <= b.low && b.high <= a.low, a.low <= b.high && b.low <= a.high);
    case STEP_neg:
      return between(-a.low, -a.high);
    case STEP_abs:
      return between(a.low < 0 && a.high > 0 ? 0 : fmin(fabs(a.low), fabs(a.high)), magnitude(a));
    case STEP_exp:
      return widened(between(exp(a.low), exp(a.high)), error + fmin(magnitude(a), 128.0) * rounding);
    case STEP_log:
      return widened(between(log(a.low), log(a.high)), error);
    case STEP_sqrt:
      return widened(between(sqrt(a.low), sqrt(a.high)), 4 * rounding);
    case STEP_tanh:
      return widened(between(tanh(a.low), tanh(a.high)), error);
    case STEP_erf:
      return widened(between(erf(a.low), erf(a.high)), error);
    case STEP_sigmoid:
      return widened(between(logistic(a.low), logistic(a.high)),
                     error + fmin(magnitude(a), 128.0) * rounding);
    case STEP_normal_cdf: {
      const double scale = 0.70710678118654752;
      const Interval odd = widened(between(erf(a.low * scale), erf(a.high * scale)), error);
      return widened(between((1 + odd.low) / 2, (1 + odd.high) / 2), 4 * rounding);
    }
    case STEP_round:
      return between(nearest(type, a.low), nearest(type, a.high));
    default:
      return a;
  }
}

#define INPUT GLOBAL const u8*

/// Gives the middle and the half width of step `last`, for each element. `sums` is the product's reference,
/// which a kernel may miss by its slack. With `by_rows`, the results are so whatever the order of that
/// reference.
KERNEL run_steps(GLOBAL double* values, GLOBAL double* rooms, int by_rows, GLOBAL const double* sums,
                 GLOBAL const u8* may_be_non_finite, double slack, double relative_slack, Grid grid,
                 GLOBAL const ReferenceStep* steps, int last, double error, INPUT input_0, INPUT input_1,
                 INPUT input_2, INPUT input_3, INPUT input_4, INPUT input_5, INPUT input_6, INPUT input_7,
                 INPUT input_8, INPUT input_9, INPUT input_10, INPUT input_11) {
  INPUT inputs[] = {input_0, input_1, input_2, input_3, input_4,  input_5,
                    input_6, input_7, input_8, input_9, input_10, input_11};
  FOR_EACH(index, grid.batch * grid.rows * grid.columns) {
    const s64 line = index / grid.columns, column = index - line * grid.columns;
    const s64 batch = line / grid.rows, row = line - batch * grid.rows, image = row / grid.image_rows;
    const s64 offset = batch * grid.batch_stride + image * grid.image_stride +
                       (row - image * grid.image_rows) * grid.row_stride + column * grid.column_stride;
    const s64 place = grid.is_matrix ? index : offset;
    const double room = slack + relative_slack * fabs(sums[place]);
    Interval found[MOST_STEPS];
    found[0] = may_be_non_finite && may_be_non_finite[place]
                   ? unknown()
                   : between(sums[place] - room, sums[place] + room);
    for (int i = 1; i <= last; ++i) {
      const ReferenceStep step = steps[i];
      if (step.kind == STEP_constant) {
        found[i] = exactly(step.number);
      } else if (step.input >= 0) {
        const s64 at = step.kind == STEP_tensor       ? offset
                       : step.kind == STEP_per_row    ? line
                       : step.kind == STEP_per_column ? column
                                                      : 0;
        found[i] = exactly(decode(&step.tensor, load_bits(&step.tensor, inputs[step.input], at)));
      } else {
        found[i] = evaluate(step.kind, &step.tensor, found[step.arguments[0]], found[step.arguments[1]],
                            found[step.arguments[2]], error);
      }
    }
    const Interval result = found[last];
    values[by_rows ? index : place] = is_finite(result.low) ? (result.low + result.high) / 2 : 0;
    rooms[by_rows ? index : place] = (result.high - result.low) / 2;
  }
}

/// Of a total and one more part. Every reduction rises with both.
FUNCTION double combined(int kind, double total, double part) {
  if (kind == STEP_row_max) return fmax(total, part);
  if (kind == STEP_row_logsumexp) return fmax(total, part) + log1p(exp(-fabs(total - part)));
  return total + part;
}

/// Reduces each `together` parts of every element. `rounding` is the share of each part that a kernel may
/// lose in a sum, or zero where the parts already have that room. `error` is the relative one of an
/// exponential.
KERNEL reduce_intervals(GLOBAL double* totals, GLOBAL double* total_rooms, GLOBAL const double* values,
                        GLOBAL const double* rooms, s64 parts, s64 elements, s64 part_stride,
                        s64 element_stride, s64 together, int kind, double rounding, double error) {
  FOR_EACH(index, (parts + together - 1) / together * elements) {
    const s64 group = index / elements, element = index - group * elements, first = group * together;
    double low = 0, high = 0;
    bool is_known = true;
    for (s64 part = first; part < min(parts, first + together); ++part) {
      const s64 at = part * part_stride + element * element_stride;
      const double value = values[at];
      // A relative error of an exponential is an absolute one of its logarithm.
      const double lost = kind == STEP_row_max || rounding == 0 ? 0
                          : kind == STEP_row_logsumexp          ? rounding + error + 0x1p-21 * fabs(value)
                                                                : rounding * fabs(value);
      const double room = rooms[at] + lost;
      is_known = is_known && is_finite(room);
      low = part == first ? value - room : combined(kind, low, value - room);
      high = part == first ? value + room : combined(kind, high, value + room);
    }
    totals[index] = is_known ? (low + high) / 2 : 0;
    total_rooms[index] = is_known ? (high - low) / 2 : infinity();
  }
}
