// nvcc and hipcc hand their arguments to a shell, and nvcc splits them at commas. So nothing but plain words
// goes on their command lines: other macros go through a header, and other paths through links.
#include "replay/editing/nvcc.hpp"

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "base/process/programs.hpp"
#include "base/process/subprocess.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "device/nvcc_target.hpp"
#include "replay/editing/flags.hpp"

namespace warpsmith {
namespace {

constexpr double compile_timeout_s = 1800;

bool is_plain(std::string_view word) {
  return std::ranges::all_of(word, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("_-+=./ ", std::string_view(&c, 1));
  });
}

Path find_nvcc() {
  Path nvcc = find_cuda_program("nvcc");
  if (!nvcc.empty()) return nvcc;
  fail(ErrorKind::missing,
       "building CUDA source needs nvcc, which is not on the PATH, in CUDA_HOME or in /usr/local/cuda; "
       "install the CUDA toolkit, or give a built file: a cubin or PTX as a variant, a .so as a candidate");
}

Path find_hipcc() {
  Path hipcc = find_toolkit_program("hipcc", {environment("ROCM_PATH"), "/opt/rocm"});
  if (!hipcc.empty()) return hipcc;
  fail(ErrorKind::missing,
       "building HIP source needs hipcc, which is not on the PATH, in ROCM_PATH or in /opt/rocm; install "
       "ROCm, or give a code object as the variant");
}

std::string macro_directive(std::string_view flag) {
  const std::string_view definition = flag.substr(2);
  const std::size_t equals = definition.find('=');
  std::string undefine = fmt::format("#undef {}\n", definition.substr(0, definition.find_first_of("=(")));
  if (flag.starts_with("-U")) return undefine;
  return fmt::format("{}#define {} {}\n\n", undefine, definition.substr(0, equals),
                     equals == std::string_view::npos ? "1" : definition.substr(equals + 1));
}

/// Returns the file that `command`, a compiler and its mode, writes.
std::string run_compiler(std::vector<std::string> command, const Path& unit,
                         const std::vector<std::string>& flags, const std::string& arch) {
  const std::string compiler = Path(command.front()).filename();
  const bool is_hipcc = compiler == "hipcc";
  if (!arch.starts_with(is_hipcc ? "gfx" : "sm_") || !is_plain(arch) || contains(arch, " "))
    fail(ErrorKind::bad_input, "'{}' is not a {} architecture", excerpt(arch), is_hipcc ? "HIP" : "CUDA");
  const TemporaryFolder work;
  command.insert(command.end(), {"-o", "variant.out", "variant.cu"});
  std::string macros;
  std::string includes;
  for (const std::string& flag : flags) {
    const auto path = as_path_flag(flag);
    if (path && path->option == "-include=") {
      includes += include_directive(path->path);
    } else if (path && (!is_plain(flag) || is_hipcc)) {
      const std::string link = fmt::format("headers{}", command.size());
      create_directory_symlink(path->path, work.path() / link);
      // To clang, "=" would be the system's root.
      command.push_back(path->option.substr(0, is_hipcc ? path->option.find('=') : std::string::npos) + link);
    } else if (flag.starts_with("-D") || flag.starts_with("-U")) {
      // All go into the header, where the last of several for one name wins.
      macros += macro_directive(flag);
      // Only the command line reaches the headers that the compiler itself includes first.
      if (is_plain(flag) && !(is_hipcc && contains(flag, " "))) command.push_back(flag);
    } else {
      command.push_back(flag);
    }
  }
  write_file_atomically(work.path() / "variant.cu", macros + includes + include_directive(unit));
  const Captured result = run_captured({.command = command, .folder = work.path()}, "", compile_timeout_s);
  if (result.timed_out)
    fail(ErrorKind::failed, "{} did not finish {} in {} s", compiler, unit.string(), compile_timeout_s);
  if (!result.exit.succeeded()) {
    fail(ErrorKind::bad_input, "cannot compile {} for {}:\n{}", unit.string(), arch,
         trim(result.out + result.err));
  }
  return read_file(work.path() / "variant.out");
}

std::string run_nvcc(const Path& unit, const std::vector<std::string>& flags, const std::string& arch,
                     std::vector<std::string> mode) {
  mode.insert(mode.begin(), find_nvcc());
  if (std::ranges::none_of(flags, [](const auto& flag) { return flag == "-G" || flag == "--device-debug"; }))
    mode.emplace_back("-lineinfo");
  return run_compiler(mode, unit, flags, arch);
}

}  // namespace

std::string compile_with_hipcc(const Path& unit, const std::vector<std::string>& flags,
                               const std::string& arch) {
  return run_compiler({find_hipcc(), "--genco", "--offload-arch=" + arch, "-gline-tables-only"}, unit, flags,
                      arch);
}

std::string include_directive(const Path& file) {
  if (file.string().find_first_of("\"\n") != std::string::npos) {
    fail(ErrorKind::bad_input,
         "a compiler cannot include {}, whose path has a quote or a line break; rename it",
         printable(file.string()));
  }
  return fmt::format("#include \"{}\"\n", file.string());
}

std::string compile_with_nvcc(const Path& unit, const std::vector<std::string>& flags,
                              const std::string& arch) {
  return run_nvcc(unit, flags, arch, {"-cubin", "-arch=" + arch});
}

std::string link_with_nvcc(const Path& unit, const std::vector<std::string>& flags, const std::string& arch) {
  std::vector<std::string> mode = nvcc_target_flags(own_dialect(arch));
  // Hidden, or two versions of one source would share the static variables of their templates.
  mode.insert(mode.end(), {"-shared", "-std=c++20", "-O2", "-Xcompiler=-fPIC,-fvisibility=hidden"});
  // NVIDIA's wheels keep the runtime in lib, where nvcc does not look.
  const Path libraries = std::filesystem::canonical(find_nvcc()).parent_path().parent_path() / "lib";
  if (is_plain(libraries.string())) mode.push_back("-L" + libraries.string());
  return run_nvcc(unit, flags, arch, mode);
}

}  // namespace warpsmith
