// A place in a ring of stages, with the parity of its lap, which is what an mbarrier waits for.
#pragma once

#include "portable/dialect.h"

template <int stages>
struct PositionIn {
  int stage = 0;
  u32 parity = 0;

  __device__ void advance() {
    if (++stage == stages) {
      stage = 0;
      parity ^= 1;
    }
  }
  __device__ void skip(u32 steps) {
    steps += stage;
    stage = steps % stages;
    parity ^= steps / stages & 1;
  }
};
