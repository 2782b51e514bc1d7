// A runtime's context that belongs to the library's caller, and plans loaded into it.
#pragma once

#include <array>
#include <memory>
#include <string>

#include "generate/core/plan.hpp"

namespace warpsmith {

/// The runtime's handles for one call. They are on the stack, since a call allocates nothing.
struct CallMemory {
  static constexpr std::size_t max_tensors = 16;

  std::array<const void*, max_tensors> tensors{};  ///< In the order of the signature.
  void* workspace = nullptr;

  void* handle(const Place& place) const {
    return place.buffer == Place::workspace ? workspace : const_cast<void*>(tensors[place.buffer]);
  }
  /// Under a runtime with addresses.
  void* address(const Place& place) const { return static_cast<char*>(handle(place)) + place.offset_bytes; }
};

class LoadedPlan {
 public:
  virtual ~LoadedPlan() = default;
  /// Safe to call from several threads.
  virtual void launch(const CallMemory& memory, void* stream) const = 0;
};

class CallerContext {
 public:
  virtual ~CallerContext() = default;

  virtual const DeviceInfo& info() const = 0;
  virtual const Compiler& compiler() const = 0;
  /// From now on, this thread may allocate and wait without ending a capture that another has begun.
  virtual void allow_calls_during_capture() const {}
  /// False where handles are opaque, and say nothing of alignment.
  virtual bool has_addresses() const = 0;
  /// Safe to call from several threads. The result must not outlive the context.
  virtual std::unique_ptr<LoadedPlan> load(const KernelPlan& plan) = 0;
};

/// `device` is as in `DispatcherOptions`.
std::shared_ptr<CallerContext> join_cuda_context(const std::string& device);
std::shared_ptr<CallerContext> join_hip_context(const std::string& device);
std::shared_ptr<CallerContext> join_opencl_context(const std::string& device, void* context);

/// Makes a GPU's primary context this thread's current one, until the thread releases the result.
std::shared_ptr<void> enter_primary_context(int gpu);
/// The same for an AMD GPU.
std::shared_ptr<void> enter_hip_device(int gpu);

}  // namespace warpsmith
