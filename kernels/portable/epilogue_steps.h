// The primitive steps of an epilogue program, in f32. A comparison gives 1 or 0, and `min` and `max` keep a
// NaN.
//
// Under CUDA, EPILOGUE_APPROXIMATES puts the special function unit in the place of the library's functions,
// which take several times the instructions. They are then within a relative 2^-14, which is less than the
// rounding of the inputs of such a product.
#pragma once

#include "portable/elements.h"
#include "portable/fast_math.h"

FUNCTION Real step_add(Real a, Real b) { return a + b; }
FUNCTION Real step_sub(Real a, Real b) { return a - b; }
FUNCTION Real step_mul(Real a, Real b) { return a * b; }
FUNCTION Real step_less(Real a, Real b) { return a < b ? (Real)1 : (Real)0; }
FUNCTION Real step_less_equal(Real a, Real b) { return a <= b ? (Real)1 : (Real)0; }
FUNCTION Real step_equal(Real a, Real b) { return a == b ? (Real)1 : (Real)0; }
FUNCTION Real step_where(Real condition, Real a, Real b) { return condition != 0 ? a : b; }
FUNCTION Real step_neg(Real a) { return -a; }
FUNCTION Real step_abs(Real a) { return fabs(a); }
FUNCTION Real step_log(Real a) { return log(a); }
FUNCTION Real step_sqrt(Real a) { return sqrt(a); }
FUNCTION Real step_round(Real a, int type) {
#if __CUDA_ARCH__ >= 800
  // The first operand goes into the high half, which for bf16 is its place in an f32.
  u32 pair;
  if (type == TYPE_bf16) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(a), "f"(0.0f));
    return FLOAT_FROM_BITS(pair);
  }
  if (type == TYPE_f16) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(0.0f), "f"(a));
    return decode(type, pair);
  }
#endif
  return decode(type, encode(type, a));
}

#if __CUDA_ARCH__ >= 800
FUNCTION float step_min(float a, float b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
FUNCTION float step_max(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
// Within two units in the last place, and with no call to a slow path.
FUNCTION float step_div(float a, float b) {
  asm("div.full.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
#else
FUNCTION Real step_min(Real a, Real b) { return a < b || a != a ? a : b; }
FUNCTION Real step_max(Real a, Real b) { return a > b || a != a ? a : b; }
FUNCTION Real step_div(Real a, Real b) { return a / b; }
#endif

#if __CUDA_ARCH__ >= 800 && EPILOGUE_APPROXIMATES
FUNCTION float step_exp(float a) { return fast_exp2(a * 1.44269504f); }
FUNCTION float step_sigmoid(float a) { return fast_reciprocal(1 + fast_exp2(a * -1.44269504f)); }

// Near zero both formulas cancel, and there the function is a straight line.
FUNCTION float step_tanh(float a) {
  const float far = 1 - 2 * fast_reciprocal(1 + fast_exp2(a * 2.88539008f));
  return fabs(a) < 0x1p-7f ? a : far;
}
// A minimax fit to log2(erfc(s x)) / x, which keeps falling beyond the range of the fit. The constant `s`
// goes into its coefficients.
FUNCTION float erfc_slope(float x, float s) {
  const float s2 = s * s, s4 = s2 * s2;
  const float high = (-0.00295714312f * s4 * s * x + 0.0296470970f * s4) * x - 0.148750991f * s2 * s;
  return (high * x - 0.918458760f * s2) * x - 1.62789881f * s;
}
FUNCTION float step_erf(float a) {
  const float x = fabs(a);
  const u32 far =
      BITS_FROM_FLOAT(1 - fast_exp2(erfc_slope(x, 1) * x)) | (BITS_FROM_FLOAT(a) & ~F32_MAGNITUDE);
  return x < 0x1p-7f ? a * 1.12837917f : FLOAT_FROM_BITS(far);
}
FUNCTION float step_normal_cdf(float a) {
  const float tail = fast_exp2(erfc_slope(fabs(a), 0.70710678f) * fabs(a) - 1);
  return a > 0 ? 1 - tail : tail;
}
#else
FUNCTION Real step_exp(Real a) { return exp(a); }
FUNCTION Real step_sigmoid(Real a) { return step_div((Real)1, 1 + exp(-a)); }
FUNCTION Real step_tanh(Real a) { return tanh(a); }
FUNCTION Real step_erf(Real a) { return erf(a); }
FUNCTION Real step_normal_cdf(Real a) { return erf(a * 0.70710678f) * 0.5f + 0.5f; }
#endif
