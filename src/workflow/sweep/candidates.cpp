#include "workflow/sweep/candidates.hpp"

#include <algorithm>
#include <future>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text/c_source.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"
#include "replay/editing/flags.hpp"
#include "replay/editing/headers.hpp"
#include "replay/editing/nvcc.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

constexpr const char* header_name = "warpsmith/candidate.h";

std::string header_text() { return embedded_source("../include/warpsmith/candidate.h").text; }

/// The file's name, or the path as it was typed where two files share a name.
std::string provider_name(const std::string& file, const std::vector<std::string>& files) {
  const auto namesakes = std::ranges::count(files, Path(file).filename(),
                                            [](const std::string& other) { return Path(other).filename(); });
  return printable(namesakes > 1 ? file : Path(file).filename().string());
}

std::vector<std::string> flags_for(const std::vector<std::string>& defines, const std::string& runtime) {
  std::vector<std::string> flags{"-DWARPSMITH_BENCH"};
  for (const std::string& definition : defines) flags.push_back(define_flag(definition, runtime));
  return flags;
}

std::string with_headers(const Path& file, std::string_view bytes) {
  const FindHeader beside = headers_in({});
  return inline_includes({file, decode_text(bytes, file)},
                         [&](const Include& include, const Path& from) -> std::optional<SourceFile> {
                           if (include.name == header_name) return SourceFile{header_name, header_text()};
                           return beside(include, from);
                         });
}

void build_library(const Path& file, std::vector<std::string> flags, const std::string& arch,
                   const Path& library) {
  const Path header = library.parent_path() / header_name;
  fs::create_directories(header.parent_path());
  write_file_atomically(header, header_text());
  flags.push_back("-I" + library.parent_path().string());
  write_file_atomically(library, link_with_nvcc(fs::absolute(file), flags, arch));
}

/// It changes with the source's own headers too, so that a sweep is not resumed with other code.
std::string version_of(const Path& file, std::string bytes) {
  if (!bytes.starts_with("\177ELF")) {
    for (const Path& header : local_headers({fs::absolute(file), bytes}, {}).files)
      bytes += read_file(header);
  }
  return content_hash(bytes).substr(0, 12);
}

void require_runnable(bool runs, const std::string& name, const DeviceInfo& device, std::string_view remedy) {
  if (!runs) fail(ErrorKind::bad_input, "{} cannot run on {} ({}); {}", name, device.id, device.name, remedy);
}

}  // namespace

BuiltCandidates build_candidates(const std::vector<std::string>& files,
                                 const std::vector<std::string>& defines, const DeviceInfo& device) {
  const bool is_cuda = device.id.starts_with("cuda");
  const std::string macros = printable(join(defines, " "));
  bool has_source = false;
  BuiltCandidates built;
  std::vector<std::future<void>> builds;
  for (const std::string& file : files) {
    const std::string name = provider_name(file, files);
    if (std::ranges::count(files, file) > 1)
      fail(ErrorKind::bad_input, "the candidate {} is given twice", name);
    const std::string bytes = read_input(file);
    UserKernel kernel{.name = name, .version = version_of(file, bytes)};
    const std::string extension = to_lower(Path(file).extension().string());
    if (bytes.starts_with("\177ELF") && contains(name, ".so")) {
      require_runnable(is_cuda || device.is_cpu, name, device, "a shared object needs CUDA or the CPU");
      kernel.library = fs::absolute(file);
    } else if (extension == ".cu") {
      require_runnable(is_cuda, name, device, "CUDA source needs --device cuda");
      if (!built.folder) built.folder = std::make_unique<TemporaryFolder>();
      kernel.library = fs::absolute(built.folder->path()) / std::to_string(builds.size()) / "candidate.so";
      builds.push_back(std::async(std::launch::async, build_library, file, flags_for(defines, "cuda"),
                                  device.arch, kernel.library));
    } else if (extension == ".cl") {
      require_runnable(device.id.starts_with("opencl"), name, device, "OpenCL source needs --device opencl");
      kernel.opencl_source = with_headers(file, bytes);
      kernel.opencl_options = flags_for(defines, "opencl");
    } else {
      fail(ErrorKind::bad_input, "{} is not a .cu file, a .cl file or a built .so", name);
    }
    if (extension == ".cu" || extension == ".cl") {
      kernel.config = macros;
      has_source = true;
    }
    built.kernels.push_back(std::move(kernel));
  }
  if (!defines.empty() && !has_source)
    fail(ErrorKind::bad_input, "-D needs a --candidate that is source code");
  for (std::future<void>& build : builds) build.get();
  return built;
}

}  // namespace warpsmith
