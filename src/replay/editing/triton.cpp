#include "replay/editing/triton.hpp"

#include <nlohmann/json.hpp>

#include "base/embedded_file.hpp"
#include "base/error.hpp"
#include "base/process/programs.hpp"
#include "base/process/python_hook.hpp"
#include "base/process/subprocess.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "replay/editing/own_launch.hpp"
#include "reproducer/capture_protocol.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

constexpr EmbeddedFile harness_files[] = {
#include "triton_files.inc"
};

constexpr const char* harness_name = "triton_harness";
constexpr double triton_timeout_s = 1800;

}  // namespace

std::map<std::string, std::string> install_triton_hook(const Path& work, bool for_torch_compile) {
  const Path harness = absolute(work) / harness_name;
  std::map<std::string, std::string> variables = install_python_hooks(harness);
  if (variables.empty()) return {};
  unpack(harness_files, work);
  create_directory(harness / "records");
  if (for_torch_compile)
    variables["TORCHINDUCTOR_FX_GRAPH_CACHE"] = variables["TORCHINDUCTOR_AUTOGRAD_CACHE"] = "0";
  return variables;
}

std::optional<TritonRecord> find_triton_record(const Path& work, const Reproducer& reproducer) {
  if (reproducer.runtime != "cuda") return std::nullopt;
  const std::string identity = code_identity(reproducer.binary, reproducer.symbol);
  Path found;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(work / harness_name / "records", absent)) {
    const std::string cubin = read_file(entry.path() / "kernel.cubin");
    if (code_identity(cubin, reproducer.symbol) == identity) found = entry.path();
    // Other source can compile to the same instructions.
    if (cubin == reproducer.binary) break;
  }
  if (found.empty()) return std::nullopt;
  const Json description = Json::parse(read_file(found / "kernel.json"));
  TritonRecord record{.reason = description.at("reason"),
                      .python = description.at("python").get<std::string>(),
                      .parameters = description.at("parameters")};
  for (const auto& [name, text] : description.at("files").items()) record.files[Path(name).filename()] = text;
  return record;
}

void name_arguments(Reproducer& reproducer, const TritonRecord& record) {
  if (record.parameters.size() > reproducer.arguments.size()) return;
  for (std::size_t i = 0; i < record.parameters.size(); ++i)
    std::tie(reproducer.arguments[i].name, reproducer.arguments[i].type) = record.parameters[i];
}

Path triton_python() {
  const std::string chosen = environment("WARPSMITH_PYTHON");
  return find_on_path(chosen.empty() ? "python3" : chosen);
}

std::string compile_with_triton(const Path& copy, const Path& variant, const std::vector<std::string>& flags,
                                const std::string& arch) {
  if (!exists(copy / triton_pins_name)) {
    fail(ErrorKind::bad_input,
         "{} is Python, but the reproducer has no Triton source and so no constants to build it with; give a "
         "cubin",
         variant.string());
  }
  const auto capability = arch.starts_with("sm_") ? parse_integer(arch.substr(3)) : std::nullopt;
  if (!capability) fail(ErrorKind::bad_input, "'{}' is not a CUDA architecture", excerpt(arch));
  const Path python = triton_python();
  const TemporaryFolder work;
  unpack(harness_files, work.path());
  const Path output = work.path() / "variant.cubin";
  // -B keeps the copy as the user left it.
  std::vector<std::string> command{
      python, "-B", "-m", "warpsmith_triton.build", copy, variant, std::to_string(*capability), output};
  for (const std::string& flag : flags) {
    if (!flag.starts_with("-D"))
      fail(ErrorKind::bad_input, "Triton takes only -D flags, not '{}'", excerpt(flag));
    command.push_back(flag.substr(2));
  }
  const Captured result =
      python.empty()
          ? Captured()
          : run_captured({.command = command, .folder = work.path() / harness_name}, "", triton_timeout_s);
  if (python.empty() || contains(result.err, "No module named 'triton'")) {
    fail(ErrorKind::missing,
         "building Triton source needs a Python that has Triton; activate the program's environment, or name "
         "its interpreter in WARPSMITH_PYTHON");
  }
  if (result.timed_out)
    fail(ErrorKind::failed, "Triton did not finish {} in {} s", variant.string(), triton_timeout_s);
  if (!result.exit.succeeded() || !exists(output))
    fail(ErrorKind::bad_input, "cannot compile {} for {}:\n{}", variant.string(), arch,
         trim(result.out + result.err));
  const Json launch = Json::parse(read_file(output.string() + ".json"));
  return with_own_launch(read_file(output), {launch.at(0).get<int>(), launch.at(1).get<int>()});
}

}  // namespace warpsmith
