// The program's own HIP library, whose functions ours come before.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <cstring>
#include <string>

#include "base/error.hpp"
#include "base/gpu/hip_abi.hpp"
#include "core/system_dlsym.hpp"

namespace warpsmith::agent::hip {

using namespace warpsmith::hip;

/// Null if there is none. The library may be a plug-in's, such as a Python module's, which is outside the
/// scope of RTLD_NEXT.
inline void* find_in_runtime(const char* symbol) {
  static std::atomic<void*> library = nullptr;
  if (library == nullptr) {
    const char* path = nullptr;
    const auto visit = [](dl_phdr_info* object, std::size_t, void* found) {
      if (std::strstr(object->dlpi_name, "libamdhip64") == nullptr) return 0;
      *static_cast<const char**>(found) = object->dlpi_name;
      return 1;
    };
    if (dl_iterate_phdr(visit, static_cast<void*>(&path)) == 0) return system_dlsym()(RTLD_NEXT, symbol);
    library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  }
  return library != nullptr ? system_dlsym()(library, symbol) : nullptr;
}

/// Our function in place of `theirs`, which a program has looked up as `symbol`. It is `theirs` itself unless
/// we have one that passes its calls on to just that.
void* stand_in_for(void* theirs, const char* symbol);

/// For the agent's own calls. Throws `missing` if the library is too old.
template <typename... Parameters>
Status call(const char* symbol, Parameters... arguments) {
  void* const function = find_in_runtime(symbol);
  if (function == nullptr)
    fail(ErrorKind::missing, "the program's HIP has no {}; capturing needs ROCm 6 or 7", symbol);
  return reinterpret_cast<Status (*)(Parameters...)>(function)(arguments...);
}

inline void check(Status status, const char* action) {
  if (status != success) fail(ErrorKind::failed, "cannot {}: HIP's error {}", action, status);
}

}  // namespace warpsmith::agent::hip
