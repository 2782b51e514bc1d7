#include "device/cuda/cuda_device.hpp"

#include "device/cuda/calls.hpp"
#include "device/cuda/launch.hpp"
#include "device/cuda/nvml.hpp"
#include "device/gpu/graphs.hpp"
#include "device/gpu/stream_device.hpp"

namespace warpsmith::cuda {
namespace {

class CudaModule final : public gpu::LoadedModule<DriverCalls> {
 public:
  using LoadedModule::LoadedModule;

  std::vector<std::string> kernel_names() const override {
    unsigned count = 0;
    check(driver().cuModuleGetFunctionCount(&count, handle()), "listing kernels");
    std::vector<CUfunction> functions(count);
    if (count > 0)
      check(driver().cuModuleEnumerateFunctions(functions.data(), count, handle()), "listing kernels");
    std::vector<std::string> names;
    for (CUfunction function : functions) {
      const char* name = nullptr;
      check(driver().cuFuncGetName(&name, function), "listing kernels");
      names.emplace_back(name);
    }
    return names;
  }

 private:
  std::vector<KernelParameter> parameters_of(const Entry& entry) const override {
    std::vector<KernelParameter> found;
    std::size_t offset = 0;
    std::size_t bytes = 0;
    while (driver().cuFuncGetParamInfo(entry.function, found.size(), &offset, &bytes) == CUDA_SUCCESS) {
      found.push_back({.bytes = static_cast<std::int64_t>(bytes)});
    }
    return found;
  }

  KernelAttributes attributes_of(const Entry& entry) const override {
    const auto get = [&](CUfunction_attribute which) {
      int value = 0;
      check(driver().cuFuncGetAttribute(&value, which, entry.function), "reading a kernel's attributes");
      return value;
    };
    return {get(CU_FUNC_ATTRIBUTE_NUM_REGS), get(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
            get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)};
  }
};

/// The timestamps are nodes of one graph, so no host delay can fall between them.
class GraphRecording final : public Recording {
 public:
  GraphRecording(CUstream stream, const std::vector<Step>& steps)
      : stream_(stream), graph_(stream, [&] {
          for (const Step& step : steps) {
            if (step.timed) timestamp();
            step.enqueue();
            if (step.timed) timestamp();
          }
        }) {}

  double run() override {
    graph_.launch();
    return timestamps_.total_ns(stream_);
  }

 private:
  void timestamp() {
    check(driver().cuEventRecordWithFlags(timestamps_.add(), stream_, CU_EVENT_RECORD_EXTERNAL),
          "recording an event");
  }

  CUstream stream_;
  gpu::Timestamps<DriverCalls> timestamps_;  ///< Before the graph, whose capture adds to them.
  gpu::CapturedGraph<DriverCalls> graph_;
};

class CudaDevice final : public gpu::StreamDevice<DriverCalls> {
 public:
  using StreamDevice::StreamDevice;

  std::shared_ptr<Module> load(const KernelBinary& binary) override {
    return std::make_shared<CudaModule>(binary.image);
  }
  std::unique_ptr<Recording> record(std::vector<Step> steps) override {
    return std::make_unique<GraphRecording>(stream(), steps);
  }
  std::unique_ptr<Monitor> monitor() const override { return monitor_gpu(info().uuid); }
  TileMap encode(const TileMapSpec& spec, void* address) const override {
    return std::bit_cast<TileMap>(encode_tile_map(spec, address));
  }

 private:
  void start(CUfunction function, const LaunchShape& shape, void** parameters) override {
    prepare_function(function, shape);
    std::vector<CUlaunchAttribute> attributes = launch_attributes(shape);
    const CUlaunchConfig config = launch_config(shape, attributes, stream());
    check(driver().cuLaunchKernelEx(&config, function, parameters, nullptr), "launching a kernel");
  }
};

}  // namespace

std::unique_ptr<Device> make_device(CUdevice device, DeviceInfo info, std::unique_ptr<Compiler> compiler) {
  return std::make_unique<CudaDevice>(device, std::move(info), std::move(compiler));
}

}  // namespace warpsmith::cuda
