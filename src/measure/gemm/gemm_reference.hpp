// The f64 reference for a GEMM, computed on the device.
#pragma once

#include <vector>

#include "device/launchable.hpp"
#include "problem/gemm/gemm.hpp"

namespace warpsmith {

KernelSource gemm_reference_source(const DeviceInfo& device);

/// The sizes of the allocations that `gemm_reference` makes.
std::vector<double> gemm_reference_bytes(const Gemm& gemm, const DeviceInfo& device);

/// D as dense doubles, before any rounding.
std::shared_ptr<Buffer> gemm_reference(Device& device, const Gemm& gemm, const BufferSet& operands);

}  // namespace warpsmith
