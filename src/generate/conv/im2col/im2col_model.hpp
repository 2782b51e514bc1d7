// The configurations of kernels/cuda/wgmma_conv.cu that are considered, ranked by the GEMM's cost model.
#pragma once

#include "generate/conv/im2col/im2col_product.hpp"

namespace warpsmith {

/// The valid configurations that the model considers for a plain convolution, in no order.
std::vector<ConvConfig> im2col_configs(const Conv& conv, const DeviceInfo& device);

/// The most promising of them, for any convolution.
std::vector<Estimate> im2col_estimates(const Conv& given, const DeviceInfo& device);

}  // namespace warpsmith
