// Finds the libraries that the program has loaded, in any scope.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith::agent {

/// The paths of those whose file name starts with `prefix`, in the order of their loading.
std::vector<std::string> loaded_libraries(std::string_view prefix);

}  // namespace warpsmith::agent
