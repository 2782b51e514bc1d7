#include "measure/check/sweep_kernels.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace warpsmith {

int double_lanes(const DeviceInfo& device) { return std::max(1, device.vector_floats / 2); }

LaunchShape sweep_shape(const DeviceInfo& device) {
  return {.grid = {std::int64_t{8} * device.compute_units, 1, 1},
          .block = {device.is_cpu ? 1 : std::min(256, device.max_block_threads), 1, 1}};
}

KernelSource sweep_source(const DeviceInfo& device, std::string_view file, std::string_view defines) {
  return embedded_source(file, fmt::format("#define LANES {}\n#define THREADS {}\n{}", double_lanes(device),
                                           sweep_shape(device).block[0], defines));
}

}  // namespace warpsmith
