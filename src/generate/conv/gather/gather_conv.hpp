// Plans kernels/cuda/async_conv.cu, for sm_80 and later.
#pragma once

#include "generate/conv/gather/gather_product.hpp"
#include "generate/core/family.hpp"

namespace warpsmith {

/// The valid configurations that the model considers for a plain convolution, in no order.
std::vector<GatherConfig> gather_configs(const Conv& conv, const DeviceInfo& device);

extern const Family<Conv> gather_family;

}  // namespace warpsmith
