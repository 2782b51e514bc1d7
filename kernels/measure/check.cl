// Fills inputs, and compares outputs with a reference. The host defines THREADS, the size of a block.
#include "measure/patterns.h"
#include "measure/sweep.h"

KERNEL fill(GLOBAL u8* data, Tensor tensor, FillRule rule) {
  const s64 depth = rule.k_is_column ? tensor.columns : tensor.rows;
  FOR_EACH(index, tensor.batch * tensor.rows * tensor.columns) {
    const s64 line = index / tensor.columns, column = index - line * tensor.columns;
    const s64 batch = line / tensor.rows, row = line - batch * tensor.rows;
    const s64 k = rule.k_is_column ? column : row;
    const Site site = {index, k, batch, rule.k_is_column ? row : column, 0, 0, depth, 1, 1, k == depth - 1};
    store_bits(&tensor, data, offset_of(&tensor, batch, row, column), pattern_bits(&tensor, rule, site));
  }
}

/// Fills a dense tensor whose rows are summed over. The last is never zero from `dense_h` and `dense_w` on.
KERNEL fill_image(GLOBAL u8* data, Tensor tensor, Image image, FillRule rule, s64 dense_h, s64 dense_w) {
  // Divisions take most of the time, and the other patterns need none for most elements.
  const bool needs_place =
      rule.is_selector || rule.scales_lines || rule.non_finite_cells > 0 || rule.line_period > 0;
  FOR_EACH(index, tensor.columns) {
    Site site = {index, index / image.row_stride % image.rows, 0, 0, 0, 0, image.rows, image.h, image.w,
                 false};
    if (needs_place || site.k == image.rows - 1) {
      site.line = index / image.group_stride % image.groups * image.columns +
                  index / image.column_stride % image.columns;
      site.h = index / image.h_stride % image.h;
      site.w = index / image.w_stride % image.w;
      site.never_zero = site.k == image.rows - 1 && site.h >= dense_h && site.w >= dense_w;
    }
    store_bits(&tensor, data, index, pattern_bits(&tensor, rule, site));
  }
}

FUNCTION Tally empty_tally(void) {
  const Tally tally = {0, -1, -1, 0, 0, 0, 0, 0};
  return tally;
}

FUNCTION void note_fault(Tally* tally, s64 index, double difference, double actual, double expected) {
  if (difference <= tally->worst_difference) return;
  tally->worst_index = index;
  tally->worst_difference = difference;
  tally->worst_actual = actual;
  tally->worst_expected = expected;
}

FUNCTION void write_block_tally(GLOBAL Tally* out, SHARED_POINTER Tally* all, Tally own) {
  all[THREAD_INDEX] = own;
  SYNC_BLOCK();
  if (THREAD_INDEX != 0) return;
  for (int i = 1; i < THREADS; ++i) {
    const Tally other = all[i];
    own.faults += other.faults;
    own.checksum += other.checksum;
    own.max_difference = fmax(own.max_difference, other.max_difference);
    own.max_expected = fmax(own.max_expected, other.max_expected);
    note_fault(&own, other.worst_index, other.worst_difference, other.worst_actual, other.worst_expected);
  }
  out[BLOCK_INDEX] = own;
}

/// An element passes if it is the correct rounding of some value within the slack of the reference. Where
/// that is not finite, any infinity or NaN passes, as it also does where `may_be_non_finite` has a mark. Each
/// element is poisoned again once read, so that `scan` can then demand poison everywhere.
KERNEL compare(GLOBAL Tally* tallies, GLOBAL u8* data, Tensor tensor, GLOBAL const double* reference,
               GLOBAL const u8* may_be_non_finite, GLOBAL const double* rooms, int is_uncertain, double slack,
               double relative_slack, double long_sum_slack, Lines lines, u32 poison) {
  SHARED Tally all[THREADS];
  Tally tally = empty_tally();
  FOR_EACH(index, tensor.batch * tensor.rows * tensor.columns) {
    const s64 line = index / tensor.columns, batch = line / tensor.rows;
    const s64 offset = offset_of(&tensor, batch, line - batch * tensor.rows, index - line * tensor.columns);
    const double actual = decode(&tensor, load_bits(&tensor, data, offset));
    store_bits(&tensor, data, offset, poison);

    const double exact = reference[index];
    const double own_room = rooms ? rooms[index] : 0;
    if (!is_finite(own_room)) continue;
    if (!is_finite(actual) && (!is_finite(exact) || (may_be_non_finite && may_be_non_finite[index])))
      continue;
    if (!is_finite(exact)) {
      ++tally.faults;
      tally.max_difference = infinity();
      note_fault(&tally, index, infinity(), actual, exact);
      continue;
    }
    const bool is_long_sum = long_sum_slack > 0 && has_long_sums(index / lines.stride % lines.count);
    const double room =
        own_room + slack + (relative_slack + (is_long_sum ? long_sum_slack : 0)) * fabs(exact);
    const double expected = fabs(exact) > tensor.max_value ? nearest(&tensor, exact) : exact;
    const double difference = actual == expected ? 0 : isnan(actual) ? infinity() : fabs(actual - expected);
    const double size = fabs(expected) < tensor.max_value ? fabs(expected) : tensor.max_value;
    // A comparison that could go either way leaves a wide room, which is no error.
    const double error = is_uncertain ? difference - own_room : difference;
    if (error > tally.max_difference) tally.max_difference = error;
    if (size > tally.max_expected) tally.max_expected = size;
    // A value within the slack is its own rounding, which saves most elements the work.
    if (actual >= exact - room && actual <= exact + room) continue;
    if (!(actual >= nearest(&tensor, exact - room) && actual <= nearest(&tensor, exact + room))) {
      ++tally.faults;
      note_fault(&tally, index, difference, actual, expected);
    }
  }
  write_block_tally(tallies, all, tally);
}

/// Checksums the words, and counts those that are not poison. The worst is the first.
KERNEL scan(GLOBAL Tally* tallies, GLOBAL const u64* words, s64 count, u64 poison) {
  SHARED Tally all[THREADS];
  Tally tally = empty_tally();
  FOR_EACH(index, count) {
    const u64 word = words[index];
    tally.checksum += mix_bits(word + 0x632be59bd9b4e019UL * index);
    if (word != poison && tally.faults++ == 0) note_fault(&tally, index, (double)(count - index), 0, 0);
  }
  write_block_tally(tallies, all, tally);
}
