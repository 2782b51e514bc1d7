// The f64 reference for a convolution, computed on the device.
#pragma once

#include <vector>

#include "device/launchable.hpp"
#include "problem/conv/conv.hpp"

namespace warpsmith {

KernelSource conv_reference_source(const DeviceInfo& device);

/// The sizes of the allocations that `conv_reference` makes.
std::vector<double> conv_reference_bytes(const Conv& conv, const DeviceInfo& device);

/// Starts with the written tensor as doubles, in its own order in memory and before any rounding.
/// Products with the padding are left out. If `marks` is given, its byte for an element is set to 1 where one
/// of them would have been a NaN, and to 0 elsewhere.
std::shared_ptr<Buffer> conv_reference(Device& device, const Conv& conv, const BufferSet& operands,
                                       const std::shared_ptr<Buffer>& marks = nullptr);

}  // namespace warpsmith
