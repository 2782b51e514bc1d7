// Has a user's Python program run hooks of ours, with no change to it.
#pragma once

#include <map>
#include <string>

#include "base/files/files.hpp"

namespace warpsmith {

/// Puts sitecustomize.py, which says what a hook is, beside the packages in `folder`. Returns the variables
/// that make Python load it: none if the folder's path has a colon, which PYTHONPATH cannot quote.
std::map<std::string, std::string> install_python_hooks(const Path& folder);

}  // namespace warpsmith
