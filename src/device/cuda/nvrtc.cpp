#include "device/cuda/nvrtc.hpp"

#include <dlfcn.h>
#include <nvrtc.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "base/error.hpp"
#include "base/gpu/cuda_release.hpp"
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

/// Our kernels do not compile before this version.
constexpr int least_version = 1204;

/// 1204 for NVRTC 12.4.
int version_of(const Api& api) {
  int major = 0;
  int minor = 0;
  api.nvrtcVersion(&major, &minor);
  return 100 * major + minor;
}

std::vector<int> capabilities_of(const Api& api) {
  int count = 0;
  api.nvrtcGetNumSupportedArchs(&count);
  std::vector<int> capabilities(static_cast<std::size_t>(count));
  api.nvrtcGetSupportedArchs(capabilities.data());
  return capabilities;
}

/// A machine often has several, such as a toolkit's and PyTorch's.
Library open_nvrtc(int capability, CudaRelease release, int least) {
  const auto objection = [&](const Library& library) {
    const Api api{library};
    const int version = version_of(api);
    const std::string is = fmt::format("is version {}.{}", version / 100, version % 100);
    if (version < least) return fmt::format("{}, and {}.{} is needed", is, least / 100, least % 100);
    return std::ranges::count(capabilities_of(api), capability) > 0
               ? std::string()
               : fmt::format("{}, which has no sm_{}", is, capability);
  };
  return {release.file_names("libnvrtc"), release.remedy("nvidia-cuda-nvrtc"), objection};
}

class Nvrtc final : public Compiler {
 public:
  Nvrtc(Library library, int capability)
      : api_{std::move(library)},
        // wgmma and setmaxnreg exist only in Hopper's own dialect.
        arch_(fmt::format("sm_{}{}", capability, capability == 90 ? "a" : "")) {
    const int version = version_of(api_);
    const std::string number = fmt::format("{}.{}", version / 100, version % 100);
    version_ = "NVRTC " + number;
    has_own_cache_ = version >= 1209;
    // NVRTC asks the loader for this by name alone, which does not find the one beside it in a wheel.
    const std::string builtins = "libnvrtc-builtins.so." + number;
    dlopen(std::filesystem::path(api_.library.path()).replace_filename(builtins).c_str(), RTLD_NOW);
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

std::unique_ptr<Compiler> make_nvrtc(int capability, int driver_version) {
  const CudaRelease release = CudaRelease::newest_for(driver_version, capability);
  return std::make_unique<Nvrtc>(open_nvrtc(capability, release, least_version), capability);
}

std::string compile_as_given(const KernelSource& source, const std::vector<std::string>& instances,
                             const std::string& arch, int major_version) {
  int capability = 0;
  if (arch.starts_with("sm_")) std::from_chars(arch.data() + 3, arch.data() + arch.size(), capability);
  return Nvrtc(open_nvrtc(capability, {major_version}, 0), capability)
      .compile(source, {"--gpu-architecture=" + arch, "--generate-line-info"}, instances,
               ErrorKind::bad_input)
      .image;
}

}  // namespace warpsmith::cuda
