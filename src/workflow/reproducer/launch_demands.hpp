// What a launch asks of its device, as far as that can be told with no counters.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analyze/ceilings.hpp"
#include "replay/replayer.hpp"

namespace warpsmith {

/// In a trace's own terms, which the rules of `analyze` read.
struct KernelDemands {
  KernelShape shape;  ///< Its block, registers, shared and local memory; `not_known` where they are not told.
  std::optional<Occupancy> occupancy;
};

KernelDemands demands_of(const LaunchResources& resources, const DeviceInfo& device);

struct LaunchDemands {
  std::optional<Footprint> footprint;            ///< The original's, which is what a variant must move too.
  std::map<std::string, KernelDemands> kernels;  ///< By provider.
};

/// `providers` names the original and then the shortlist of `replayer`, which is of no use afterwards. What
/// cannot be measured is left out, with the reason added to `warnings`.
LaunchDemands measure_demands(Replayer& replayer, const DeviceInfo& device,
                              const std::vector<std::string>& providers, std::vector<std::string>& warnings);

}  // namespace warpsmith
