#include "base/process/library.hpp"

#include <dlfcn.h>
#include <glob.h>
#include <link.h>

#include "base/error.hpp"
#include "base/files/files.hpp"
#include "base/files/installation.hpp"
#include "base/process/programs.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// Adds the folders that match `pattern` below `root`, which is taken literally.
void add_matches(std::vector<Path>& folders, const std::string& root, const std::string& pattern) {
  if (root.empty()) return;
  std::string escaped;
  for (const char c : root) escaped += contains("*?[\\", {&c, 1}) ? std::string{'\\', c} : std::string{c};
  glob_t matches{};
  if (glob((escaped + "/" + pattern).c_str(), GLOB_ONLYDIR, nullptr, &matches) == 0) {
    folders.insert(folders.end(), matches.gl_pathv, matches.gl_pathv + matches.gl_pathc);
  }
  globfree(&matches);
}

/// In order of preference. The empty path stands for the loader's own search.
std::vector<Path> search_folders() {
  std::vector<Path> folders;
  const std::string chosen = environment("WARPSMITH_LIBRARY_PATH");
  for (const auto folder : split(chosen, ':')) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  const Path own = installation_folder();
  add_matches(folders, own, "wheels/nvidia/*/lib");
  folders.emplace_back();
  for (const std::string& toolkit :
       {environment("CUDA_HOME"), environment("CUDA_PATH"), std::string("/usr/local/cuda")}) {
    add_matches(folders, toolkit, "lib64");
    add_matches(folders, toolkit, "extras/CUPTI/lib64");
  }
  for (const std::string& rocm :
       {environment("ROCM_PATH"), std::string("/opt/rocm"), environment("CONDA_PREFIX")})
    add_matches(folders, rocm, "lib");
  // Installed by pip, we lie beside NVIDIA's wheels, whether or not the environment has been activated.
  if (std::error_code ignored; exists(own / "__init__.py", ignored))
    add_matches(folders, own.parent_path(), "nvidia/*/lib");
  const std::string python_wheels = "lib/python3*/*-packages/nvidia/*/lib";
  for (const std::string& prefix : {environment("VIRTUAL_ENV"), environment("CONDA_PREFIX"),
                                    environment("HOME") + "/.local", std::string("/usr/local")}) {
    add_matches(folders, prefix, python_wheels);
  }
  // Containers often put an environment on the PATH without activating it.
  for (const Path& folder : folders_on_path()) {
    if (folder.is_absolute()) add_matches(folders, folder / "..", python_wheels);
  }
  return folders;
}

}  // namespace

Library::Library(const std::vector<std::string>& file_names, const std::string& remedy) {
  std::string cause = "it was not found";
  for (const Path& folder : search_folders()) {
    for (const std::string& file_name : file_names) {
      handle_ = dlopen((folder / file_name).c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) {
        const link_map* map = nullptr;
        path_ = dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : file_name;
        return;
      }
      // A library that is there but cannot load explains more than the places where it is not.
      const std::string error = dlerror();
      if (!contains(error, file_name + ": cannot open shared object file")) cause = error;
    }
  }
  fail(ErrorKind::missing, "cannot load {}: {}; {}", file_names.front(), cause, remedy);
}

void* Library::find(const char* symbol) const noexcept { return dlsym(handle_, symbol); }

void* Library::require(const char* symbol) const {
  void* address = find(symbol);
  if (address == nullptr)
    fail(ErrorKind::missing, "{} has no {}; install a newer version of it", path_, symbol);
  return address;
}

}  // namespace warpsmith
