#include "base/files/installation.hpp"

#include <dlfcn.h>
#include <link.h>

namespace warpsmith {
namespace {

/// The shared object that this code is linked into; empty if it is in the program itself.
Path own_library() {
  Dl_info symbol{};
  link_map* object = nullptr;
  if (dladdr1(reinterpret_cast<void*>(&own_library), &symbol, reinterpret_cast<void**>(&object),
              RTLD_DL_LINKMAP) == 0 ||
      *object->l_name == '\0') {
    return {};
  }
  std::error_code ignored;
  return std::filesystem::canonical(object->l_name, ignored);
}

}  // namespace

Path installation_folder() {
  const Path library = own_library();
  if (library.empty()) return executable_path().parent_path().parent_path();
  // A wheel's module lies in the folder itself. An agent, and a build's module, lie two below it.
  std::error_code ignored;
  Path beside = library.parent_path();
  Path above = beside.parent_path().parent_path();
  const bool is_below =
      !exists(beside / "lib/warpsmith", ignored) && exists(above / "lib/warpsmith", ignored);
  return is_below ? above : beside;
}

Path command_path() {
  return own_library().empty() ? executable_path() : installation_folder() / "bin/warpsmith";
}

}  // namespace warpsmith
