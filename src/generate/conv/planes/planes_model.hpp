// The cost model of the `planes` family, and the configurations that it considers.
#pragma once

#include "generate/conv/planes/planes_product.hpp"

namespace warpsmith {

/// For a plain convolution: each valid tile, cluster and depth, with the rings and parts that the model
/// prefers.
std::vector<PlanesConfig> planes_configs(const Conv& conv, const DeviceInfo& device);

/// The most promising of them, for any convolution.
std::vector<Estimate> planes_estimates(const Conv& given, const DeviceInfo& device);

}  // namespace warpsmith
