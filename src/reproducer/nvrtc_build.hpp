// What a program gave NVRTC, as an agent records it for `extract`. Both sides come from one build, so this is
// no stored format.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reproducer/reproducer.hpp"

namespace warpsmith {

struct NvrtcBuild {
  std::string name;  ///< The source's, which need not be a file.
  std::string source;
  std::map<std::string, std::string> headers;  ///< Those that were given as text, by their names.
  std::vector<std::string> options;
  std::map<std::string, std::string>
      instances;       ///< The symbol of each name expression, such as "scale<float>".
  std::string folder;  ///< The program's working folder.
  int major_version = 0;
};

inline constexpr const char* nvrtc_build_extension = ".nvrtc";

/// `output` is the cubin, or the PTX where there is none.
void write_nvrtc_build(const Path& path, const NvrtcBuild& build, std::string_view output);

/// The build in `agent_folder` that made the reproducer's machine code. PTX, which the driver compiles, is
/// known only by the kernel's name, so it counts only if no other PTX has that name.
std::optional<NvrtcBuild> find_nvrtc_build(const Path& agent_folder, const Reproducer& reproducer);

}  // namespace warpsmith
