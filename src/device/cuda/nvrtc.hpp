// Compiles CUDA source with NVRTC, which needs no GPU.
#pragma once

#include <memory>

#include "device/kernel_source.hpp"

namespace warpsmith::cuda {

/// `capability` is 90 for sm_90. NVRTC must not be of a later major version than the driver, which could
/// not load its binaries. Throws `missing` without NVRTC, and `unsupported` if it lacks the architecture.
std::unique_ptr<Compiler> make_nvrtc(int capability, int driver_major = 13);

/// A cubin for `arch` of a user's source, with line information and no other options but its own. `instances`
/// are NVRTC's name expressions. Throws `bad_input` with the compiler's messages.
std::string compile_as_given(const KernelSource& source, const std::vector<std::string>& instances,
                             const std::string& arch, int major_version);

}  // namespace warpsmith::cuda
