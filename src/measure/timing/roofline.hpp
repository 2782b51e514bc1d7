// A device's ceilings, and the least time that they allow a problem.
#pragma once

#include <map>
#include <string>

#include "device/device.hpp"
#include "problem/problem.hpp"

namespace warpsmith {

struct Ceilings {
  double bandwidth_bytes_per_s = 0;
  std::map<std::string, double> peak_flops_per_s;  ///< By the name of the element type.
};

/// Of the matrix units at the highest clock; 0 if they are not known to take the type. From sm_80 on,
/// NVIDIA's also compute f32, as products of 16-bit pieces.
double nominal_flops_per_s(const DeviceInfo& device, InputType type);

KernelSource ceilings_source(const DeviceInfo& device);

/// Measures the memory bandwidth and the f32 rate. Matrix units are taken at their documented rate and the
/// highest clock; a type with no known unit gets the f32 rate. On a GPU whose architecture is not known, the
/// types that matrix units might compute have no ceiling.
Ceilings measure_ceilings(Device& device);

/// Those of an undisturbed measurement in the last hour, if there was one. On a CPU, measuring takes much
/// longer than a small benchmark.
Ceilings recent_ceilings(Device& device);

/// The larger of the times to do the arithmetic and, unless caches are `warm`, to move the bytes.
double floor_ns(const Problem& problem, const Ceilings& ceilings, bool warm);

}  // namespace warpsmith
