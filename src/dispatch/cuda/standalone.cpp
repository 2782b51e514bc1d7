#include "dispatch/standalone.hpp"

#include <algorithm>
#include <cctype>
#include <cstring>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text/strings.hpp"
#include "device/cuda/launch.hpp"
#include "device/nvcc_target.hpp"
#include "dispatch/operation.hpp"

namespace warpsmith {
namespace {

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
}

std::string launcher_name(const Problem& problem, const KernelPlan& plan) {
  std::string name(problem.kind().verb);
  for (const char c : " " + to_lower(problem.label()) + " ") {
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) {
      name += c;
    } else if (name.back() != '_') {
      name += '_';
    }
  }
  return name + content_hash(problem.line() + "\n" + plan.config).substr(0, 8);
}

template <typename Values>
std::string listed(const Values& values) {
  std::string text;
  for (const auto value : values) text += fmt::format("{}{}", text.empty() ? "" : ", ", value);
  return text;
}

/// The launcher's name for a tensor.
std::string parameter(const Signature& signature, std::size_t place) {
  return to_lower(signature.tensors.at(place).name);
}

std::string parameter_list(const Signature& signature) {
  std::string text;
  for (const TensorSpec& tensor : signature.tensors)
    text += fmt::format("{}void* {}, ", tensor.role == Role::output ? "" : "const ", to_lower(tensor.name));
  return text + "void* workspace, cudaStream_t stream";
}

/// The statements with which the launcher refuses bad pointers.
std::string pointer_checks(const Signature& signature, const KernelPlan& plan) {
  std::string text;
  const auto refuse = [&](const std::string& condition) {
    text += fmt::format("  if ({}) return cudaErrorInvalidValue;\n", condition);
  };
  const auto require = [&](const std::string& pointer, int alignment_bytes) {
    refuse(fmt::format("{0} == nullptr || !launcher::aligned({0}, {1})", pointer, alignment_bytes));
  };
  for (const TensorSpec& tensor : signature.tensors) {
    if (tensor.is_used()) {
      require(to_lower(tensor.name), std::max(plan.alignment_bytes, size_bytes(tensor.type)));
    } else {
      text += fmt::format("  {} = nullptr;\n", to_lower(tensor.name));
    }
  }
  if (plan.workspace_bytes > 0) require("workspace", full_alignment_bytes);
  for (const auto [output, other] : conflicts_of(signature))
    refuse(parameter(signature, output) + " == " + parameter(signature, other));
  return text;
}

std::string address(const Signature& signature, const Place& place) {
  if (place.buffer == Place::workspace)
    return fmt::format("static_cast<char*>(workspace) + {}", place.offset_bytes);
  return parameter(signature, place.buffer);
}

/// Declares the variable `name`, which holds the argument.
std::string declaration(const Signature& signature, const PlannedArgument& argument,
                        const std::string& name) {
  if (const auto* place = std::get_if<Place>(&argument))
    return fmt::format("    const void* {} = {};\n", name, address(signature, *place));
  if (const auto* map = std::get_if<PlannedTileMap>(&argument)) {
    const TileMapSpec& spec = map->spec;
    const cuda::TileMapModes modes = cuda::tile_map_modes(spec);
    const std::string pixels = spec.walk
                                   ? fmt::format(", {{{{{}}}, {{{}}}, {{{}}}}}", listed(spec.walk->lower),
                                                 listed(spec.walk->upper), listed(spec.walk->strides))
                                   : "";
    return fmt::format(
        "    alignas(64) CUtensorMap {0};\n"
        "    status = launcher::encode<{1}>({0}, {2}, {{{{{3}}}, {{{4}}}, {{{5}}}, {6}, {7}, {8}}}{9});\n"
        "    if (status != cudaSuccess) return status;\n",
        name, spec.rank, address(signature, map->place), listed(std::span(spec.sizes).first(spec.rank)),
        listed(std::span(spec.stride_bytes).first(spec.rank - 1)),
        listed(std::span(spec.box).first(spec.rank)), static_cast<int>(modes.type),
        static_cast<int>(modes.swizzle), static_cast<int>(modes.promotion), pixels);
  }
  const auto& bytes = std::get<std::string>(argument);
  std::vector<std::uint32_t> words(ceil_div(std::ssize(bytes), 4));
  std::memcpy(words.data(), bytes.data(), bytes.size());
  return fmt::format("    alignas(64) unsigned {}[] = {{{}}};\n", name, listed(words));
}

std::string launch_block(const Signature& signature, const PlannedLaunch& launch) {
  const LaunchShape& shape = launch.shape;
  std::string text = fmt::format(
      "  {{\n    const void* kernel = reinterpret_cast<const void*>(device::{});\n"
      "    launcher::Shape shape{{dim3({}), dim3({}), dim3({}), {}}};\n",
      launch.kernel, listed(shape.grid), listed(shape.block), listed(shape.cluster), shape.shared_bytes);
  if (shape.overlaps_previous) text += "    shape.overlaps_previous = true;\n";
  if (shape.cooperative) text += "    shape.cooperative = true;\n";
  if (shape.cluster_scheduling != 0)
    text += fmt::format("    shape.cluster_scheduling = {};\n", shape.cluster_scheduling);
  if (shape.carveout_percent >= 0)
    text += fmt::format("    shape.carveout_percent = {};\n", shape.carveout_percent);
  text +=
      "    cudaError_t status = launcher::prepare(kernel, shape);\n"
      "    if (status != cudaSuccess) return status;\n";
  std::vector<std::string> pointers;
  for (const PlannedArgument& argument : launch.arguments) {
    const std::string name = fmt::format("p{}", pointers.size());
    text += declaration(signature, argument, name);
    pointers.push_back("&" + name);
  }
  return text + fmt::format(
                    "    void* parameters[] = {{{}}};\n"
                    "    status = launcher::launch(kernel, shape, parameters, stream);\n"
                    "    if (status != cudaSuccess) return status;\n  }}\n",
                    join(pointers, ", "));
}

/// With internal linkage, so that the kernels of several files do not clash, and with its own macros,
/// whatever the command line defines.
std::string device_code(const KernelSource& source) {
  constexpr std::string_view define = "#define ";
  std::string text;
  for (const std::string_view line : split(source.text, '\n')) {
    if (line.starts_with(define)) {
      const std::string_view rest = line.substr(define.size());
      text += fmt::format("#undef {}\n", rest.substr(0, rest.find_first_of(" (")));
    }
  }
  text += source.text;
  replace_all(text, "extern \"C\" __global__", "__global__");
  return text;
}

constexpr const char* file_format = R"(// {line}
// Warpsmith's {config}, planned for {arch} with {units} SMs.
//
//   nvcc -std=c++20 {flags} -c {name}.cu
//
//   extern "C" cudaError_t {name}(
//       {parameters});
//   extern "C" size_t {name}_workspace_bytes();
//
// {alignment}The workspace starts on a multiple of 256 bytes and needs no initial value; calls on
// different streams need their own. A tensor that the problem does not use is ignored, and no output
// overlaps another tensor.

{support}
#pragma nv_diag_suppress 177  // Functions that this configuration does not use.

namespace {{
namespace device {{

{device_code}
}}  // namespace device
}}  // namespace

extern "C" size_t {name}_workspace_bytes() {{ return {workspace_bytes}; }}

extern "C" cudaError_t {name}(
    {parameters}) {{
{pointer_checks}{launches}  return cudaSuccess;
}}

// `warpsmith bench --candidate` checks and times this file.
#ifdef WARPSMITH_BENCH
#include <warpsmith/candidate.h>

extern "C" int warpsmith_candidate(warpsmith_call* call) {{
  if (std::strncmp(call->device, "cuda", 4) != 0 || std::strcmp(call->problem, "{line}") != 0) {{
    call->message = "it was exported for another problem or device";
    return WARPSMITH_UNSUPPORTED;
  }}
  call->workspace_bytes = {name}_workspace_bytes();
  if (call->is_query) return WARPSMITH_OK;
  const cudaError_t status = {name}(
      {arguments}call->workspace, static_cast<cudaStream_t>(call->stream));
  call->message = cudaGetErrorString(status);
  return status == cudaSuccess ? WARPSMITH_OK : WARPSMITH_FAILED;
}}

extern "C" int warpsmith_attention_candidate(warpsmith_call* call) {{ return warpsmith_candidate(call); }}
#endif
)";

}  // namespace

StandaloneSource standalone_source(const Problem& problem, const KernelPlan& plan, const DeviceInfo& device) {
  const std::string name = launcher_name(problem, plan);
  const Signature signature = problem.signature();
  std::vector<std::string> flags = nvcc_target_flags(device.arch);
  flags.insert(flags.end(), plan.source.options.begin(), plan.source.options.end());
  std::string arguments, launches;
  for (std::size_t place = 0; place < signature.tensors.size(); ++place)
    arguments += fmt::format("call->tensors[{}], ", place);
  for (const PlannedLaunch& launch : plan.launches) launches += launch_block(signature, launch);
  return {name,
          fmt::format(
              fmt::runtime(file_format), fmt::arg("name", name), fmt::arg("line", problem.line()),
              fmt::arg("config", plan.config), fmt::arg("arch", device.arch),
              fmt::arg("units", device.compute_units), fmt::arg("flags", join(flags, " ")),
              fmt::arg("alignment", plan.alignment_bytes > 1
                                        ? fmt::format("Operands start on multiples of {} bytes.\n// ",
                                                      plan.alignment_bytes)
                                        : ""),
              fmt::arg("support", std::string(trim(embedded_source("export/launcher.cuh").text)) + "\n"),
              fmt::arg("device_code", device_code(plan.source)),
              fmt::arg("workspace_bytes", plan.workspace_bytes),
              fmt::arg("parameters", parameter_list(signature)), fmt::arg("arguments", arguments),
              fmt::arg("pointer_checks", pointer_checks(signature, plan)), fmt::arg("launches", launches))};
}

}  // namespace warpsmith
