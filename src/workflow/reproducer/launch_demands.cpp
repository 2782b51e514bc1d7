#include "workflow/reproducer/launch_demands.hpp"

#include <algorithm>

namespace warpsmith {
namespace {

constexpr double footprint_limit_s = 3;

}  // namespace

KernelDemands demands_of(const LaunchResources& resources, const DeviceInfo& device) {
  const auto told = [](std::optional<std::int64_t> value) {
    return static_cast<std::int32_t>(value.value_or(not_known));
  };
  const KernelAttributes& attributes = resources.attributes;
  KernelShape shape{.registers = told(attributes.registers),
                    .shared_bytes = told(attributes.shared_bytes),
                    .local_bytes = told(attributes.local_bytes)};
  if (attributes.shared_bytes) shape.shared_bytes += static_cast<std::int32_t>(resources.shape.shared_bytes);
  if (!resources.shape.free_block) std::ranges::copy(resources.shape.block, shape.block.begin());
  Trace trace;
  trace.devices.push_back({.arch = trace.strings.intern(device.arch)});
  return {shape, occupancy_of(shape, ceilings_of(trace, 0))};
}

LaunchDemands measure_demands(Replayer& replayer, const DeviceInfo& device,
                              const std::vector<std::string>& providers, std::vector<std::string>& warnings) {
  LaunchDemands demands;
  try {
    for (std::size_t i = 0; const LaunchResources& resources : replayer.resources())
      demands.kernels[providers.at(i++)] = demands_of(resources, device);
    demands.footprint = measure_footprint(replayer, footprint_limit_s);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted) throw;
    warnings.push_back(fmt::format("the bytes that the launch touches are unknown: {}", error.what()));
  }
  return demands;
}

}  // namespace warpsmith
