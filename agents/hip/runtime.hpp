// The program's own HIP library, whose functions ours come before.
#pragma once

#include <string>

#include "base/error.hpp"
#include "base/gpu/hip_abi.hpp"

namespace warpsmith::agent::hip {

using namespace warpsmith::hip;

/// Null if there is none. The library may be a plug-in's, such as a Python module's, which is outside the
/// scope of RTLD_NEXT.
void* find_in_runtime(const char* symbol);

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
