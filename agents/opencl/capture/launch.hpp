// A program's request to launch a kernel, and the hook that sees each one.
#pragma once

#include <optional>

#include "base/gpu/launch_shape.hpp"
#include "opencl/capture/calls.hpp"

namespace warpsmith::agent::opencl::capture {

/// The parameters of clEnqueueNDRangeKernel.
struct Launch {
  cl_command_queue queue;
  cl_kernel kernel;
  cl_uint dimensions;
  const std::size_t* offset;
  const std::size_t* global;
  const std::size_t* local;
  cl_uint wait_count;
  const cl_event* wait_list;
  cl_event* event;

  cl_int enqueue() const;
  cl_context context() const;
  cl_device_id device() const;
  /// Whether every work-group is whole.
  bool is_uniform() const;
  /// One that is not uniform is described as if the runtime chose its groups.
  LaunchShape shape() const;
};

/// Leaves `status` empty to let the launch go on as it is, which also happens if it throws before setting it.
using LaunchHook = void(const Launch& launch, std::optional<cl_int>& status);

/// The hook sees only launches with a valid geometry, and at least one work-item.
void hook_launches(cl_icd_dispatch& table, LaunchHook* hook);

}  // namespace warpsmith::agent::opencl::capture
