#include "opencl/capture/arguments.hpp"

#include <algorithm>

#include "opencl/capture/handles.hpp"
#include "opencl/capture/queues.hpp"

namespace warpsmith::agent::opencl::capture {
namespace {

using Kind = CapturedArgument::Kind;
using Memories = Handles<cl_mem, Exists>;
using Samplers = Handles<cl_sampler, Exists>;

template <typename Value>
Value memory_info(cl_mem memory, cl_mem_info name) {
  return info<Value>(next().clGetMemObjectInfo, memory, name);
}

/// The buffer that `buffer` is a part of, or else itself.
cl_mem root_of(cl_mem buffer) {
  auto* const parent = memory_info<cl_mem>(buffer, CL_MEM_ASSOCIATED_MEMOBJECT);
  return parent != nullptr ? parent : buffer;
}

Kind kind_of(const SetArgument& argument, const Parameter& parameter) {
  if (parameter.space == CL_KERNEL_ARG_ADDRESS_LOCAL) return Kind::local;
  if (parameter.space == CL_KERNEL_ARG_ADDRESS_PRIVATE) return Kind::value;
  if (parameter.space != 0 || Memories::find(static_cast<cl_mem>(argument.as_handle()))) return Kind::buffer;
  // A null buffer that is taken for local memory is set by the very same call on replay.
  return argument.value.empty() ? Kind::local : Kind::value;
}

/// Null if it can be captured.
const char* obstacle(const SetArgument& argument, const Parameter& parameter, Kind kind) {
  void* const handle = argument.as_handle();
  const bool may_be_handle = parameter.space == 0 || !parameter.type.ends_with('*');
  if (argument.is_svm) return "a pointer to shared virtual memory (SVM)";
  if (parameter.type == "sampler_t" || (may_be_handle && Samplers::find(static_cast<cl_sampler>(handle)))) {
    return "a sampler";
  }
  if (parameter.type == "queue_t" || (may_be_handle && is_queue(handle))) return "a device queue";
  if (kind != Kind::buffer || handle == nullptr) return nullptr;
  const auto type = memory_info<cl_mem_object_type>(static_cast<cl_mem>(handle), CL_MEM_TYPE);
  if (parameter.is_pipe || type == CL_MEM_OBJECT_PIPE) return "a pipe";
  return type == CL_MEM_OBJECT_BUFFER ? nullptr : "an image";
}

}  // namespace

void shadow_objects(cl_icd_dispatch& table) {
  using Table = cl_icd_dispatch;
  Memories::watch<&Table::clCreateBuffer>(table);
  Memories::watch<&Table::clCreateBufferWithProperties>(table);
  Memories::watch<&Table::clCreateSubBuffer>(table);
  Memories::watch<&Table::clCreateImage>(table);
  Memories::watch<&Table::clCreateImage2D>(table);
  Memories::watch<&Table::clCreateImage3D>(table);
  Memories::watch<&Table::clCreateImageWithProperties>(table);
  Memories::watch<&Table::clCreatePipe>(table);
  Memories::count_references<&Table::clRetainMemObject, &Table::clReleaseMemObject>(table);
  Samplers::watch<&Table::clCreateSampler>(table);
  Samplers::watch<&Table::clCreateSamplerWithProperties>(table);
  Samplers::count_references<&Table::clRetainSampler, &Table::clReleaseSampler>(table);
}

LaunchArguments launch_arguments(const KernelState& state) {
  LaunchArguments arguments;
  for (const SetArgument& set : state.arguments) {
    if (auto* const buffer = static_cast<cl_mem>(set.as_handle()); Memories::find(buffer)) {
      auto* const root = root_of(buffer);
      arguments.pointers.push_back({.argument = arguments.values.size(),
                                    .allocation = reinterpret_cast<std::uint64_t>(root),
                                    .allocation_bytes = memory_info<std::size_t>(root, CL_MEM_SIZE),
                                    .address = memory_info<std::size_t>(buffer, CL_MEM_OFFSET),
                                    .bytes = memory_info<std::size_t>(buffer, CL_MEM_SIZE)});
    }
    if (set.value.empty()) arguments.local_bytes.push_back(set.bytes);
    arguments.values.push_back(set.value);
  }
  return arguments;
}

std::vector<cl_mem> add_arguments(const KernelState& state, const std::vector<Parameter>& parameters,
                                  Reproducer& reproducer) {
  if (state.reaches_svm) {
    fail(ErrorKind::unsupported, "{} reaches shared virtual memory (SVM), which cannot be captured",
         reproducer.symbol);
  }
  std::vector<cl_mem> roots;
  for (std::size_t index = 0; index < state.arguments.size(); ++index) {
    const SetArgument& set = state.arguments[index];
    const Parameter parameter = index < parameters.size() ? parameters[index] : Parameter{};
    const Kind kind = kind_of(set, parameter);
    if (const char* what = obstacle(set, parameter, kind)) {
      fail(ErrorKind::unsupported,
           "argument {}{} of {} is {}, which cannot be captured; only buffers, local memory and values can",
           index, parameter.name.empty() ? "" : " (" + parameter.name + ")", reproducer.symbol, what);
    }
    CapturedArgument& argument = reproducer.arguments.emplace_back(
        CapturedArgument{.kind = kind, .name = parameter.name, .type = parameter.type});
    if (kind == Kind::buffer && parameter.points_to_const) argument.type.insert(0, "const ");
    if (kind == Kind::value) argument.value = set.value;
    if (kind == Kind::local) argument.bytes = static_cast<std::int64_t>(set.bytes);
    auto* const buffer = static_cast<cl_mem>(set.as_handle());
    if (kind != Kind::buffer || buffer == nullptr) continue;

    auto* const root = root_of(buffer);
    const auto region = std::ranges::find(roots, root) - roots.begin();
    if (region == std::ssize(roots)) {
      roots.push_back(root);
      reproducer.regions.push_back({.bytes = memory_info<std::int64_t>(root, CL_MEM_SIZE)});
    }
    argument.bytes = memory_info<std::int64_t>(buffer, CL_MEM_SIZE);
    reproducer.pointers.push_back({.argument = static_cast<int>(index),
                                   .region = static_cast<int>(region),
                                   .offset = memory_info<std::int64_t>(buffer, CL_MEM_OFFSET)});
  }
  return roots;
}

}  // namespace warpsmith::agent::opencl::capture
