// Finds the OpenCL devices and describes them.
#pragma once

#include <vector>

#include "base/gpu/device_info.hpp"
#include "device/opencl/api.hpp"

namespace warpsmith::opencl {

struct FoundDevice {
  cl_platform_id platform = nullptr;
  cl_device_id handle = nullptr;
  DeviceInfo info;
};

/// What `list_devices` lists, with the handles.
std::vector<FoundDevice> find_devices();

}  // namespace warpsmith::opencl
