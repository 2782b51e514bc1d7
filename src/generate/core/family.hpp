// What the generator needs from each family of kernels.
#pragma once

#include <string_view>
#include <vector>

#include "generate/core/plan.hpp"

namespace warpsmith {

template <typename Operation>
struct Family {
  std::string_view prefix;  ///< Of its configurations' names, before the first "_".
  /// The configurations worth trying, all valid; none if the family cannot run the operation on the device.
  std::vector<Estimate> (*estimates)(const Operation& operation, const DeviceInfo& device);
  /// Any valid configuration, listed or not. Throws `unsupported` with the reason.
  KernelPlan (*plan)(std::string_view config, const Operation& operation, const DeviceInfo& device);
};

}  // namespace warpsmith
