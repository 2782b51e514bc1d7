#include "cuda/capture/launch_call.hpp"

#include <algorithm>
#include <span>

namespace warpsmith::agent::cuda {
namespace {

template <typename Fields>
std::array<unsigned*, 7> sizes_in(Fields& fields) {
  return {&fields.gridDimX,  &fields.gridDimY,  &fields.gridDimZ,      &fields.blockDimX,
          &fields.blockDimY, &fields.blockDimZ, &fields.sharedMemBytes};
}

int attribute(CUfunction function, CUfunction_attribute which, int fallback) {
  int value = 0;
  return driver().cuFuncGetAttribute(&value, which, function) == CUDA_SUCCESS ? value : fallback;
}

void apply(const CUlaunchAttribute& attribute, LaunchShape& shape) {
  const CUlaunchAttributeValue& value = attribute.value;
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
      if (value.clusterDim.x > 0)
        shape.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
      break;
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
      shape.cluster_scheduling = value.clusterSchedulingPolicyPreference;
      break;
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
      shape.cooperative = value.cooperative != 0;
      break;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
      shape.overlaps_previous = value.programmaticStreamSerializationAllowed != 0;
      break;
#if CUDA_VERSION >= 12050
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      shape.carveout_percent = static_cast<int>(value.sharedMemCarveout);
      break;
#endif
    default:  // The rest concern other launches, or the process.
      break;
  }
}

/// The packed form of the arguments: keys and values in turn.
std::string_view packed_arguments(void** extra) {
  const char* start = nullptr;
  std::size_t bytes = 0;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    const auto key = reinterpret_cast<std::uintptr_t>(extra[0]);
    if (key == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT) start = static_cast<const char*>(extra[1]);
    if (key == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT) bytes = *static_cast<const std::size_t*>(extra[1]);
  }
  return {start, start != nullptr ? bytes : 0};
}

}  // namespace

void enable_driver_callbacks(CUpti_SubscriberHandle subscriber, const std::vector<CUpti_CallbackId>& ids) {
  for (const CUpti_CallbackId id : ids) {
    const CUptiResult result = cupti().cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    // A program may bring a CUPTI that is older than a call, as PyTorch 2.4 does. Its CUDA is as old, and so
    // does not make that call. Ids grow with each release, and this one is from CUDA 12.2.
    const bool may_be_unknown = id >= CUPTI_DRIVER_TRACE_CBID_cuGraphAddNode;
    if (result != CUPTI_ERROR_INVALID_PARAMETER || !may_be_unknown) check(result, "watch the driver's calls");
  }
}

CUstream meant_stream(CUstream stream, const CUpti_CallbackData& call) {
  if (stream != nullptr) return stream;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return std::string_view(call.functionName).ends_with("_ptsz") ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

std::vector<CUpti_CallbackId> graph_launch_ids() {
  return {CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz};
}

cuGraphLaunch_params* as_graph_launch(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const bool is_one =
      id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch || id == CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz;
  return is_one ? &parameters_in<cuGraphLaunch_params>(call) : nullptr;
}

std::vector<ParameterSlot> parameter_slots(CUfunction function) {
  std::vector<ParameterSlot> slots;
  for (ParameterSlot slot;; slots.push_back(slot)) {
    const CUresult result = driver().cuFuncGetParamInfo(function, slots.size(), &slot.offset, &slot.bytes);
    if (result == CUDA_ERROR_INVALID_VALUE) return slots;
    check(result, "describe the kernel's parameters");
  }
}

std::vector<CUpti_CallbackId> LaunchCall::callback_ids() {
  return {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
          CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
          CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
          CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
          CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel,
          CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz};
}

template <typename Parameters>
void LaunchCall::point_into(Parameters& parameters) {
  function_ = &parameters.f;
  values_ = parameters.kernelParams;
  if constexpr (requires { parameters.extra; }) extra_ = parameters.extra;
  if constexpr (requires { parameters.config; }) {
    config_ = &parameters.config;
    sizes_ = sizes_in(*const_cast<CUlaunchConfig*>(parameters.config));
    stream_ = parameters.config->hStream;
  } else {
    sizes_ = sizes_in(parameters);
    stream_ = parameters.hStream;
  }
}

std::optional<LaunchCall> LaunchCall::of(CUpti_CallbackId id, const CUpti_CallbackData& call) {
  LaunchCall launch;
  switch (id) {
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz:
      launch.point_into(parameters_in<cuLaunchKernel_params>(call));
      break;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz:
      if (parameters_in<cuLaunchKernelEx_params>(call).config == nullptr) return std::nullopt;
      launch.point_into(parameters_in<cuLaunchKernelEx_params>(call));
      break;
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel:
    case CUPTI_DRIVER_TRACE_CBID_cuLaunchCooperativeKernel_ptsz:
      launch.point_into(parameters_in<cuLaunchCooperativeKernel_params>(call));
      launch.cooperative_ = true;
      break;
    default:
      return std::nullopt;
  }
  launch.stream_ = meant_stream(launch.stream_, call);
  return launch;
}

LaunchCall LaunchCall::in_graph(cuLaunchKernelEx_params& parameters, CUkernel kernel) {
  LaunchCall launch;
  launch.kernel_ = kernel;
  launch.point_into(parameters);
  return launch;
}

CUfunction LaunchCall::function() const {
  CUfunction resolved = *function_;
  if (ParameterSlot slot;
      driver().cuFuncGetParamInfo(resolved, 0, &slot.offset, &slot.bytes) == CUDA_ERROR_INVALID_HANDLE) {
    check(driver().cuKernelGetFunction(&resolved, reinterpret_cast<CUkernel>(*function_)),
          "find the kernel's function");
  }
  return resolved;
}

CUkernel LaunchCall::kernel() const {
  return function() != *function_ ? reinterpret_cast<CUkernel>(*function_) : kernel_;
}

bool LaunchCall::in_graph_capture() const {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return stream_ == nullptr || driver().cuStreamIsCapturing(stream_, &status) != CUDA_SUCCESS ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

LaunchShape LaunchCall::shape() const {
  LaunchShape shape{.grid = {*sizes_[0], *sizes_[1], *sizes_[2]},
                    .block = {*sizes_[3], *sizes_[4], *sizes_[5]},
                    .shared_bytes = *sizes_[6],
                    .cooperative = cooperative_};
  CUfunction own = function();
  shape.carveout_percent = attribute(own, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, -1);
  shape.cluster = {std::max(1, attribute(own, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 1)),
                   std::max(1, attribute(own, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, 1)),
                   std::max(1, attribute(own, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, 1))};
  if (config_ != nullptr) {
    for (const CUlaunchAttribute& one : std::span((*config_)->attrs, (*config_)->numAttrs)) apply(one, shape);
  }
  return shape;
}

std::vector<std::string> LaunchCall::arguments() const {
  const std::string_view packed = packed_arguments(extra_);
  std::vector<std::string> values;
  for (const auto& [offset, bytes] : parameter_slots(function())) {
    if (values_ != nullptr) {
      values.emplace_back(static_cast<const char*>(values_[values.size()]), bytes);
    } else {
      values.emplace_back(packed.substr(std::min(offset, packed.size()), bytes)).resize(bytes);
    }
  }
  return values;
}

void LaunchCall::redirect(CUfunction function, const LaunchShape& shape) {
  *function_ = function;
  if (config_ != nullptr) {
    // The program's own configuration may be read-only, and may be used again.
    thread_local CUlaunchConfig copy;
    copy = **config_;
    *config_ = &copy;
    sizes_ = sizes_in(copy);
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    *sizes_[axis] = static_cast<unsigned>(shape.grid[axis]);
    *sizes_[3 + axis] = static_cast<unsigned>(shape.block[axis]);
  }
  *sizes_[6] = static_cast<unsigned>(shape.shared_bytes);
}

}  // namespace warpsmith::agent::cuda
