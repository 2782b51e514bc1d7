// Follows a source file's includes, as far as they belong to its project.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/text/c_source.hpp"

namespace warpsmith {

/// Part of the system, a CUDA toolkit, ROCm or an installed Python package.
bool is_installed(const Path& path);

struct LocalHeaders {
  std::set<Path> files;
  std::set<Path> reached_through;  ///< The paths in flags that lead to some of them.
  std::set<std::string> missing;   ///< Names in quotes that were not found.
};

/// What `unit` and the pre-included files reach through the -I folders of `flags`, in any branch of an #if.
LocalHeaders local_headers(const SourceFile& unit, const std::vector<std::string>& flags);

}  // namespace warpsmith
