// Convolutions of images with few channels on Hopper: kernels/cuda/stem/stem_conv.cu and stem_weights.cu.
#pragma once

#include "generate/core/family.hpp"

namespace warpsmith {

extern const Family<Conv> stem_family;

}  // namespace warpsmith
