// Makes an unmodified PyTorch program name its operators and modules in NVTX ranges.
#pragma once

#include <map>
#include <string>

#include "base/files/files.hpp"

namespace warpsmith {

/// Puts the hook below the agents' folder, and returns the variables that make a Python program load it.
std::map<std::string, std::string> install_operator_hook(const Path& folder);

}  // namespace warpsmith
