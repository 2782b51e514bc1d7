// Builds CUDA source with nvcc, and HIP source with hipcc. Neither needs a GPU.
#pragma once

#include <string>
#include <vector>

#include "base/files/files.hpp"

namespace warpsmith {

/// Paths are absolute, and `flags` are as in `Recipe`. Throws `missing` if there is no nvcc, and `bad_input`
/// with the compiler's messages.
std::string compile_with_nvcc(const Path& unit, const std::vector<std::string>& flags,
                              const std::string& arch);

/// The same with hipcc, into a bundle with one code object.
std::string compile_with_hipcc(const Path& unit, const std::vector<std::string>& flags,
                               const std::string& arch);

/// With nvcc, into a shared object, with its host code and the CUDA runtime in it.
std::string link_with_nvcc(const Path& unit, const std::vector<std::string>& flags, const std::string& arch);

/// A line that includes `file`.
std::string include_directive(const Path& file);

}  // namespace warpsmith
