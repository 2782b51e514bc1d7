// The CUDA runtime's devices. This header needs none of CUDA's.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "device/runtimes.hpp"

namespace warpsmith::cuda {

/// Throws `missing`, saying why, unless there are a driver, a GPU and a compiler for one of the GPUs.
std::vector<DeviceInfo> list_devices();

/// Opens `list_devices()[index]`, which exists. Throws `missing` if no compiler covers that GPU.
std::unique_ptr<Device> open_device(int index);

Target offline_target(std::string_view arch);

}  // namespace warpsmith::cuda
