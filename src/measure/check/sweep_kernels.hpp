// Builds and launches the kernels in kernels/measure, shaped for the kind of device.
#pragma once

#include <string_view>

#include "device/device.hpp"

namespace warpsmith {

/// The doubles that one thread handles at once: a vector register's on a CPU, 1 on a GPU.
int double_lanes(const DeviceInfo& device);

/// The shape for a kernel that loops with FOR_EACH.
LaunchShape sweep_shape(const DeviceInfo& device);

/// `file` with LANES and THREADS defined, and then `defines`.
KernelSource sweep_source(const DeviceInfo& device, std::string_view file, std::string_view defines = {});

}  // namespace warpsmith
