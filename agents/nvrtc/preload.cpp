// The ways into NVRTC under LD_PRELOAD. A program that links it binds to the versioned definitions here, and
// one that opens it gets a stand-in from dlsym. None is a default version, so a program that only asks
// whether NVRTC is loaded does not find them.
#include <array>
#include <atomic>
#include <cstring>

#include "core/agent.hpp"
#include "core/loaded_libraries.hpp"
#include "core/system_dlsym.hpp"
#include "nvrtc/watch.hpp"

namespace warpsmith::agent::nvrtc {
namespace {

/// The function that `caller` would have been bound to without us.
void* find_linked(const char* name, const char* version, const void* caller) {
  void* found = dlvsym(RTLD_NEXT, name, version);
  // A plug-in's NVRTC, such as a Python module's, is outside the global scope.
  if (found == nullptr) found = find_beside(caller, name);
  // The plug-in may have handed the function to a library that does not link NVRTC.
  guarded([&] {
    for (const std::string& path : loaded_libraries("libnvrtc")) {
      if (found == nullptr) found = find_in(path.c_str(), name);
    }
  });
  return found;
}

template <auto Watch, typename = decltype(Watch)>
class Hook;

template <auto Watch, typename Function, typename... Parameters>
class Hook<Watch, nvrtcResult (*)(Function, Parameters...)> {
 public:
  static nvrtcResult call(void* theirs, Parameters... arguments) {
    return theirs != nullptr ? Watch(reinterpret_cast<Function>(theirs), arguments...)
                             : NVRTC_ERROR_INTERNAL_ERROR;
  }

  /// Each copy of NVRTC in the process gets its own. Any beyond the fourth goes unwatched.
  static void* stand_in_for(void* theirs) {
    constexpr std::array stand_ins{stand_in<0>, stand_in<1>, stand_in<2>, stand_in<3>};
    for (std::size_t i = 0; i < stand_ins.size(); ++i) {
      void* owner = nullptr;
      if (originals[i].compare_exchange_strong(owner, theirs) || owner == theirs)
        return reinterpret_cast<void*>(stand_ins[i]);
    }
    return theirs;
  }

 private:
  template <std::size_t Index>
  static nvrtcResult stand_in(Parameters... arguments) {
    return call(originals[Index], arguments...);
  }

  static inline std::array<std::atomic<void*>, 4> originals{};
};

/// Null unless the name is one that we watch, and `handle` has it.
[[gnu::noinline]] void* replacement(void* handle, const char* name) {
  const auto stand_in_for =
      std::strcmp(name, "nvrtcCreateProgram") == 0       ? Hook<create_program>::stand_in_for
      : std::strcmp(name, "nvrtcAddNameExpression") == 0 ? Hook<add_name_expression>::stand_in_for
      : std::strcmp(name, "nvrtcCompileProgram") == 0    ? Hook<compile_program>::stand_in_for
                                                         : nullptr;
  void* const theirs = stand_in_for != nullptr ? system_dlsym()(handle, name) : nullptr;
  return theirs != nullptr ? stand_in_for(theirs) : nullptr;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WARPSMITH_LINKED(version, name, watch, parameters, ...)                                        \
  __asm__(".symver warpsmith_" #watch #version ", " #name "@libnvrtc.so." #version);                   \
  WARPSMITH_EXPORT nvrtcResult warpsmith_##watch##version parameters {                                 \
    return Hook<watch>::call(find_linked(#name, "libnvrtc.so." #version, __builtin_return_address(0)), \
                             __VA_ARGS__);                                                             \
  }
#define WARPSMITH_EACH_VERSION(...) WARPSMITH_LINKED(12, __VA_ARGS__) WARPSMITH_LINKED(13, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)

WARPSMITH_EACH_VERSION(nvrtcCreateProgram, create_program,
                       (nvrtcProgram * program, const char* source, const char* name, int count,
                        const char* const* headers, const char* const* header_names),
                       program, source, name, count, headers, header_names)
WARPSMITH_EACH_VERSION(nvrtcAddNameExpression, add_name_expression,
                       (nvrtcProgram program, const char* expression), program, expression)
WARPSMITH_EACH_VERSION(nvrtcCompileProgram, compile_program,
                       (nvrtcProgram program, int count, const char* const* options), program, count, options)

}  // namespace warpsmith::agent::nvrtc

// The last call must be a jump, for the reason that opencl/preload.cpp gives.
WARPSMITH_EXPORT void* dlsym(void* __restrict handle, const char* __restrict name) noexcept {
  using namespace warpsmith::agent::nvrtc;
  if (handle != RTLD_NEXT && name[0] == 'n' && name[1] == 'v') {
    if (void* ours = replacement(handle, name)) return ours;
  }
  return warpsmith::agent::next_dlsym()(handle, name);
}
