#include "base/process/rocm_programs.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/process/programs.hpp"

namespace warpsmith {
namespace {

constexpr int search_levels = 3;

Path search_root() {
  std::error_code ignored;
  for (Path folder = std::filesystem::current_path(); folder.has_relative_path();
       folder = folder.parent_path()) {
    if (exists(folder / ".git", ignored)) return folder;
  }
  const std::string workspace = environment("WORKSPACE");
  return workspace.empty() ? environment("HOME") : workspace;
}

void search(const Path& folder, const std::string& program, int levels, std::vector<Path>& found) {
  if (is_program(folder / "bin" / program)) {
    found.push_back(absolute(folder));
    return;
  }
  if (levels == 0) return;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    if (is_directory(entry->symlink_status(ignored)) && !entry->path().filename().native().starts_with('.'))
      search(entry->path(), program, levels - 1, found);
  }
}

}  // namespace

Path find_rocm_program(const std::string& name) {
  const Path named = environment("ROCM_PATH");
  const Path installed = if_program((named.empty() ? "/opt/rocm" : named) / "bin" / name);
  const Path on_path = find_on_path(name);
  return on_path.empty() || (!named.empty() && !installed.empty()) ? installed : on_path;
}

Path require_rocm_program(const std::string& name, const std::string& package) {
  Path program = find_rocm_program(name);
  if (program.empty()) {
    fail(ErrorKind::missing, "{} was not found; install {}, or name its folder in ROCM_PATH or PATH", name,
         package);
  }
  return program;
}

std::vector<Path> search_build_folders(const std::string& program) {
  std::vector<Path> found;
  search(std::filesystem::current_path(), program, 0, found);
  if (const Path root = search_root(); found.empty() && !root.empty())
    search(root, program, search_levels, found);
  std::ranges::sort(found);
  return found;
}

}  // namespace warpsmith
