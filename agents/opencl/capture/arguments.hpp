// Turns the arguments that a program set into a reproducer's arguments, pointers and regions.
#pragma once

#include <vector>

#include "core/launch_key.hpp"
#include "opencl/capture/kernels.hpp"
#include "opencl/capture/programs.hpp"
#include "reproducer/reproducer.hpp"

namespace warpsmith::agent::opencl::capture {

/// Remembers memory objects and samplers, to know them where the driver will not tell a parameter's type.
void shadow_objects(cl_icd_dispatch& table);

/// For telling launches apart. It needs the objects to be shadowed.
LaunchArguments launch_arguments(const KernelState& state);

/// Returns the buffer behind each region. Throws `unsupported`, naming what cannot be captured.
std::vector<cl_mem> add_arguments(const KernelState& state, const std::vector<Parameter>& parameters,
                                  Reproducer& reproducer);

}  // namespace warpsmith::agent::opencl::capture
