#include "base/process/rocm_programs.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/process/programs.hpp"
#include "base/process/python_packages.hpp"

namespace warpsmith {
namespace {

constexpr int search_levels = 3;
constexpr const char* rocm_package = "_rocm_sdk_core";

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

/// Takes the folders of pip's package of ROCm. pip puts a script for each program in the environment's bin.
Path find_in_packages(const std::vector<Path>& packages, const std::string& name) {
  for (const Path& package : packages) {
    for (const Path& prefix : {(package / "../../../..").lexically_normal(), package}) {
      if (Path program = if_program(prefix / "bin" / name); !program.empty()) return program;
    }
  }
  return {};
}

}  // namespace

Path find_rocm_program(const std::string& name) {
  const Path named = environment("ROCM_PATH");
  const Path installed = if_program((named.empty() ? "/opt/rocm" : named) / "bin" / name);
  const Path on_path = find_on_path(name);
  if (installed.empty() && on_path.empty())
    return find_in_packages(in_python_environments(rocm_package), name);
  return on_path.empty() || (!named.empty() && !installed.empty()) ? installed : on_path;
}

Path find_rocm_program_beside(const Path& program, const std::string& name) {
  return find_in_packages(in_python_environment(program.parent_path().parent_path(), rocm_package), name);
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
