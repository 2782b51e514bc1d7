// The HIP runtime's devices.
#pragma once

#include "device/runtimes.hpp"

namespace warpsmith::hip {

/// For wherever a user meets this runtime.
inline constexpr std::string_view untried_notice =
    "Warpsmith's HIP path has not run on AMD hardware: it is only compiled and emulated (see "
    "docs/reference/amd.md)";

/// Throws `missing`, saying why, unless there are a runtime, a GPU and a compiler for it.
std::vector<DeviceInfo> list_devices();

/// These two are for a device that is listed.
std::unique_ptr<Device> open_device(int index);
std::unique_ptr<Compiler> compiler_for(const DeviceInfo& device);

Target offline_target(std::string_view arch);

}  // namespace warpsmith::hip
