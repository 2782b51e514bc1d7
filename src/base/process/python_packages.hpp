// Finds what pip has installed, without running Python.
#pragma once

#include <string>
#include <vector>

#include "base/files/files.hpp"

namespace warpsmith {

/// The paths that match the shell's `pattern` below `root`, which is taken literally. None if it is empty.
std::vector<Path> matches_below(const std::string& root, const std::string& pattern);

/// The same below the packages of the environment whose programs are in `prefix`/bin.
std::vector<Path> in_python_environment(const std::string& prefix, const std::string& pattern);

/// The same in the environment that we are installed in, the active one, the user's and the machine's
/// packages, and each environment on the PATH, in that order.
std::vector<Path> in_python_environments(const std::string& pattern);

}  // namespace warpsmith
