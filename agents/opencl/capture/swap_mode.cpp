// Launches a variant in place of one kernel, with the program's own arguments, wait list and event.
#include <array>
#include <map>
#include <mutex>

#include "core/per_process.hpp"
#include "core/swapped_launch.hpp"
#include "opencl/capture/arguments.hpp"
#include "opencl/capture/capture_launch.hpp"
#include "opencl/capture/modes.hpp"
#include "opencl/capture/queues.hpp"

namespace warpsmith::agent::opencl {
namespace capture {
namespace {

/// A variant keeps its context alive, so no other context can come to have that address.
struct Variants {
  std::mutex mutex;
  std::map<std::pair<cl_context, cl_device_id>, Owned<cl_program>> programs;
};

/// Null once the build has failed.
cl_program variant_for(const Target& target) {
  auto& variants = per_process<Variants>();
  const std::scoped_lock lock(variants.mutex);
  const auto [entry, is_new] = variants.programs.try_emplace({target.context, target.device});
  if (is_new) {
    const SwapSettings& swap = swap_settings();
    const std::string content = read_file(swap.variant_path);
    entry->second = swap.variant_is_source ? build_source(target, content, swap.build_options)
                                           : build_binary(target, content, "");
  }
  return entry->second.get();
}

/// A kernel for this launch alone, so that threads share no arguments.
Owned<cl_kernel> kernel_with(cl_program program, const KernelState& state) {
  if (state.reaches_svm)
    fail(ErrorKind::unsupported, "the kernel reaches shared virtual memory beside its arguments");
  cl_int status = CL_SUCCESS;
  Owned<cl_kernel> kernel(next().clCreateKernel(program, swap_settings().variant_symbol.c_str(), &status));
  check(status, "looking for the kernel in it");
  const auto count = info<cl_uint>(next().clGetKernelInfo, kernel.get(), CL_KERNEL_NUM_ARGS);
  if (count != state.arguments.size()) {
    fail(ErrorKind::bad_input, "it takes {} arguments, and the program passes {}", count,
         state.arguments.size());
  }
  for (cl_uint index = 0; index < count; ++index) {
    const SetArgument& argument = state.arguments[index];
    const char* value = argument.value.empty() ? nullptr : argument.value.data();
    status = argument.is_svm ? next().clSetKernelArgSVMPointer(kernel.get(), index, argument.as_handle())
                             : next().clSetKernelArg(kernel.get(), index, argument.bytes, value);
    if (status != CL_SUCCESS) check(status, fmt::format("setting its argument {}", index));
  }
  return kernel;
}

bool enqueue_variant(Launch launch, const LaunchShape& shape) {
  cl_program program = variant_for({launch.context(), launch.device()});
  if (program == nullptr) return false;
  const Owned<cl_kernel> kernel = kernel_with(program, state_of(launch.kernel));
  launch.kernel = kernel.get();
  std::array<std::size_t, 3> offset{};
  std::array<std::size_t, 3> global{};
  std::array<std::size_t, 3> local{};
  if (shape != launch.shape()) {
    launch.dimensions = shape.dimensions;
    for (cl_uint axis = 0; axis < global.size(); ++axis) {
      offset[axis] = shape.offset[axis];
      global[axis] = shape.grid[axis] * shape.block[axis];
      local[axis] = shape.block[axis];
      if (global[axis] > 1) launch.dimensions = std::max(launch.dimensions, axis + 1);
    }
    launch.offset = offset.data();
    launch.global = global.data();
    launch.local = shape.free_block ? nullptr : local.data();
  }
  check(launch.enqueue(), "launching it");
  return true;
}

void swap_launch(const Launch& launch, std::optional<cl_int>& status) {
  wait_for_turn();
  if (name_of(launch.kernel) != swap_settings().symbol) return;
  SwappedLaunch swapped;
  swapped.decide(identity_of(launch.kernel), launch.shape(),
                 [&] { return launch_arguments(state_of(launch.kernel)); });
  if (const std::optional<Claim>& claim = swapped.claim()) {
    capture_or_refuse(launch, swap_settings().symbol, *claim, status);
    return swapped.await_verdict();
  }
  const std::optional<LaunchShape>& shape = swapped.variant_shape();
  if (!shape) return;
  try {
    if (!enqueue_variant(launch, *shape)) return;
  } catch (const Error& error) {
    fail(error.kind(), "the variant could not take the kernel's place: {}", error.what());
  }
  status = CL_SUCCESS;
  swapped.note_replaced();
}

}  // namespace
}  // namespace capture

void install_swap(const cl_icd_dispatch& next, cl_icd_dispatch& table) {
  next_table = &next;
  capture::shadow_kernels(table);
  capture::shadow_programs(table);
  if (swap_settings().check) {
    capture::shadow_objects(table);
    capture::shadow_queues(table);
  }
  capture::hook_launches(table, capture::swap_launch);
}

}  // namespace warpsmith::agent::opencl
