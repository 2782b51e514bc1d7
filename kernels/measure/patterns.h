// The values of the inputs that a problem is checked on. docs/reference/method.md says what each pattern is
// for.
//
// A line is all the elements of an input that one row or column of D can depend on: a row of A, a column of
// B, a filter, an image, or in backward-weight a channel. A cell is a line's elements at one pixel or tap.
#pragma once

#include "measure/numbers.h"

/// Where an element lies in its input.
typedef struct {
  s64 index;
  s64 k;  // Along the axis that is summed over.
  s64 batch, line;
  s64 h, w;
  s64 depth, height, width;  // The extents of k, h and w.
  bool never_zero;
} Site;

/// A 64-bit mixer with SplitMix64's constants.
FUNCTION u64 mix_bits(u64 x) {
  x *= 0x9e3779b97f4a7c15UL;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9UL;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebUL;
  return x ^ (x >> 31);
}

/// In [0, 1), from the upper half of the bits.
FUNCTION double uniform_of(u64 random) { return (double)(u32)(random >> 32) * power_of_two(-32); }

FUNCTION double uniform_value(FillRule rule, u64 random) {
  const double value = (2 * uniform_of(random) - 1) * rule.range;
  return fabs(value) < rule.least ? 0 : value;
}

FUNCTION double sparse_integer(FillRule rule, Site site, u64 random) {
  if (uniform_of(random) >= rule.density && !site.never_zero) return 0;
  const int magnitude =
      (site.k & 1) == rule.wide_parity ? 2049 | (int)(random & 2047) : 1 + (int)(random & 1);
  return (random & 4096) != 0 ? magnitude : -magnitude;
}

FUNCTION bool has_long_sums(s64 line) { return (line & 1) != 0; }

/// From -24 to 24, which is beyond f16's range at both ends.
FUNCTION int wide_exponent(s64 key) { return (int)((u32)mix_bits(key + 1) % 49) - 24; }

/// One input is dense. In a line of the other, the selector, either just one element is not zero, so that
/// each result is a single product that f32 holds exactly, or many are, so that it is a long sum.
FUNCTION double precise_factor(FillRule rule, Site site, u64 random) {
  const bool in_long_sum = rule.is_selector && rule.density > 0 && has_long_sums(site.line);
  if (in_long_sum && uniform_of(random) >= rule.density) return 0;
  if (rule.is_selector && !in_long_sum) {
    const s64 chosen =
        (s64)(uniform_of(mix_bits(~site.line)) * (double)(site.height * site.width * site.depth));
    if ((site.h * site.width + site.w) * site.depth + site.k != chosen) return 0;
  }
  int bits = rule.factor_bits;
  if (bits == 24 && !in_long_sum) {
    // The 24 bits of a product come from the dense factor, from the selector's, or half from each.
    const int source = (int)(site.k % 3);
    bits = source == 2 ? 12 : source == rule.is_selector ? 24 : 1;
  }
  const u32 highest = 1u << (bits - 1);
  // The two inputs' exponents cancel along k, so that all the terms of a long sum count.
  const int along_k = rule.scales_lines ? 0 : wide_exponent(site.k);
  const int of_line = rule.is_selector || rule.scales_lines ? wide_exponent(site.line << 32) : 0;
  const int exponent = of_line + (rule.is_selector ? -along_k : along_k);
  return (double)(highest | ((u32)random & (highest - 1)) | 1) * power_of_two(exponent + 1 - bits);
}

/// The edges take turns, since only some of a convolution's outputs depend on an edge.
FUNCTION bool is_on_non_finite_edge(FillRule rule, Site site) {
  const s64 line = site.line + site.batch;
  if (rule.line_period == 0 || line % rule.line_period != rule.first_line) return false;
  const s64 edge = line / rule.line_period % 4;
  if (edge < 2) return edge == 0 ? site.w == site.width - 1 : site.h == site.height - 1;
  return (edge == 2 ? site.w : site.h) == 0;
}

/// Either infinity, or the NaN whose fraction is all ones, which careless rounding turns into a zero.
FUNCTION u32 non_finite_bits(const Tensor* tensor, u64 random) {
  const u32 sign = 1u << (8 * tensor->bytes - 1);
  const u32 infinite = sign - (1u << tensor->fraction_bits);
  // fp8 has no infinity.
  if ((random & 1) != 0 || decode(tensor, infinite) != infinity()) return sign - 1;
  return (random & 2) != 0 ? sign | infinite : infinite;
}

FUNCTION u32 pattern_bits(const Tensor* tensor, FillRule rule, Site site) {
  if (rule.non_finite_cells > 0 || rule.line_period > 0) {
    const u64 of_cell = mix_bits(~rule.seed - ((site.line * site.height + site.h) * site.width + site.w));
    if (uniform_of(of_cell) < rule.non_finite_cells || is_on_non_finite_edge(rule, site))
      return non_finite_bits(tensor, of_cell);
  }
  const u64 random = mix_bits(rule.seed + site.index);
  const double value = rule.factor_bits > 0 ? precise_factor(rule, site, random)
                       : rule.density > 0   ? sparse_integer(rule, site, random)
                                            : uniform_value(rule, random);
  return encode(tensor, nearest(tensor, value));
}
