// Finds HIP's functions by name, for the agent and for the program. One that looks them up itself, as Triton
// does, would pass over a preloaded library, so the agent answers those lookups too.
#include <link.h>

#include <atomic>
#include <cstring>

#include "core/agent.hpp"
#include "core/system_dlsym.hpp"
#include "hip/runtime.hpp"

namespace warpsmith::agent::hip {

void* find_in_runtime(const char* symbol) {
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

void* stand_in_for(void* theirs, const char* symbol) {
  if (theirs == nullptr || theirs != find_in_runtime(symbol)) return theirs;
  static void* const self = [] {
    Dl_info own{};
    dladdr(reinterpret_cast<void*>(&stand_in_for), &own);
    return dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  }();
  void* const ours = system_dlsym()(self, symbol);
  dlerror();  // The program must not find an error of ours there.
  return ours != nullptr ? ours : theirs;
}

}  // namespace warpsmith::agent::hip

// The last call must be a jump, for the reason that opencl/preload.cpp gives.
WARPSMITH_EXPORT void* dlsym(void* __restrict handle, const char* __restrict name) noexcept {
  using namespace warpsmith::agent;
  if (handle != RTLD_NEXT && handle != RTLD_DEFAULT && std::strncmp(name, "hip", 3) == 0)
    return hip::stand_in_for(system_dlsym()(handle, name), name);
  return next_dlsym()(handle, name);
}
