// Reads, writes and rounds any element type by plain arithmetic. It shares nothing with the conversions
// in the kernels that it checks.
#pragma once

#include "measure/check_types.h"
#include "portable/dialect.h"

FUNCTION s64 offset_of(const Tensor* t, s64 batch, s64 row, s64 column) {
  return batch * t->batch_stride + row * t->pitch + column;
}

FUNCTION u32 load_bits(const Tensor* t, GLOBAL const u8* data, s64 offset) {
  if (t->bytes == 4) return ((GLOBAL const u32*)data)[offset];
  return t->bytes == 2 ? ((GLOBAL const u16*)data)[offset] : data[offset];
}

FUNCTION void store_bits(const Tensor* t, GLOBAL u8* data, s64 offset, u32 bits) {
  if (t->bytes == 4) {
    ((GLOBAL u32*)data)[offset] = bits;
  } else if (t->bytes == 2) {
    ((GLOBAL u16*)data)[offset] = (u16)bits;
  } else {
    data[offset] = (u8)bits;
  }
}

#ifdef __OPENCL_VERSION__
FUNCTION double power_of_two(int exponent) { return as_double((s64)(exponent + 1023) << 52); }
FUNCTION int binade(double value) { return (int)((as_long(value) >> 52) & 2047) - 1023; }
/// Exact below 2^51. PoCL's `rint` took most of the time of a fill.
FUNCTION double whole(double value) { return value + 0x1.8p52 - 0x1.8p52; }
#else
FUNCTION double power_of_two(int exponent) { return __longlong_as_double((s64)(exponent + 1023) << 52); }
FUNCTION int binade(double value) { return (int)((__double_as_longlong(value) >> 52) & 2047) - 1023; }
FUNCTION double whole(double value) { return rint(value); }
#endif

FUNCTION double infinity(void) { return FLOAT_FROM_BITS(0x7f800000); }
FUNCTION bool is_finite(double value) { return fabs(value) < infinity(); }
FUNCTION int min_exponent(const Tensor* t) { return 2 - (1 << (t->exponent_bits - 1)); }

FUNCTION double decode(const Tensor* t, u32 bits) {
  if (t->exponent_bits == 0) return t->bytes == 1 ? (double)(s8)bits : (double)(s32)bits;
  if (t->bytes == 4) return FLOAT_FROM_BITS(bits);
  const u32 one = 1u << t->fraction_bits;
  const u32 fraction = bits & (one - 1);
  const int field = (int)(bits >> t->fraction_bits) & ((1 << t->exponent_bits) - 1);
  double magnitude = (double)(field == 0 ? fraction : one + fraction) *
                     power_of_two(max(field - 1, 0) + min_exponent(t) - t->fraction_bits);
  if (magnitude > t->max_value) magnitude = fraction == 0 ? infinity() : FLOAT_FROM_BITS(0x7fc00000);
  return bits >> (8 * t->bytes - 1) != 0 ? -magnitude : magnitude;
}

/// The value of the type that is nearest, with ties to even.
FUNCTION double nearest(const Tensor* t, double value) {
  if (t->exponent_bits == 0) return fmin(fmax(whole(value), -t->max_value - 1), t->max_value);
  const int last_place = max(binade(value), min_exponent(t)) - t->fraction_bits;
  const double rounded = whole(value * power_of_two(-last_place)) * power_of_two(last_place);
  if (fabs(rounded) <= t->max_value) return rounded;
  return copysign(t->saturates ? t->max_value : infinity(), rounded);
}

/// The bits of a finite value that the type holds exactly.
FUNCTION u32 encode(const Tensor* t, double value) {
  if (t->exponent_bits == 0) return (u32)(s32)value;
  const int exponent = max(binade(value), min_exponent(t));
  const u32 significand = (u32)(fabs(value) * power_of_two(t->fraction_bits - exponent));
  const u32 sign = value < 0 ? 1u << (8 * t->bytes - 1) : 0;
  return sign | (((u32)(exponent - min_exponent(t)) << t->fraction_bits) + significand);
}
