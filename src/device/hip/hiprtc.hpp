// Compiles HIP source with hiprtc, which needs no GPU.
#pragma once

#include <memory>
#include <string>

#include "device/kernel_source.hpp"

namespace warpsmith::hip {

/// hiprtc crashes on an architecture that it does not know, so each compile is a process of its own. With a
/// `runtime_major`, it is of that version of ROCm, whose runtime can then load its binaries. Throws
/// `missing`.
std::unique_ptr<Compiler> make_hiprtc(const std::string& arch, int runtime_major = 0);

/// What that process exits with if the source is at fault.
inline constexpr int compile_error_exit = 10;

}  // namespace warpsmith::hip
