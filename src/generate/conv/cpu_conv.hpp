// Plans forward NHWC convolutions for CPUs under OpenCL, on the packed GEMM's inner loops.
#pragma once

#include "generate/core/family.hpp"

namespace warpsmith {

/// Named like the GEMM's `cpu_family`, for the product of output pixels, filters and a window's elements.
extern const Family<Conv> cpu_conv_family;

}  // namespace warpsmith
