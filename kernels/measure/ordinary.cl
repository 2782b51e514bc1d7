// Stands for the kernels that a program runs between its products: a small activation, in place.
#include "portable/dialect.h"

KERNEL ordinary(GLOBAL float* values) {
  const float value = values[GLOBAL_INDEX];
  values[GLOBAL_INDEX] = value > 0 ? value : 0;
}
