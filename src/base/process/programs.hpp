// Finds programs on the PATH.
#pragma once

#include <string>
#include <vector>

#include "base/files/files.hpp"

namespace warpsmith {

bool is_program(const Path& file);

/// The file's absolute path; empty if it is not a program.
Path if_program(const Path& file);

/// In order. An empty one stands for the current folder.
std::vector<Path> folders_on_path();

/// The absolute path of what running `name` would start; empty if there is none.
Path find_on_path(const std::string& name);

/// Looks on the PATH, and then in the `bin` folder of each of `homes`. Empty if it is in none.
Path find_toolkit_program(const std::string& name, const std::vector<Path>& homes);
/// The same, with the places where a CUDA toolkit is expected.
Path find_cuda_program(const std::string& name);

}  // namespace warpsmith
