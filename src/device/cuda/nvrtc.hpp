// Compiles CUDA source with NVRTC, which needs no GPU.
#pragma once

#include <memory>

#include "device/kernel_source.hpp"

namespace warpsmith::cuda {

/// `capability` is 90 for sm_90. It is the first NVRTC from 12.4 on that has the architecture, and whose
/// binaries that driver can load. Throws `missing` if there is none.
std::unique_ptr<Compiler> make_nvrtc(int capability, int driver_version = 13000);

/// A cubin for `arch` of a user's source, with line information and no other options but its own. `instances`
/// are NVRTC's name expressions. Throws `bad_input` with the compiler's messages.
std::string compile_as_given(const KernelSource& source, const std::vector<std::string>& instances,
                             const std::string& arch, int major_version);

}  // namespace warpsmith::cuda
