#include "nvrtc/watch.hpp"

#include <mutex>

#include "base/error.hpp"
#include "base/process/library.hpp"
#include "core/agent.hpp"
#include "core/per_process.hpp"
#include "core/system_dlsym.hpp"
#include "reproducer/nvrtc_build.hpp"

namespace warpsmith::agent::nvrtc {
namespace {

using Builds = std::map<nvrtcProgram, NvrtcBuild>;

struct Uncompiled {
  std::mutex mutex;
  Builds builds;
};

template <typename Change>
void change_builds(const Change& change) noexcept {
  guarded([&] {
    if (mode() != "capture") return;
    auto& uncompiled = per_process<Uncompiled>();
    const std::scoped_lock lock(uncompiled.mutex);
    change(uncompiled.builds);
  });
}

/// The NVRTC that compiled a program, of which a process may have several.
struct Compiled {
  struct Owner {
    const void* function;

    void* require(const char* name) const {
      void* const found = find_beside(function, name);
      if (found == nullptr) fail(ErrorKind::missing, "the program's NVRTC has no {}", name);
      return found;
    }
  } library;
  nvrtcProgram program;

  WARPSMITH_IMPORT(nvrtcGetCUBIN);
  WARPSMITH_IMPORT(nvrtcGetCUBINSize);
  WARPSMITH_IMPORT(nvrtcGetLoweredName);
  WARPSMITH_IMPORT(nvrtcGetPTX);
  WARPSMITH_IMPORT(nvrtcGetPTXSize);
  WARPSMITH_IMPORT(nvrtcVersion);

  /// Empty if the options ask for no such output.
  std::string output(decltype(&::nvrtcGetPTXSize) get_size, decltype(&::nvrtcGetPTX) get) const {
    std::size_t size = 0;
    std::string bytes(get_size(program, &size) == NVRTC_SUCCESS ? size : 0, '\0');
    return !bytes.empty() && get(program, bytes.data()) == NVRTC_SUCCESS ? bytes : "";
  }

  void record(NvrtcBuild& build) const {
    int minor = 0;
    nvrtcVersion(&build.major_version, &minor);
    for (auto& [expression, symbol] : build.instances) {
      const char* lowered = nullptr;
      if (nvrtcGetLoweredName(program, expression.c_str(), &lowered) == NVRTC_SUCCESS) symbol = lowered;
    }
    std::error_code removed;
    build.folder = std::filesystem::current_path(removed);
    const std::string cubin = output(nvrtcGetCUBINSize, nvrtcGetCUBIN);
    write_nvrtc_build(new_process_file(nvrtc_build_extension), build,
                      cubin.empty() ? output(nvrtcGetPTXSize, nvrtcGetPTX) : cubin);
  }
};

}  // namespace

void* find_in(const char* path, const char* name) {
  void* const library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return nullptr;
  void* const found = system_dlsym()(library, name);
  dlclose(library);
  return found;
}

void* find_beside(const void* address, const char* name) {
  Dl_info owner{};
  return dladdr(address, &owner) != 0 ? find_in(owner.dli_fname, name) : nullptr;
}

nvrtcResult create_program(decltype(&nvrtcCreateProgram) theirs, nvrtcProgram* program, const char* source,
                           const char* name, int count, const char* const* headers,
                           const char* const* header_names) {
  const nvrtcResult result = theirs(program, source, name, count, headers, header_names);
  if (result != NVRTC_SUCCESS) return result;
  change_builds([&](Builds& builds) {
    NvrtcBuild& build = builds[*program] = {.name = name != nullptr ? name : "", .source = source};
    for (int i = 0; i < count; ++i) build.headers.emplace(header_names[i], headers[i]);
  });
  return result;
}

nvrtcResult add_name_expression(decltype(&nvrtcAddNameExpression) theirs, nvrtcProgram program,
                                const char* expression) {
  const nvrtcResult result = theirs(program, expression);
  change_builds([&](Builds& builds) {
    if (result == NVRTC_SUCCESS && builds.contains(program)) builds[program].instances[expression] = {};
  });
  return result;
}

nvrtcResult compile_program(decltype(&nvrtcCompileProgram) theirs, nvrtcProgram program, int count,
                            const char* const* options) {
  const nvrtcResult result = theirs(program, count, options);
  if (result != NVRTC_SUCCESS) return result;
  change_builds([&](Builds& builds) {
    auto entry = builds.extract(program);
    if (!entry) return;
    entry.mapped().options.assign(options, options + count);
    Compiled{{reinterpret_cast<const void*>(theirs)}, program}.record(entry.mapped());
  });
  return result;
}

}  // namespace warpsmith::agent::nvrtc
