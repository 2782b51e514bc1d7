// What the generator needs from each family of kernels.
#pragma once

#include <string_view>
#include <vector>

#include "generate/core/plan.hpp"
#include "problem/by_kind.hpp"

namespace warpsmith {

template <typename Operation>
struct Family {
  std::string_view prefix;  ///< Of its configurations' names, before the first "_".
  /// The configurations worth trying, all valid; none if the family cannot run the operation on the device.
  std::vector<Estimate> (*estimates)(const Operation& operation, const DeviceInfo& device);
  /// Any valid configuration, listed or not. Throws `unsupported` with the reason.
  KernelPlan (*plan)(std::string_view config, const Operation& operation, const DeviceInfo& device);
  bool models_epilogue = false;  ///< Whether its estimates include the time of an epilogue program.
};

/// A family with one problem filled in, so that those of every kind have one type.
struct BoundFamily {
  std::string_view prefix;
  std::function<std::vector<Estimate>(const DeviceInfo&)> estimates;
  std::function<KernelPlan(std::string_view config, const DeviceInfo&)> plan;
  bool models_epilogue = false;
};

/// The result refers to `operation`.
template <typename Operation>
std::vector<BoundFamily> bind_families(const Operation& operation,
                                       std::initializer_list<Family<Operation>> families) {
  std::vector<BoundFamily> bound;
  for (const auto& [prefix, estimates, plan, models_epilogue] : families) {
    bound.push_back({prefix, std::bind(estimates, std::cref(operation), std::placeholders::_1),
                     std::bind(plan, std::placeholders::_1, std::cref(operation), std::placeholders::_2),
                     models_epilogue});
  }
  return bound;
}

/// The families of each kind of problem.
ByKind<std::vector<BoundFamily>()>& kernel_families();

}  // namespace warpsmith
