// Plans kernels/portable/depthwise.cl, for any device.
#pragma once

#include "generate/core/family.hpp"

namespace warpsmith {

extern const Family<Conv> depthwise_family;

}  // namespace warpsmith
