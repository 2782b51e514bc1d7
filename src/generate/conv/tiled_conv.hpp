// Plans the convolution kernel that covers every 2D case on every device, without tensor cores.
#pragma once

#include "generate/core/family.hpp"

namespace warpsmith {

/// Named like the tiled GEMM: "tiled_64x64x16". It has no cost model. tf32 is computed as f32.
extern const Family<Conv> tiled_conv_family;

}  // namespace warpsmith
