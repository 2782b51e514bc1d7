#include "device/hip/hiprtc.hpp"

#include "base/error.hpp"
#include "base/files/installation.hpp"
#include "base/process/library.hpp"
#include "base/process/programs.hpp"
#include "base/process/subprocess.hpp"
#include "base/text/strings.hpp"

namespace warpsmith::hip {
namespace {

namespace fs = std::filesystem;

constexpr double compile_timeout_s = 600;

/// A program that links our library lies anywhere, and then uses the one of the `warpsmith` on its PATH.
Path find_compiler_program() {
  std::error_code ignored;
  std::vector<Path> installations{installation_folder()};
  for (const Path& folder : folders_on_path()) {
    const Path command = fs::canonical(folder / "warpsmith", ignored);
    if (folder.is_absolute() && !command.empty())
      installations.push_back(command.parent_path().parent_path());
  }
  for (const Path& installation : installations) {
    if (Path program = installation / "lib/warpsmith/hiprtc"; exists(program, ignored)) return program;
  }
  fail(ErrorKind::missing,
       "lib/warpsmith/hiprtc was not found; keep it beside the folder that holds warpsmith, and put that "
       "on the PATH");
}

Path find_hiprtc(int runtime_major) {
  const std::vector<std::string> names = runtime_major == 0
                                             ? std::vector<std::string>{"libhiprtc.so.7", "libhiprtc.so.6"}
                                             : std::vector{fmt::format("libhiprtc.so.{}", runtime_major)};
  return fs::canonical(
      Library(names, "install ROCm 6 or 7 and set ROCM_PATH, or conda-forge's hip-runtime-amd").path());
}

class Hiprtc final : public Compiler {
 public:
  Hiprtc(std::string arch, int runtime_major)
      : arch_(std::move(arch)), library_(find_hiprtc(runtime_major)), program_(find_compiler_program()) {}

  std::string identity() const override {
    std::error_code ignored;
    return fmt::format("{} {} {}", version(), file_size(library_, ignored), arch_);
  }

  /// hiprtcVersion answers 9.0 in every release, so this is from the library's name.
  std::string version() const override {
    const std::string name = library_.filename();
    const std::size_t at = name.find(".so.");
    return at == std::string::npos ? "hiprtc" : "hiprtc " + name.substr(at + 4, name.find('-', at) - at - 4);
  }

  KernelBinary compile(const KernelSource& source) const override {
    // It leaves files behind if it crashes.
    const TemporaryFolder scratch;
    const Path output = scratch.path() / "kernel.co";
    ProcessSpec spec{{program_, library_, output, "--offload-arch=" + arch_, "-O3", "-std=c++20"},
                     {{"TMPDIR", scratch.path()}}};
    spec.command.insert(spec.command.end(), source.options.begin(), source.options.end());
    const Captured run = run_captured(spec, source.text, compile_timeout_s);
    if (run.timed_out)
      fail(ErrorKind::failed, "hiprtc did not finish {} in {} s", source.name, compile_timeout_s);
    if (run.exit.code == compile_error_exit)
      fail(ErrorKind::failed, "{} does not compile:\n{}", source.name, trim(run.err));
    if (run.exit.signal != 0) {
      fail(ErrorKind::failed, "{} {} on {}. It does that if it does not know {}, which a newer ROCm may",
           version(), run.exit.describe(), source.name, arch_);
    }
    if (!run.exit.succeeded())
      fail(ErrorKind::failed, "{} {}: {}", version(), run.exit.describe(), trim(run.err));
    return {read_file(output), run.err};
  }

 private:
  std::string arch_;
  Path library_;
  Path program_;
};

}  // namespace

std::unique_ptr<Compiler> make_hiprtc(const std::string& arch, int runtime_major) {
  return std::make_unique<Hiprtc>(arch, runtime_major);
}

}  // namespace warpsmith::hip
