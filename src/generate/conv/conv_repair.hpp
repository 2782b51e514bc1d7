// The pass that keeps an infinity or a NaN from spreading through a padded filter's zeros:
// kernels/cuda/conv_repair.cuh.
#pragma once

#include "generate/core/plan.hpp"
#include "problem/conv/conv_operands.hpp"

namespace warpsmith {

/// Adds the launch and its kernel after the product of a plain forward or backward-data pass, in a
/// floating-point type whose output has the inputs' bits. `alarm` is the word that the product raises.
void plan_repair(const Conv& conv, Place alarm, const DeviceInfo& device, KernelPlan& plan);

}  // namespace warpsmith
