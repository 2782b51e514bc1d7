// The configurations of attention that are worth trying, and how long each should take.
#pragma once

#include "generate/attention/flash_pass.hpp"
#include "generate/core/plan.hpp"

namespace warpsmith {

std::vector<Estimate> flash_estimates(const Attention& attention, const DeviceInfo& device);
std::vector<Estimate> flash_mma_estimates(const Attention& attention, const DeviceInfo& device);

}  // namespace warpsmith
