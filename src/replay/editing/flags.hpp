// Picks the compiler flags that decide a kernel's code. Flags come from files that may be anyone's, so only
// known kinds pass, and none of those runs a program or writes a file.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files/files.hpp"

namespace warpsmith {

struct SortedFlags {
  std::vector<std::string> kept;     ///< One word each, as in `Recipe`.
  std::vector<std::string> unknown;  ///< Left out, though they might matter.
};

/// Those of nvcc, or of hipcc. Flags for the host's code, the output and the architecture are in neither
/// list.
SortedFlags sort_compiler_flags(const std::vector<std::string>& words, const std::string& runtime = "cuda");
/// A value may stand in the next option, or after a blank in the same one.
SortedFlags sort_nvrtc_options(const std::vector<std::string>& options);
SortedFlags sort_opencl_flags(std::string_view options);
/// One flag, in which a blank may stand before the value.
SortedFlags sort_flag_line(std::string_view line, const std::string& runtime);

struct PathFlag {
  std::string option;  ///< "-I", "-isystem=" or "-include=".
  Path path;
};

std::optional<PathFlag> as_path_flag(std::string_view flag);

/// The flag for NAME or NAME=VALUE. Throws `bad_input` for anything else.
std::string define_flag(const std::string& definition, const std::string& runtime);

}  // namespace warpsmith
