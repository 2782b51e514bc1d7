// Compiles a reproducer's source, or a variant, into a binary that later commands take as it is.
#pragma once

#include <string>
#include <vector>

#include "base/files/files.hpp"

namespace warpsmith {

struct Recompilation {
  Path folder;
  Path variant;  ///< Empty for the folder's own copy of the source.
  std::vector<std::string> defines;
  Path output;         ///< Empty for build/variant.cubin or build/variant.bin in the folder.
  std::string device;  ///< OpenCL compiles for a device; empty picks the first.
};

struct Recompiled {
  Path output;
  std::string log;  ///< The compiler's warnings, where it tells them.
};

/// Throws `bad_input` if the source does not compile or lacks the kernel, and then leaves the output alone.
/// It replaces nothing but an earlier binary.
Recompiled recompile(const Recompilation& request);

}  // namespace warpsmith
