// The functions of the stand-in driver that have nothing to do.
#pragma once

#include <cuda.h>

#include "base/process/library.hpp"

/// Whatever its parameters, such a function only returns `result`.
#define ANSWERS(result, name)                                         \
  extern "C" CUresult answer_##name() __asm__(WARPSMITH_QUOTE(name)); \
  CUresult answer_##name() { return result; }
