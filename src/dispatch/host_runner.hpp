// Runs a dispatcher's operations on tensors in the host's memory, through OpenCL.
#pragma once

#include <memory>
#include <mutex>
#include <warpsmith/dispatcher.hpp>

#include "device/device.hpp"

namespace warpsmith {

/// A dispatcher in the context of an open OpenCL device.
Dispatcher join_opencl_device(Device& device, DispatcherOptions options);

/// Threads may share one, and then take turns.
class HostRunner {
 public:
  /// On the first OpenCL device.
  explicit HostRunner(const DispatcherOptions& options);

  const Dispatcher& dispatcher() const { return dispatcher_; }
  /// Copies the inputs to the device, and returns when the outputs are back. Those must have no gaps.
  void run(const Operation& operation, const Tensors& tensors);

 private:
  std::unique_ptr<Device> device_;
  Dispatcher dispatcher_;
  std::mutex mutex_;
};

}  // namespace warpsmith
