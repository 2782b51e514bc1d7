// Plans the packed, vectorised GEMM kernel for CPUs under OpenCL.
#pragma once

#include "generate/core/family.hpp"

namespace warpsmith {

/// Named as in "cpu_12x32_b512x512x256": the rows and columns of the tile in registers, then those of a
/// core's block and its depth. It covers what `tiled_family` does, and has no cost model.
extern const Family<Gemm> cpu_family;

/// The plan of the configuration named `text`, for a kernel that is built on kernels/opencl/cpu_blocks.h and
/// has a file of its name there. Its one launch has the GEMM's arguments.
KernelPlan plan_cpu_blocks(std::string_view kernel, std::string_view text, const Gemm& gemm,
                           const DeviceInfo& device);

}  // namespace warpsmith
