// The C library's dlsym, for a preloaded agent that defines one of its own.
#pragma once

#include <dlfcn.h>

#include <initializer_list>

namespace warpsmith::agent {

using Lookup = void* (*)(void*, const char*) noexcept;

inline Lookup system_dlsym() {
  static const Lookup function = [] {
    void* found = nullptr;
    for (const char* version : {"GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5"}) {
      if (found == nullptr) found = dlvsym(RTLD_NEXT, "dlsym", version);
    }
    return reinterpret_cast<Lookup>(found);
  }();
  return function;
}

/// Another agent's, or else the C library's.
inline Lookup next_dlsym() {
  static const auto function = reinterpret_cast<Lookup>(system_dlsym()(RTLD_NEXT, "dlsym"));
  return function;
}

}  // namespace warpsmith::agent
