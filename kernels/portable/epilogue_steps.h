// The primitive steps of an epilogue program, in f32. A comparison gives 1 or 0, and `min` and `max` keep a
// NaN.
//
// Under CUDA, EPILOGUE_APPROXIMATES puts the special function unit in the place of the library's functions,
// which take several times the instructions. They are then within a relative 2^-14, which is less than the
// rounding of the inputs of such a product.
#pragma once

#include "portable/elements.h"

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
FUNCTION Real step_round(Real a, int type) { return decode(type, encode(type, a)); }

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
FUNCTION float fast_exp2(float a) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(a));
  return a;
}
FUNCTION float fast_reciprocal(float a) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(a));
  return a;
}
FUNCTION float step_exp(float a) { return fast_exp2(a * 1.44269504f); }
FUNCTION float step_sigmoid(float a) { return fast_reciprocal(1 + fast_exp2(a * -1.44269504f)); }

// Near zero both formulas cancel, and there the function is a straight line.
FUNCTION float step_tanh(float a) {
  const float far = 1 - 2 * fast_reciprocal(1 + fast_exp2(a * 2.88539008f));
  return fabs(a) < 0x1p-7f ? a : far;
}
// The polynomial is a minimax fit to log2(erfc(x)) / x, and keeps falling beyond the range of the fit.
FUNCTION float step_erf(float a) {
  const float x = fabs(a);
  const float slope =
      (((-0.00295714312f * x + 0.0296470970f) * x - 0.148750991f) * x - 0.918458760f) * x - 1.62789881f;
  const u32 far = BITS_FROM_FLOAT(1 - fast_exp2(slope * x)) | (BITS_FROM_FLOAT(a) & ~F32_MAGNITUDE);
  return x < 0x1p-7f ? a * 1.12837917f : FLOAT_FROM_BITS(far);
}
#else
FUNCTION Real step_exp(Real a) { return exp(a); }
FUNCTION Real step_sigmoid(Real a) { return step_div((Real)1, 1 + exp(-a)); }
FUNCTION Real step_tanh(Real a) { return tanh(a); }
FUNCTION Real step_erf(Real a) { return erf(a); }
#endif
