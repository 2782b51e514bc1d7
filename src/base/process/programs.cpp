#include "base/process/programs.hpp"

#include <unistd.h>

#include "base/files/paths.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {

bool is_program(const Path& file) { return is_file(file) && access(file.c_str(), X_OK) == 0; }

Path if_program(const Path& file) { return is_program(file) ? absolute(file) : Path(); }

std::vector<Path> folders_on_path() {
  const std::string list = environment("PATH");
  const std::vector<std::string_view> folders = split(list, ':');
  return {folders.begin(), folders.end()};
}

Path find_on_path(const std::string& name) {
  if (contains(name, "/")) return if_program(name);
  for (const Path& folder : folders_on_path()) {
    if (Path found = if_program(folder / name); !found.empty()) return found;
  }
  return {};
}

Path find_toolkit_program(const std::string& name, const std::vector<Path>& homes) {
  Path program = find_on_path(name);
  for (const Path& home : homes) {
    if (program.empty() && !home.empty()) program = if_program(home / "bin" / name);
  }
  return program;
}

Path find_cuda_program(const std::string& name) {
  return find_toolkit_program(name, {environment("CUDA_HOME"), environment("CUDA_PATH"), "/usr/local/cuda"});
}

}  // namespace warpsmith
