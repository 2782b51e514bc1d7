#include "dispatch/host_runner.hpp"

#include <algorithm>
#include <span>

#include "device/opencl/memory.hpp"
#include "device/runtimes.hpp"
#include "problem/problem.hpp"

namespace warpsmith {
namespace {

void copy_elements(std::byte* to, const std::byte* from, std::span<const Axis> axes, std::int64_t bytes) {
  if (axes.empty()) {
    std::copy_n(from, bytes, to);
    return;
  }
  for (std::int64_t i = 0; i < axes.front().extent; ++i) {
    const std::int64_t offset = i * axes.front().stride * bytes;
    copy_elements(to + offset, from + offset, axes.subspan(1), bytes);
  }
}

}  // namespace

Dispatcher join_opencl_device(Device& device, DispatcherOptions options) {
  options.device = device.info().id;
  options.opencl_context =
      opencl::query<cl_context>("finding the queue's context", opencl::api().clGetCommandQueueInfo,
                                static_cast<cl_command_queue>(device.native_queue()), CL_QUEUE_CONTEXT);
  return Dispatcher(options);
}

HostRunner::HostRunner(const DispatcherOptions& options)
    : device_(open_device(choose_device("opencl").device.id)),
      dispatcher_(join_opencl_device(*device_, options)) {}

void HostRunner::run(const Operation& operation, const Tensors& tensors) {
  const Signature signature = parse_problem(operation.problem()).signature();
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<Buffer>> buffers;
  Tensors handles;
  for (const TensorSpec& tensor : signature.tensors) {
    const auto& buffer =
        buffers.emplace_back(tensor.is_used() ? device_->allocate(tensor.span_bytes()) : nullptr);
    if (tensor.role == Role::input)
      device_->write(*buffer, 0, tensors.at(handles.size()), tensor.span_bytes());
    handles.push_back(opencl::handle_of(buffer.get()));
  }
  const auto workspace = device_->allocate(std::max<std::int64_t>(operation.workspace_bytes(), 1));
  operation.run_tensors(handles, {opencl::handle_of(workspace.get()), operation.workspace_bytes()},
                        device_->native_queue());
  // An output's gaps are left alone, since another output may lie in them.
  for (const std::size_t place : signature.places_of(Role::output)) {
    const TensorSpec& tensor = signature.tensors[place];
    std::vector<std::byte> written(tensor.span_bytes());
    device_->read(written.data(), *buffers[place], 0, tensor.span_bytes());
    copy_elements(static_cast<std::byte*>(const_cast<void*>(tensors.at(place))), written.data(), tensor.axes,
                  size_bytes(tensor.type));
  }
}

}  // namespace warpsmith
