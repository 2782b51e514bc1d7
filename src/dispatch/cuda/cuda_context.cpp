// Launches plans through the CUDA driver, with everything but the addresses worked out in advance.
#include <map>
#include <mutex>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text/strings.hpp"
#include "device/cuda/launch.hpp"
#include "device/cuda/nvrtc.hpp"
#include "device/runtimes.hpp"
#include "dispatch/context.hpp"

namespace warpsmith {
namespace {

using cuda::check;
using cuda::driver;

/// A call builds its arguments on the stack.
constexpr std::size_t max_arguments = 64;
constexpr std::size_t max_tile_maps = 16;

CUcontext current_context() {
  CUcontext context = nullptr;
  check(driver().cuCtxGetCurrent(&context), "finding the current context");
  return context;
}

/// Makes a context current, and leaves the thread as it found it.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context) : pushed_(current_context() != context) {
    if (pushed_) check(driver().cuCtxPushCurrent(context), "entering the dispatcher's context");
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    CUcontext popped = nullptr;
    if (pushed_) driver().cuCtxPopCurrent(&popped);
  }

 private:
  bool pushed_;
};

/// Lets this thread load a kernel while a graph is being captured, which would otherwise be invalidated.
class RelaxedCapture {
 public:
  RelaxedCapture() { check(driver().cuThreadExchangeStreamCaptureMode(&mode_), "relaxing graph capture"); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

class ReadyLaunch {
 public:
  ReadyLaunch(CUfunction function, const PlannedLaunch& launch)
      : function_(function),
        arguments_(launch.arguments),
        attributes_(cuda::launch_attributes(launch.shape)),
        config_(cuda::launch_config(launch.shape, attributes_, nullptr)) {
    // Encoding checks only an address's alignment, and each call puts its own in.
    void* stand_in = reinterpret_cast<void*>(std::uintptr_t{1} << 21U);
    for (const PlannedArgument& argument : arguments_) {
      if (const auto* map = std::get_if<PlannedTileMap>(&argument))
        maps_.push_back(cuda::encode_tile_map(map->spec, stand_in));
    }
    if (arguments_.size() > max_arguments || maps_.size() > max_tile_maps)
      fail(ErrorKind::unsupported, "{} has too many arguments for the dispatcher", launch.kernel);
  }
  ReadyLaunch(ReadyLaunch&&) = default;  // A copy's `config_` would point into the original.

  void run(const CallMemory& memory, CUstream stream) const {
    std::array<void*, max_arguments> parameters;
    std::array<void*, max_arguments> addresses;
    std::array<CUtensorMap, max_tile_maps> maps;
    for (std::size_t i = 0, map_count = 0; i < arguments_.size(); ++i) {
      if (const auto* place = std::get_if<Place>(&arguments_[i])) {
        addresses[i] = memory.address(*place);
        parameters[i] = static_cast<void*>(&addresses[i]);
      } else if (const auto* planned = std::get_if<PlannedTileMap>(&arguments_[i])) {
        maps[map_count] = maps_[map_count];
        check(driver().cuTensorMapReplaceAddress(&maps[map_count], memory.address(planned->place)),
              "pointing the copy engine at an operand");
        parameters[i] = &maps[map_count++];
      } else {
        parameters[i] = const_cast<char*>(std::get<std::string>(arguments_[i]).data());
      }
    }
    CUlaunchConfig config = config_;
    config.hStream = stream;
    check(driver().cuLaunchKernelEx(&config, function_, parameters.data(), nullptr), "launching a kernel");
  }

 private:
  CUfunction function_;
  std::vector<PlannedArgument> arguments_;
  std::vector<CUtensorMap> maps_;
  std::vector<CUlaunchAttribute> attributes_;
  CUlaunchConfig config_;
};

struct CudaPlan final : LoadedPlan {
  CUcontext context = nullptr;
  std::vector<ReadyLaunch> launches;

  void launch(const CallMemory& memory, void* stream) const override {
    const ContextScope scope(context);
    for (const ReadyLaunch& each : launches) each.run(memory, static_cast<CUstream>(stream));
  }
};

class CudaContext final : public CallerContext {
 public:
  /// With a null `context`, it holds the device's primary one.
  CudaContext(DeviceInfo info, CUdevice device, CUcontext context)
      : info_(std::move(info)), device_(device), context_(context), holds_primary_(context == nullptr) {
    compiler_ = cuda::make_nvrtc(cuda::capability(device_), cuda::driver_version());
    if (holds_primary_) check(driver().cuDevicePrimaryCtxRetain(&context_, device_), "opening " + info_.id);
  }
  CudaContext(const CudaContext&) = delete;
  CudaContext& operator=(const CudaContext&) = delete;
  ~CudaContext() override {
    // At the program's exit the context may be gone, and its modules with it.
    if (CUcontext popped = nullptr; driver().cuCtxPushCurrent(context_) == CUDA_SUCCESS) {
      for (const auto& [key, module] : modules_) driver().cuModuleUnload(module);
      driver().cuCtxPopCurrent(&popped);
    }
    if (holds_primary_) driver().cuDevicePrimaryCtxRelease(device_);
  }

  const DeviceInfo& info() const override { return info_; }
  const Compiler& compiler() const override { return *compiler_; }
  bool has_addresses() const override { return true; }

  void allow_calls_during_capture() const override {
    const ContextScope scope(context_);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    check(driver().cuThreadExchangeStreamCaptureMode(&mode), "relaxing graph capture");
  }

  std::unique_ptr<LoadedPlan> load(const KernelPlan& plan) override {
    const std::scoped_lock lock(mutex_);
    const ContextScope scope(context_);
    const RelaxedCapture relaxed;
    CUmodule module = module_for(plan.source);
    auto loaded = std::make_unique<CudaPlan>();
    loaded->context = context_;
    for (const PlannedLaunch& launch : plan.launches) {
      CUfunction function = nullptr;
      check(driver().cuModuleGetFunction(&function, module, launch.kernel.c_str()),
            "finding the kernel " + launch.kernel);
      // Plans share functions, so one must not lower the limit that another relies on.
      LaunchShape widest = launch.shape;
      widest.shared_bytes = std::max(shared_limits_[function], widest.shared_bytes);
      cuda::prepare_function(function, widest);
      shared_limits_[function] = widest.shared_bytes;
      loaded->launches.emplace_back(function, launch);
    }
    return loaded;
  }

 private:
  CUmodule module_for(const KernelSource& source) {
    const std::string key = content_hash(source.text) + join(source.options, "\n");
    if (const auto known = modules_.find(key); known != modules_.end()) return known->second;
    CUmodule module = nullptr;
    check(driver().cuModuleLoadData(&module, compile_cached(*compiler_, source).image.c_str()),
          "loading a kernel");
    return modules_[key] = module;
  }

  DeviceInfo info_;
  CUdevice device_;
  CUcontext context_;
  bool holds_primary_;
  std::unique_ptr<Compiler> compiler_;
  std::mutex mutex_;
  std::map<std::string, CUmodule> modules_;
  std::map<CUfunction, std::int64_t> shared_limits_;
};

}  // namespace

std::shared_ptr<void> enter_primary_context(int gpu) {
  CUdevice device = 0;
  CUcontext context = nullptr;
  check(driver().cuDeviceGet(&device, gpu), "finding the device");
  check(driver().cuDevicePrimaryCtxRetain(&context, device), "opening the device");
  const std::shared_ptr<void> retained(context,
                                       [device](void*) { driver().cuDevicePrimaryCtxRelease(device); });
  // The deleter keeps the context until it has been left.
  return std::shared_ptr<ContextScope>(new ContextScope(context),
                                       [retained](ContextScope* scope) { delete scope; });
}

std::shared_ptr<CallerContext> join_cuda_context(const std::string& device) {
  const std::string named_id = choose_device(device).device.id;
  CUcontext current = current_context();
  CUdevice current_device = -1;
  if (current != nullptr) check(driver().cuCtxGetDevice(&current_device), "finding the current device");
  const bool follows_thread = current != nullptr && !contains(device, ":");
  for (int index = 0; const DeviceInfo& info : list_devices("cuda")) {
    CUdevice handle = 0;
    check(driver().cuDeviceGet(&handle, index++), "finding the device");
    if (follows_thread ? handle == current_device : info.id == named_id)
      return std::make_shared<CudaContext>(info, handle, handle == current_device ? current : nullptr);
  }
  fail(ErrorKind::failed, "the current context is on no GPU that the driver lists");
}

}  // namespace warpsmith
