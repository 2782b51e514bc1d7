// The way in where the loader has no layers. Under LD_PRELOAD these definitions come before the loader's,
// and dlsym hands them to programs that open the loader themselves. As a layer, nothing binds to them.
#include <dlfcn.h>

#include <atomic>
#include <boost/preprocessor/repetition/enum.hpp>
#include <boost/preprocessor/repetition/enum_params.hpp>
#include <cstring>
#include <tuple>

#include "core/agent.hpp"
#include "core/system_dlsym.hpp"
#include "opencl/functions.hpp"
#include "opencl/mode.hpp"

// Old programs call the deprecated functions, so those are passed on too.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace warpsmith::agent::opencl {
namespace {

/// The loader in which the program has looked up a function.
std::atomic<void*> opened_loader = nullptr;

cl_icd_dispatch* load_next() {
  void* loader = opened_loader;
  if (loader == nullptr && system_dlsym()(RTLD_NEXT, "clGetPlatformIDs") != nullptr) loader = RTLD_NEXT;
  // A plug-in's loader, such as a Python module's, is outside the global scope.
  if (loader == nullptr) loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
  static cl_icd_dispatch next;
  if (loader == nullptr) return &next;
#define WARPSMITH_LOAD(name, count) \
  next.name = reinterpret_cast<decltype(next.name)>(system_dlsym()(loader, #name));
  WARPSMITH_OPENCL_FUNCTIONS(WARPSMITH_LOAD)
  return &next;
}

const cl_icd_dispatch& table() {
  static const cl_icd_dispatch& entries = intercept(*load_next());
  return entries;
}

template <typename Function>
struct Signature;

template <typename Returned, typename... Parameters>
struct Signature<Returned (*)(Parameters...)> {
  using Result = Returned;
  template <std::size_t Index>
  using Parameter = std::tuple_element_t<Index, std::tuple<Parameters...>>;

  static Result call(Result (*function)(Parameters...), Parameters... arguments) {
    if (function != nullptr) return function(arguments...);
    if constexpr (std::is_same_v<Result, cl_int>) return CL_INVALID_OPERATION;
    return Result();
  }
};

#define WARPSMITH_SIGNATURE(name) Signature<decltype(&::name)>
#define WARPSMITH_PARAMETER(z, index, name) WARPSMITH_SIGNATURE(name)::Parameter<index> argument##index
#define WARPSMITH_FORWARD(name, count)                                                                       \
  WARPSMITH_SIGNATURE(name)::Result forward_##name(BOOST_PP_ENUM(count, WARPSMITH_PARAMETER, name)) __asm__( \
      "warpsmith_" #name);                                                                                   \
  WARPSMITH_SIGNATURE(name)::Result forward_##name(BOOST_PP_ENUM(count, WARPSMITH_PARAMETER, name)) {        \
    return WARPSMITH_SIGNATURE(name)::call(table().name BOOST_PP_COMMA_IF(count)                             \
                                               BOOST_PP_ENUM_PARAMS(count, argument));                       \
  }
// NOLINTNEXTLINE(readability-identifier-naming)
WARPSMITH_OPENCL_FUNCTIONS(WARPSMITH_FORWARD)

/// Our function in place of the one that `handle` has, if that is the loader's. Null otherwise: the loader
/// looks up the same names in each driver.
[[gnu::noinline]] void* replacement(void* handle, const char* symbol) {
  void* ours = nullptr;
#define WARPSMITH_MATCH(name, count) \
  if (std::strcmp(symbol, #name) == 0) ours = reinterpret_cast<void*>(&forward_##name);
  WARPSMITH_OPENCL_FUNCTIONS(WARPSMITH_MATCH)
  void* const theirs = ours != nullptr ? system_dlsym()(handle, symbol) : nullptr;
  Dl_info owner{};
  if (theirs == nullptr || dladdr(theirs, &owner) == 0) return nullptr;
  if (std::strstr(owner.dli_fname, "libOpenCL.so") == nullptr) return nullptr;
  // Opened again, because the table will point into it even if the program closes it.
  if (opened_loader == nullptr) opened_loader = dlopen(owner.dli_fname, RTLD_NOW | RTLD_NOLOAD);
  return ours;
}

}  // namespace
}  // namespace warpsmith::agent::opencl

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WARPSMITH_ALIAS(name, count) \
  WARPSMITH_EXPORT decltype(name) name __attribute__((alias("warpsmith_" #name)));
WARPSMITH_OPENCL_FUNCTIONS(WARPSMITH_ALIAS)
// NOLINTEND(bugprone-macro-parentheses)

// The last call must be a jump, since the C library finds the meaning of RTLD_NEXT and RTLD_DEFAULT from its
// return address. agents/CMakeLists.txt has this file optimised in every build for that reason.
WARPSMITH_EXPORT void* dlsym(void* __restrict handle, const char* __restrict name) noexcept {
  using namespace warpsmith::agent::opencl;
  if (handle != RTLD_NEXT && handle != RTLD_DEFAULT && name[0] == 'c' && name[1] == 'l') {
    if (void* ours = replacement(handle, name)) return ours;
  }
  return warpsmith::agent::system_dlsym()(handle, name);
}
