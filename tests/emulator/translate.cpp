#include "emulator/translate.hpp"

#include <dlfcn.h>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/process/subprocess.hpp"
#include "base/text/strings.hpp"

namespace warpsmith::emulator {
namespace {

class HostCompiler final : public Compiler {
 public:
  std::string identity() const override { return "emulator " WARPSMITH_HOST_COMPILER; }

  KernelBinary compile(const KernelSource& source) const override {
    const TemporaryFolder folder;
    const Path library = folder.path() / "kernels.so";
    const Captured run =
        run_captured({{WARPSMITH_HOST_COMPILER, "-std=c++20", "-Og", "-w", "-fno-strict-aliasing", "-shared",
                       "-fPIC", "-fvisibility=hidden", "-x", "c++", "-", "-o", library}},
                     source.text, 300);
    if (!run.exit.succeeded()) fail(ErrorKind::failed, "{} does not compile: {}", source.name, run.err);
    return {read_file(library), run.err};
  }
};

/// Consumes what follows `asm(`, and returns it as a call.
std::string translate_assembly(std::string_view& text) {
  std::string call = "emulator::ptx(";
  int section = 0;
  for (int depth = 1; depth > 0; text.remove_prefix(1)) {
    const char next = text.at(0);
    if (next == '"') {
      const std::size_t end = text.find('"', 1);
      if (section == 0) call += text.substr(0, end + 1);
      text.remove_prefix(end);
    } else if (depth > 1) {
      depth += (next == '(' ? 1 : 0) - (next == ')' ? 1 : 0);
      call += depth > 1 || section != 1 ? next : '}';
    } else if (next == '(') {
      ++depth;
      call += section == 1 ? ", emulator::Written{" : ", (";
    } else {
      section += next == ':' ? 1 : 0;
      depth -= next == ')' ? 1 : 0;
    }
  }
  return call.starts_with("emulator::ptx(\"\",") ? "(void)0" : call + ")";
}

std::string translate_line_by_line(std::string_view text) {
  std::string result;
  for (const std::string_view line : split(text, '\n')) {
    result += trim(line).starts_with("extern __shared__")
                  ? "u8* const memory = emulator::host->dynamic_shared;"
                  : line.substr(0, line.find("//"));
    result += '\n';
  }
  return result;
}

std::string host_source(const KernelSource& source, const std::string& arch) {
  const Path folder = WARPSMITH_EMULATOR;
  std::string result = read_file(folder / "host.hpp") + read_file(folder / "prelude.cuh");
  result += arch.starts_with("sm_")
                ? fmt::format("#define __CUDA_ARCH__ {}0\n", arch.substr(3))
                : fmt::format("#define __{}__\n{}", arch, read_file(folder / "amd_prelude.cuh"));
  const std::string whole = translate_line_by_line(source.text);
  std::string_view text = whole;
  for (std::size_t at = 0; (at = std::min(text.find("asm("), text.find("asm volatile("))) != text.npos;) {
    result += text.substr(0, at);
    text.remove_prefix(text.find('(', at) + 1);
    result += translate_assembly(text);
  }
  return result.append(text);
}

std::string exports(const std::vector<std::string>& kernels, const std::vector<std::string>& variables) {
  std::string text = R"(
extern "C" __attribute__((visibility("default"))) void list_exports(emulator::Entry* kernels, void** variables) {
)";
  for (const std::string& kernel : kernels) {
    text += fmt::format(
        "*kernels++ = [](emulator::Host* host, const emulator::Argument* arguments, emulator::Word count) "
        "{{ return emulator::enter({}, host, arguments, count); }};\n",
        kernel);
  }
  for (const std::string& variable : variables) text += fmt::format("*variables++ = (void*)&{};\n", variable);
  return text + "}\n";
}

}  // namespace

Translated translate(const KernelSource& source, const std::string& arch,
                     const std::vector<std::string>& kernels, const std::vector<std::string>& variables) {
  const KernelBinary binary =
      compile_cached(HostCompiler(), {source.name, host_source(source, arch) + exports(kernels, variables)});
  static const TemporaryFolder folder;
  const Path path = folder.path() / content_hash(binary.image);
  if (!exists(path)) write_file_atomically(path, binary.image);
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(ErrorKind::failed, "{}", dlerror());
  Translated found{std::vector<Entry>(kernels.size()), std::vector<void*>(variables.size())};
  reinterpret_cast<void (*)(Entry*, void**)>(dlsym(library, "list_exports"))(found.kernels.data(),
                                                                             found.variables.data());
  return found;
}

}  // namespace warpsmith::emulator
