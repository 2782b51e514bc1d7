// Plans kernels/cuda/planes/planes_conv.cu and planes_weights.cu, for Hopper.
#pragma once

#include "generate/core/family.hpp"

namespace warpsmith {

extern const Family<Conv> planes_family;

}  // namespace warpsmith
