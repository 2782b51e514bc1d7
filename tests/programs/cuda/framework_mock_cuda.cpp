// Behaves on the stand-in driver as frameworks do: it builds its kernel with the real NVRTC, and takes its
// memory from a pool. It builds two kernels of one name, and launches the first.
//
// Arguments: "linked" or "opened" for the way into NVRTC, then the options to compile with.
#include <dlfcn.h>
#include <nvrtc.h>

#include <array>
#include <cstdlib>
#include <string>
#include <vector>

#include "mock_cupti.hpp"

namespace {

constexpr const char* source = R"(#include "factor.h"
#include <offset.h>
float scaled(float x) { return x * factor + OFFSET; }
template <typename T> __global__ void scale(T* values) { values[threadIdx.x] = scaled(values[threadIdx.x]); }
)";

struct Nvrtc {
  decltype(&nvrtcCreateProgram) create = nvrtcCreateProgram;
  decltype(&nvrtcAddNameExpression) instantiate = nvrtcAddNameExpression;
  decltype(&nvrtcCompileProgram) compile = nvrtcCompileProgram;

  void open() {
    void* const library = dlopen(WARPSMITH_NVRTC, RTLD_NOW);
    create = reinterpret_cast<decltype(create)>(dlsym(library, "nvrtcCreateProgram"));
    instantiate = reinterpret_cast<decltype(instantiate)>(dlsym(library, "nvrtcAddNameExpression"));
    compile = reinterpret_cast<decltype(compile)>(dlsym(library, "nvrtcCompileProgram"));
  }

  std::string build(const char* factor, const std::vector<const char*>& options) const {
    nvrtcProgram program = nullptr;
    const char* const header_name = "factor.h";
    create(&program, source, "", 1, &factor, &header_name);
    instantiate(program, "scale<double>");
    instantiate(program, "scale<float>");
    if (compile(program, static_cast<int>(options.size()), options.data()) != NVRTC_SUCCESS) std::abort();
    std::size_t size = 0;
    nvrtcGetCUBINSize(program, &size);
    std::string cubin(size, '\0');
    nvrtcGetCUBIN(program, cubin.data());
    nvrtcDestroyProgram(&program);
    return cubin;
  }
};

/// By JAX's rule.
std::size_t pool_bytes() {
  const char* const preallocate = std::getenv("XLA_PYTHON_CLIENT_PREALLOCATE");
  return preallocate != nullptr && std::string(preallocate) == "false" ? 2 << 20 : 1 << 30;
}

}  // namespace

int main(int argc, char** argv) {
  Nvrtc nvrtc;
  if (std::string(argv[1]) == "opened") nvrtc.open();
  const std::vector<const char*> options(argv + 2, argv + argc);
  const std::string cubin = nvrtc.build("constexpr float factor = 3;", options);
  nvrtc.build("constexpr float factor = 5;", options);

  mock_inject();
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  cuModuleLoadData(&module, cubin.data());
  cuModuleGetFunction(&function, module, "_Z5scaleIfEvPT_");
  std::array<CUdeviceptr, mock_parameters> words{0, 1};
  std::array<void*, mock_parameters> values{};
  for (std::size_t i = 0; i < words.size(); ++i) values[i] = &words[i];
  cuMemAlloc(words.data(), pool_bytes());
  cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, values.data(), nullptr);
}
