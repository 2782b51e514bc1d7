// A program that looks HIP's functions up by name, as Triton does, passes over a preloaded library. So the
// agent answers those lookups too.
#include "core/agent.hpp"
#include "hip/runtime.hpp"

namespace warpsmith::agent::hip {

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
