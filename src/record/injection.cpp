#include "record/injection.hpp"

#include "base/error.hpp"
#include "base/files/installation.hpp"
#include "base/process/library.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// Whether the loader that programs get by default ignores OPENCL_LAYERS. No call asks that, but a loader
/// that reads the variable holds its name.
bool loader_lacks_layers() {
  try {
    return !contains(read_file(Library({"libOpenCL.so.1"}, "").path()), "OPENCL_LAYERS");
  } catch (const Error&) {
    return false;
  }
}

bool wants_preload() {
  const std::string hook = environment("WARPSMITH_OPENCL_HOOK");
  if (hook.empty()) return loader_lacks_layers();
  if (hook != "layer" && hook != "preload") {
    fail(ErrorKind::bad_input, "WARPSMITH_OPENCL_HOOK is '{}'; set it to layer or preload", excerpt(hook));
  }
  return hook == "preload";
}

bool has_runtime(const Path& device_node, const std::vector<std::string>& libraries) {
  try {
    return exists(device_node) || !Library(libraries, "").path().empty();
  } catch (const Error&) {
    return false;
  }
}

/// Lists of libraries are split at colons and blanks, and cannot quote them.
Path listable(const Path& library, const Path& folder) {
  const auto is_plain = [](const Path& path) {
    return path.native().find_first_of(": ") == std::string::npos;
  };
  if (is_plain(library)) return library;
  Path link = folder / library.filename();
  if (!is_plain(link)) {
    fail(ErrorKind::bad_input,
         "{} cannot be loaded into a program from a path with a blank or a colon; move it", library.string());
  }
  if (!exists(link)) create_symlink(library, link);
  return link;
}

}  // namespace

Injection plan_injection(const Path& folder, std::string_view mode) {
  const bool captures = mode == "capture" || mode == "swap";
  const Path agents = installation_folder() / "lib/warpsmith";
  const Path opencl = agents / "libwarpsmith_opencl.so";
  const Path cuda = agents / "libwarpsmith_cuda.so";
  if (!exists(opencl)) {
    fail(ErrorKind::missing, "{} is missing; keep lib/warpsmith beside the folder that holds warpsmith",
         opencl.string());
  }

  Injection injection{.nvtx_agent = opencl};
  if (environment("NVTX_INJECTION64_PATH") == opencl) {
    injection.warnings.emplace_back(
        "the Warpsmith command that runs this one will not see the program, since profile, extract and swap "
        "cannot be nested");
  }
  const auto append = [&](const char* variable, const Path& agent) {
    std::string& list = injection.environment.try_emplace(variable, environment(variable)).first->second;
    list += (list.empty() ? "" : ":") + listable(agent, folder).string();
  };
  const auto unless_set = [&](const char* variable, const char* value) {
    if (environment(variable).empty()) injection.environment[variable] = value;
  };
  // JAX would take most of the GPU as one allocation, and a capture saves whole allocations.
  if (captures) unless_set("XLA_PYTHON_CLIENT_PREALLOCATE", "false");
  if (const Path nvrtc = agents / "libwarpsmith_nvrtc.so";
      mode == "capture" && exists(nvrtc) && has_runtime("/dev/nvidiactl", {"libcuda.so.1"})) {
    append("LD_PRELOAD", nvrtc);
    // AddressSanitizer would refuse to start behind it.
    injection.environment["ASAN_OPTIONS"] = "verify_asan_link_order=0:" + environment("ASAN_OPTIONS");
    // What CuPy takes from its cache on disk, NVRTC never sees.
    unless_set("CUPY_CACHE_IN_MEMORY", "1");
  }
  // The HIP agent defines HIP's functions, which would mislead a program that looks for them elsewhere.
  if (captures && has_runtime("/dev/kfd", {"libamdhip64.so.7", "libamdhip64.so.6"}))
    append("LD_PRELOAD", agents / "libwarpsmith_hip.so");
  // After the others, since its dlsym passes over any that follows it.
  append(wants_preload() ? "LD_PRELOAD" : "OPENCL_LAYERS", opencl);

  const auto replace = [&](const char* variable, const Path& agent) {
    if (const std::string rival = environment(variable); !rival.empty() && rival != agent) {
      injection.warnings.push_back(
          fmt::format("{} named another tool, {}, which was left out: only one can be loaded", variable,
                      printable(rival)));
    }
    injection.environment[variable] = agent;
  };
  replace("NVTX_INJECTION64_PATH", opencl);
  if (exists(cuda)) {
    replace("CUDA_INJECTION64_PATH", cuda);
  } else if (exists(Path("/dev/nvidiactl"))) {
    injection.warnings.emplace_back("this build cannot see CUDA calls; build it where cupti.h is installed");
  }
  return injection;
}

}  // namespace warpsmith
