// Division by a number that is known only at run time, in two instructions.
#pragma once

#include "portable/dialect.h"

// Returns the quotient of a `dividend` below 2^31, and leaves the remainder in it.
FUNCTION int divide(int* dividend, Divisor by) {
  const int whole = (u32)((u64)(2 * (u32)*dividend) * by.multiplier >> 32) >> by.shift;
  *dividend -= whole * by.value;
  return whole;
}
