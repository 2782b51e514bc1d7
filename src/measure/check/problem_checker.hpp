// The checker and the rotation for a problem of any kind.
#pragma once

#include <memory>

#include "measure/check/checker.hpp"
#include "measure/timing/timer.hpp"

namespace warpsmith {

/// Where operands with wide gaps leave no room for a full rotation, fewer sets and a flush stand in.
/// Throws `unsupported` if the problem cannot be checked on this device.
Rotation fitting_rotation(const DeviceInfo& device, const Problem& problem, bool warm);

std::unique_ptr<Checker> make_checker(Device& device, const Problem& problem, int set_count);

/// Every kernel that a checker may build.
std::vector<KernelSource> checker_sources(const DeviceInfo& device);

}  // namespace warpsmith
