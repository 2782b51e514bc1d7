#include "device/cuda/nvrtc.hpp"

#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "base/error.hpp"
#include "base/process/library.hpp"
#include "base/text/strings.hpp"

namespace warpsmith::cuda {
namespace {

struct Api {
  Library library;

  WARPSMITH_IMPORT(nvrtcAddNameExpression);
  WARPSMITH_IMPORT(nvrtcCompileProgram);
  WARPSMITH_IMPORT(nvrtcCreateProgram);
  WARPSMITH_IMPORT(nvrtcDestroyProgram);
  WARPSMITH_IMPORT(nvrtcGetCUBIN);
  WARPSMITH_IMPORT(nvrtcGetCUBINSize);
  WARPSMITH_IMPORT(nvrtcGetErrorString);
  WARPSMITH_IMPORT(nvrtcGetNumSupportedArchs);
  WARPSMITH_IMPORT(nvrtcGetProgramLog);
  WARPSMITH_IMPORT(nvrtcGetProgramLogSize);
  WARPSMITH_IMPORT(nvrtcGetSupportedArchs);
  WARPSMITH_IMPORT(nvrtcVersion);
};

Library open_nvrtc(int driver_major) {
  if (driver_major < 13) {
    return {{"libnvrtc.so.12"},
            "this driver needs CUDA 12: install that toolkit, or pip install nvidia-cuda-nvrtc-cu12"};
  }
  return {{"libnvrtc.so.13", "libnvrtc.so.12"},
          "run ./dev build, install the CUDA toolkit, or pip install nvidia-cuda-nvrtc"};
}

class Nvrtc final : public Compiler {
 public:
  Nvrtc(int capability, int driver_major)
      : api_{open_nvrtc(driver_major)},
        // wgmma and setmaxnreg exist only in Hopper's own dialect.
        arch_(fmt::format("sm_{}{}", capability, capability == 90 ? "a" : "")) {
    int major = 0;
    int minor = 0;
    check(api_.nvrtcVersion(&major, &minor));
    version_ = fmt::format("NVRTC {}.{}", major, minor);
    has_own_cache_ = major * 100 + minor >= 1209;
    // NVRTC asks the loader for this by name alone, which does not find the one beside it in a wheel.
    const std::string builtins = fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
    dlopen(std::filesystem::path(api_.library.path()).replace_filename(builtins).c_str(), RTLD_NOW);

    int count = 0;
    check(api_.nvrtcGetNumSupportedArchs(&count));
    std::vector<int> supported(static_cast<std::size_t>(count));
    check(api_.nvrtcGetSupportedArchs(supported.data()));
    if (std::ranges::find(supported, capability) == supported.end()) {
      fail(ErrorKind::unsupported, "NVRTC {}.{} has no sm_{}; it covers sm_{} to sm_{}", major, minor,
           capability, supported.front(), supported.back());
    }
  }

  std::string identity() const override {
    // NVRTC does not tell its patch level; the library's size stands in for it.
    std::error_code ignored;
    return fmt::format("{} {} {}", version_, std::filesystem::file_size(api_.library.path(), ignored), arch_);
  }

  std::string version() const override { return version_; }

  KernelBinary compile(const KernelSource& source) const override {
    std::vector<std::string> options{"--gpu-architecture=" + arch_, "--std=c++20", "--ptxas-options=-v",
                                     "--diag-suppress=177"};
    // NVRTC's own cache would return a binary without the log that has its registers and spills.
    if (has_own_cache_) options.emplace_back("--no-cache");
    return compile(source, std::move(options), {}, ErrorKind::failed);
  }

  /// The source's options follow `leading`. Source that does not compile is an error of the kind
  /// `on_failure`.
  KernelBinary compile(const KernelSource& source, std::vector<std::string> leading,
                       const std::vector<std::string>& instances, ErrorKind on_failure) const {
    nvrtcProgram program = nullptr;
    check(api_.nvrtcCreateProgram(&program, source.text.c_str(), source.name.c_str(), 0, nullptr, nullptr));
    const auto destroy = [this](nvrtcProgram owned) { api_.nvrtcDestroyProgram(&owned); };
    const std::unique_ptr<_nvrtcProgram, decltype(destroy)> owner(program, destroy);

    for (const std::string& instance : instances)
      check(api_.nvrtcAddNameExpression(program, instance.c_str()));
    leading.insert(leading.end(), source.options.begin(), source.options.end());
    std::vector<const char*> options(leading.size());
    std::ranges::transform(leading, options.begin(), &std::string::c_str);
    const nvrtcResult result =
        api_.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());

    KernelBinary binary;
    binary.log = fetch(program, api_.nvrtcGetProgramLogSize, api_.nvrtcGetProgramLog);
    std::erase(binary.log, '\0');
    if (result != NVRTC_SUCCESS) fail(on_failure, "{} does not compile:\n{}", source.name, trim(binary.log));
    binary.image = fetch(program, api_.nvrtcGetCUBINSize, api_.nvrtcGetCUBIN);
    return binary;
  }

 private:
  void check(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS) fail(ErrorKind::failed, "NVRTC: {}", api_.nvrtcGetErrorString(result));
  }

  std::string fetch(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, std::size_t*),
                    nvrtcResult (*get)(nvrtcProgram, char*)) const {
    std::size_t size = 0;
    check(get_size(program, &size));
    std::string bytes(size, '\0');
    check(get(program, bytes.data()));
    return bytes;
  }

  Api api_;
  std::string arch_;
  std::string version_;
  bool has_own_cache_ = false;
};

}  // namespace

std::unique_ptr<Compiler> make_nvrtc(int capability, int driver_major) {
  return std::make_unique<Nvrtc>(capability, driver_major);
}

std::string compile_as_given(const KernelSource& source, const std::vector<std::string>& instances,
                             const std::string& arch, int major_version) {
  int capability = 0;
  if (arch.starts_with("sm_")) std::from_chars(arch.data() + 3, arch.data() + arch.size(), capability);
  return Nvrtc(capability, major_version)
      .compile(source, {"--gpu-architecture=" + arch, "--generate-line-info"}, instances,
               ErrorKind::bad_input)
      .image;
}

}  // namespace warpsmith::cuda
