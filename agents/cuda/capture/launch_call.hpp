// One view of the driver's several launch calls, as a callback sees them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/gpu/launch_shape.hpp"
#include "cuda/capture/driver.hpp"

namespace warpsmith::agent::cuda {

void enable_driver_callbacks(CUpti_SubscriberHandle subscriber, const std::vector<CUpti_CallbackId>& ids);

/// The per-thread form of a call takes the same parameters as the plain one.
template <typename Parameters>
Parameters& parameters_in(const CUpti_CallbackData& call) {
  return *static_cast<Parameters*>(const_cast<void*>(call.functionParams));
}

/// Only on exit from the call.
inline CUresult result_of(const CUpti_CallbackData& call) {
  return *static_cast<const CUresult*>(call.functionReturnValue);
}

/// Never a null handle, whose meaning depends on the call.
CUstream meant_stream(CUstream stream, const CUpti_CallbackData& call);

std::vector<CUpti_CallbackId> graph_launch_ids();
/// Null unless `id` is one of those.
cuGraphLaunch_params* as_graph_launch(CUpti_CallbackId id, const CUpti_CallbackData& call);

struct ParameterSlot {
  std::size_t offset = 0;
  std::size_t bytes = 0;

  bool operator==(const ParameterSlot&) const = default;
};

std::vector<ParameterSlot> parameter_slots(CUfunction function);

class LaunchCall {
 public:
  static std::vector<CUpti_CallbackId> callback_ids();
  /// Nothing unless `id` is one of those.
  static std::optional<LaunchCall> of(CUpti_CallbackId id, const CUpti_CallbackData& call);

  /// Of a graph's node, which has no stream.
  static LaunchCall in_graph(cuLaunchKernelEx_params& parameters, CUkernel kernel);

  /// The runtime passes a CUkernel in its place; this resolves that.
  CUfunction function() const;
  /// That CUkernel; null if the launch has only a function.
  CUkernel kernel() const;
  CUstream stream() const { return stream_; }
  bool in_graph_capture() const;
  /// With the function's own attributes.
  LaunchShape shape() const;
  std::vector<std::string> arguments() const;

  /// Makes the call launch this instead. CUPTI does not promise that the driver heeds it.
  void redirect(CUfunction function, const LaunchShape& shape);

 private:
  template <typename Parameters>
  void point_into(Parameters& parameters);

  CUfunction* function_ = nullptr;
  CUkernel kernel_ = nullptr;         ///< A node has it beside its function.
  std::array<unsigned*, 7> sizes_{};  ///< The grid, the block and the shared bytes.
  const CUlaunchConfig** config_ = nullptr;
  CUstream stream_ = nullptr;
  void** values_ = nullptr;
  void** extra_ = nullptr;
  bool cooperative_ = false;
};

}  // namespace warpsmith::agent::cuda
