// Converts elements to and from f32. It needs no device support for the narrow types, and has no branches
// on values, so under OpenCL a source may define LANES first to get the same functions on vectors.
#pragma once

#include "portable/dialect.h"

#define PASTE_EXPANDED(left, right) left##right
#define PASTE(left, right) PASTE_EXPANDED(left, right)

// A `Word` holds an integer, or the bits of an element with zeros above them.
#ifdef LANES
#define VECTOR_OF(type) PASTE(type, LANES)
typedef VECTOR_OF(float) Real;
typedef VECTOR_OF(int) Word;
#define REAL_FROM_BITS(bits) VECTOR_OF(as_float)(bits)
#define BITS_FROM_REAL(value) VECTOR_OF(as_int)(value)
#define TO_REAL(value) VECTOR_OF(convert_float)(value)
#define TO_WORD(value) VECTOR_OF(convert_int)(value)
#else
typedef float Real;
typedef s32 Word;
#define REAL_FROM_BITS(bits) FLOAT_FROM_BITS(bits)
#define BITS_FROM_REAL(value) ((s32)BITS_FROM_FLOAT(value))
#define TO_REAL(value) ((float)(value))
#define TO_WORD(value) ((s32)(value))
#endif

// Every `type` parameter is one of these, and known when compiling.
enum { TYPE_f32, TYPE_f16, TYPE_bf16, TYPE_fp8, TYPE_bf8, TYPE_i8, TYPE_i32 };

#define BYTES_OF(type) \
  ((type) == TYPE_f32 || (type) == TYPE_i32 ? 4 : (type) == TYPE_f16 || (type) == TYPE_bf16 ? 2 : 1)
#define F32_MAGNITUDE 0x7fffffff
#define F32_INFINITY 0x7f800000
#define F32_NAN 0x7fc00000
#define I32_MAX 0x7fffffff
#define I32_MIN (-I32_MAX - 1)

FUNCTION bool is_integer(int type) { return type == TYPE_i8 || type == TYPE_i32; }
FUNCTION float power_of_two(int exponent) { return FLOAT_FROM_BITS((exponent + 127) << 23); }

FUNCTION int load_bits_at(GLOBAL const u8* tensor, int type, s64 index) {
  if (BYTES_OF(type) == 4) return ((GLOBAL const int*)tensor)[index];
  return BYTES_OF(type) == 2 ? ((GLOBAL const u16*)tensor)[index] : tensor[index];
}

FUNCTION void store_bits_at(GLOBAL u8* tensor, int type, s64 index, int bits) {
  if (BYTES_OF(type) == 4) ((GLOBAL int*)tensor)[index] = bits;
  if (BYTES_OF(type) == 2) ((GLOBAL u16*)tensor)[index] = (u16)bits;
  if (BYTES_OF(type) == 1) tensor[index] = (u8)bits;
}

// The value of a narrow float's `code`, which is finite and has no sign.
FUNCTION Real decode_magnitude(Word code, int fraction_bits, int bias) {
  const Real normal = REAL_FROM_BITS((code << (23 - fraction_bits)) + ((127 - bias) << 23));
  return code < (1 << fraction_bits) ? TO_REAL(code) * power_of_two(1 - bias - fraction_bits) : normal;
}

// The nearest code, ties to even, for the bits of an f32 that has no sign; at most `largest`.
FUNCTION Word encode_magnitude(Word bits, int fraction_bits, int bias, int largest) {
  const int dropped = 23 - fraction_bits;
  const Word rebiased = bits - ((127 - bias) << 23);
  const Word normal = (rebiased + ((1 << (dropped - 1)) - 1) + ((rebiased >> dropped) & 1)) >> dropped;
  // A sum with this has the subnormals' spacing, so the addition does the rounding.
  const Real anchor = (Real)power_of_two(24 - bias - fraction_bits);
  const Word subnormal = BITS_FROM_REAL(REAL_FROM_BITS(bits) + anchor) - BITS_FROM_REAL(anchor);
  return rebiased < (1 << 23) ? subnormal : normal < largest ? normal : (Word)largest;
}

FUNCTION Real decode_f16(Word bits) {
#ifdef __CUDA_ARCH__
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((u16)bits));
#else
  const Word code = bits & 0x7fff;
  Real value = code >= 0x7c00 ? REAL_FROM_BITS((code << 13) | F32_INFINITY) : decode_magnitude(code, 10, 15);
  value = bits != code ? -value : value;
#endif
  return value;
}

FUNCTION Real decode_fp8(Word bits) {
  const Word code = bits & 0x7f;
  const Real value = code == 0x7f ? (Real)FLOAT_FROM_BITS(F32_NAN) : decode_magnitude(code, 3, 7);
  return bits != code ? -value : value;
}

FUNCTION Word decode_integer(int type, Word bits) { return type == TYPE_i8 ? (bits ^ 0x80) - 0x80 : bits; }

FUNCTION Real decode(int type, Word bits) {
  if (type == TYPE_f32) return REAL_FROM_BITS(bits);
  if (type == TYPE_bf16) return REAL_FROM_BITS(bits << 16);
  if (type == TYPE_f16) return decode_f16(bits);
  if (type == TYPE_bf8) return decode_f16(bits << 8);
  if (type == TYPE_fp8) return decode_fp8(bits);
  return TO_REAL(decode_integer(type, bits));
}

// Saturates.
FUNCTION Word encode_integer(int type, Word value) {
  if (type == TYPE_i32) return value;
  return (value > 127 ? (Word)127 : value < -128 ? (Word)(-128) : value) & 0xff;
}

// Ties go to even, values out of range saturate, and NaN gives zero.
FUNCTION Word round_to_integer(Real value) {
  const float limit = power_of_two(31);
  const Word rounded = TO_WORD(rint(fabs(value) < limit ? value : (Real)0));
  return value >= limit ? (Word)I32_MAX : value <= -limit ? (Word)I32_MIN : rounded;
}

// Rounds to nearest even. The 16-bit floats overflow to infinity; the 8-bit ones and integers saturate.
FUNCTION Word encode(int type, Real value) {
  if (type == TYPE_f32) return BITS_FROM_REAL(value);
  if (is_integer(type)) return encode_integer(type, round_to_integer(value));
  const Word bits = BITS_FROM_REAL(value);
  const Word magnitude = bits & F32_MAGNITUDE;
  const Word number = magnitude > F32_INFINITY ? (Word)0 : magnitude;
  Word code;
  if (type == TYPE_bf16) code = (number + 0x7fff + ((number >> 16) & 1)) >> 16;
  if (type == TYPE_f16) code = encode_magnitude(number, 10, 15, 0x7c00);
  if (type == TYPE_bf8) code = encode_magnitude(number, 2, 15, 0x7b);
  if (type == TYPE_fp8) code = encode_magnitude(number, 3, 7, 0x7e);
  // In all four, a code of all ones is NaN.
  const int sign = type == TYPE_bf16 || type == TYPE_f16 ? 0x8000 : 0x80;
  return (magnitude != number ? (Word)(sign - 1) : code) | ((bits >> 31) & sign);
}

FUNCTION Word add_saturating(Word left, Word right) {
  const Word highest = I32_MAX - (right > 0 ? right : (Word)0);
  const Word lowest = I32_MIN - (right < 0 ? right : (Word)0);
  return (left > highest ? highest : left < lowest ? lowest : left) + right;
}

// The bits of alpha * sum + beta * c, for a sum of integers and the bits of c.
FUNCTION Word integer_result(int type, Word sum, Word c, float alpha, float beta) {
  // f32 would lose the low bits of large sums.
  if (is_integer(type) && alpha == 1 && (beta == 0 || beta == 1)) {
    return encode_integer(type, add_saturating(sum, decode_integer(type, c)));
  }
  return encode(type, alpha * TO_REAL(sum) + beta * decode(type, c));
}
