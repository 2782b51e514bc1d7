// The configurations of attention on the tensor cores that are worth trying.
#pragma once

#include "generate/core/plan.hpp"
#include "problem/attention/attention.hpp"

namespace warpsmith {

std::vector<Estimate> flash_estimates(const Attention& attention, const DeviceInfo& device);
std::vector<Estimate> flash_mma_estimates(const Attention& attention, const DeviceInfo& device);

}  // namespace warpsmith
