#include "base/process/library.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <iterator>

#include "base/error.hpp"
#include "base/files/installation.hpp"
#include "base/process/python_packages.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// In order of preference. The empty path stands for the loader's own search.
std::vector<Path> search_folders() {
  std::vector<Path> folders;
  const auto add = [&](std::vector<Path> more) { std::ranges::move(more, std::back_inserter(folders)); };
  const std::string chosen = environment("WARPSMITH_LIBRARY_PATH");
  for (const auto folder : split(chosen, ':')) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  add(matches_below(installation_folder(), "wheels/nvidia/*/lib"));
  folders.emplace_back();
  for (const std::string& toolkit :
       {environment("CUDA_HOME"), environment("CUDA_PATH"), std::string("/usr/local/cuda")}) {
    add(matches_below(toolkit, "lib64"));
    add(matches_below(toolkit, "extras/CUPTI/lib64"));
  }
  for (const std::string& rocm :
       {environment("ROCM_PATH"), std::string("/opt/rocm"), environment("CONDA_PREFIX")})
    add(matches_below(rocm, "lib"));
  add(in_python_environments("nvidia/*/lib"));
  add(in_python_environments("_rocm_sdk_core/lib"));
  return folders;
}

/// The paths at which a library of one of these names may be, in order of preference.
std::vector<Path> possible_paths(const std::vector<std::string>& file_names) {
  std::vector<Path> paths;
  for (const Path& folder : search_folders()) {
    for (const std::string& file_name : file_names) paths.push_back(folder / file_name);
  }
  // PyTorch for ROCm brings copies of ROCm's libraries, whose names have no version.
  const std::string& first = file_names.front();
  for (Path& hip : in_python_environments("torch/lib/libamdhip64.so"))
    paths.push_back(hip.replace_filename(first.substr(0, first.find(".so")) + ".so"));
  return paths;
}

}  // namespace

Library::Library(const std::vector<std::string>& file_names, const std::string& remedy,
                 const Objection& objection) {
  // A library that is there but of no use explains more than the places where it is not.
  std::vector<std::string> causes;
  for (const Path& path : possible_paths(file_names)) {
    const std::string file_name = path.filename();
    std::string cause;
    handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) {
      const link_map* map = nullptr;
      path_ = dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : file_name;
      const std::string reason = objection ? objection(*this) : "";
      if (reason.empty()) return;
      cause = path_ + " " + reason;
      // Left open, it would be the loader's answer to every later request for that name.
      dlclose(handle_);
    } else {
      cause = dlerror();
      if (contains(cause, file_name + ": cannot open shared object file")) continue;
    }
    if (std::ranges::count(causes, cause) == 0) causes.push_back(cause);
  }
  fail(ErrorKind::missing, "cannot load {}: {}; {}", file_names.front(),
       causes.empty() ? "it was not found" : join(causes, "; "), remedy);
}

void* Library::find(const char* symbol) const noexcept { return dlsym(handle_, symbol); }

void* Library::require(const char* symbol) const {
  void* address = find(symbol);
  if (address == nullptr)
    fail(ErrorKind::missing, "{} has no {}; install a newer version of it", path_, symbol);
  return address;
}

}  // namespace warpsmith
