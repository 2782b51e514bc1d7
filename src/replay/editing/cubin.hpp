// What a cubin tells about how it was built. A damaged one tells nothing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/files/files.hpp"

namespace warpsmith {

/// The files that its line information names; none unless it was built with -lineinfo or -G. This one also
/// reads an AMD code object.
std::vector<Path> cubin_source_files(std::string_view cubin);

/// `device_arch`, with the ending of "sm_90a" or "sm_100f" if the cubin was built for that.
std::string cubin_target(std::string_view cubin, const std::string& device_arch);

/// The symbols of its kernels and other functions.
std::vector<std::string> cubin_functions(std::string_view cubin);

/// Whether two builds give one kernel. Their debugging information names a temporary folder, and the names of
/// HIP's symbols hash the command line. What is not ELF is compared whole.
bool is_same_code(std::string_view one, std::string_view other);

}  // namespace warpsmith
