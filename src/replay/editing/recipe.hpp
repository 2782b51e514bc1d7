// How a reproducer's copy of the source is built: the file src/flags.txt, which the user may edit.
#pragma once

#include <string>
#include <vector>

#include "base/files/files.hpp"

namespace warpsmith {

/// Relative paths, those in flags too, start at the copy's folder.
struct Recipe {
  Path unit;                       ///< The file that is compiled; empty if the reproducer has no source.
  Path kernel;                     ///< The file that defines the kernel: the unit, or one of its headers.
  std::vector<std::string> flags;  ///< One word each, with its value: "-DN=4", "-Iinclude", "-std=c++17".
  int nvrtc_version = 0;  ///< The major version of the NVRTC that builds it; 0 for the usual compiler.
  std::vector<std::string> instances;  ///< The templates that NVRTC instantiates: "scale<float>".
};

inline constexpr const char* copy_folder_name = "src";
/// The copy as it was extracted, by which the Makefile tells whether it has been edited.
inline constexpr const char* pristine_folder_name = ".original";
inline constexpr const char* recipe_name = "flags.txt";

std::string render_recipe(const Recipe& recipe);

/// Empty if the reproducer in `folder` has none. Throws `bad_input` for a flag that is not of a known kind.
Recipe read_recipe(const Path& folder, const std::string& runtime);

/// The first file of the folder's copy of the source that is no longer as it was extracted; empty for none.
Path edited_source(const Path& folder);

/// What no output may replace: the files that `extract` wrote in `folder`, and the variant.
std::vector<std::string> inputs_of(const Path& folder, const Path& variant);

}  // namespace warpsmith
