// The roundings with which a product can be made cheaper than its type.
#pragma once

#include <cmath>

namespace warpsmith::test {

/// To the nearest number with that many significant bits.
inline double rounded(double value, int bits) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(std::ldexp(fraction, bits)), exponent - bits);
}

/// Towards zero, as tensor cores do with their sums.
inline double truncated(double value, int bits) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::trunc(std::ldexp(fraction, bits)), exponent - bits);
}

/// What is left of `value` once it is split into two numbers of `bits` each.
inline double in_two_pieces(double value, int bits) {
  const double high = rounded(value, bits);
  return high + rounded(value - high, bits);
}

}  // namespace warpsmith::test
