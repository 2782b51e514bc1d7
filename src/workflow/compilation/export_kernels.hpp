// `compile --export`: a standalone CUDA file for each kernel.
#pragma once

#include "workflow/compilation/compile.hpp"

namespace warpsmith {

/// Creates `folder`, and sets each supported kernel's `file`. If none is supported, or a file is there with
/// other content, it throws `bad_input` before writing any.
void export_kernels(std::vector<CompiledKernel>& kernels, const DeviceInfo& device, const Path& folder);

}  // namespace warpsmith
