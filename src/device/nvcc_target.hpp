// How nvcc is told an architecture.
#pragma once

#include <string>
#include <vector>

#include "base/text/strings.hpp"

namespace warpsmith {

/// "sm_100a" for "sm_100": the dialect that has all of the GPU's instructions, such as wgmma or tcgen05.
/// There is one from Hopper on. Any other `arch` is returned as it is.
inline std::string own_dialect(const std::string& arch) {
  return arch.starts_with("sm_") && parse_integer(arch.substr(3)) >= 90 ? arch + "a" : arch;
}

/// For "sm_90" it is Hopper's own dialect, which has wgmma, and no PTX: `-arch=sm_90a` would also compile for
/// the common dialect, and fail.
inline std::vector<std::string> nvcc_target_flags(const std::string& arch) {
  const std::string number = arch.substr(arch.find('_') + 1) + (arch == "sm_90" ? "a" : "");
  return {"-arch=compute_" + number, "-code=sm_" + number};
}

}  // namespace warpsmith
