// Files that the build has put into the binary.
#pragma once

#include <span>
#include <string_view>

#include "base/files/files.hpp"

namespace warpsmith {

struct EmbeddedFile {
  std::string_view name;  ///< A relative path.
  std::string_view text;
};

inline void unpack(std::span<const EmbeddedFile> files, const Path& folder) {
  for (const auto& [name, text] : files) {
    create_directories((folder / name).parent_path());
    write_file_atomically(folder / name, text);
  }
}

}  // namespace warpsmith
