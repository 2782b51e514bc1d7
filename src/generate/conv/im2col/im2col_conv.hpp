// Plans kernels/cuda/wgmma_conv.cu, for Hopper.
#pragma once

#include "generate/core/family.hpp"

namespace warpsmith {

extern const Family<Conv> im2col_family;

}  // namespace warpsmith
