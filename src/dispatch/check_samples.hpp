// The problems on which a kernel can be checked in place of the one that its caller has.
#pragma once

#include <vector>

#include "generate/core/plan.hpp"

namespace warpsmith {

struct CheckSample {
  Problem problem;
  KernelPlan plan;
};

/// At least one, each smaller than the one before, and all running the very source that `plan` runs for
/// `problem`. The first is small enough to check in a moment, if the kernel takes any such problem.
std::vector<CheckSample> check_samples(const Problem& problem, const KernelPlan& plan,
                                       const DeviceInfo& device);

}  // namespace warpsmith
