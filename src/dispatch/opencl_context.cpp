// Launches plans in a caller's OpenCL context, on its buffers and queues.
#include <algorithm>
#include <map>
#include <mutex>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text/strings.hpp"
#include "device/opencl/program.hpp"
#include "device/runtimes.hpp"
#include "dispatch/context.hpp"

namespace warpsmith {
namespace {

using opencl::api;
using opencl::Owned;

template <typename Value>
Value property(cl_mem memory, cl_mem_info name) {
  return opencl::query<Value>("reading a buffer's properties", api().clGetMemObjectInfo, memory, name);
}

/// From `offset_bytes` to the end. OpenCL has no parts of parts, so it is cut from the outermost buffer.
Owned<cl_mem> rest_of(cl_mem memory, std::size_t offset_bytes) {
  auto* parent = property<cl_mem>(memory, CL_MEM_ASSOCIATED_MEMOBJECT);
  const cl_buffer_region part{property<std::size_t>(memory, CL_MEM_OFFSET) + offset_bytes,
                              property<std::size_t>(memory, CL_MEM_SIZE) - offset_bytes};
  return opencl::create("clCreateSubBuffer", api().clCreateSubBuffer, parent != nullptr ? parent : memory, 0,
                        CL_BUFFER_CREATE_TYPE_REGION, &part);
}

class OpenClPlan final : public LoadedPlan {
 public:
  OpenClPlan(const KernelPlan& plan, Module& module)
      : launches_(plan.launches), workspace_bytes_(static_cast<std::size_t>(plan.workspace_bytes)) {
    for (const PlannedLaunch& launch : launches_) kernels_.push_back(module.kernel(launch.kernel));
  }

  void launch(const CallMemory& memory, void* stream) const override {
    auto* queue = static_cast<cl_command_queue>(stream);
    const auto properties = opencl::query<cl_command_queue_properties>(
        "reading the queue's properties", api().clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
    if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0)
      fail(ErrorKind::bad_input, "the queue runs commands out of order; give an in-order one");
    if (workspace_bytes_ > 0 &&
        property<std::size_t>(handle(memory, Place{}), CL_MEM_SIZE) < workspace_bytes_)
      fail(ErrorKind::bad_input, "the workspace's buffer is smaller than the {} bytes needed",
           workspace_bytes_);
    // A kernel object holds one set of arguments, from when they are set until it is enqueued.
    const std::scoped_lock lock(mutex_);
    for (std::size_t i = 0; i < launches_.size(); ++i)
      enqueue(opencl::handle_of(*kernels_[i]), launches_[i], memory, queue);
  }

 private:
  static cl_mem handle(const CallMemory& memory, const Place& place) {
    return static_cast<cl_mem>(memory.handle(place));
  }

  static void enqueue(cl_kernel kernel, const PlannedLaunch& launch, const CallMemory& memory,
                      cl_command_queue queue) {
    std::vector<Owned<cl_mem>> parts;
    for (cl_uint index = 0; const PlannedArgument& argument : launch.arguments) {
      if (const auto* place = std::get_if<Place>(&argument)) {
        cl_mem buffer = handle(memory, *place);
        if (place->offset_bytes > 0) buffer = parts.emplace_back(rest_of(buffer, place->offset_bytes)).get();
        opencl::check(api().clSetKernelArg(kernel, index++, sizeof(cl_mem), static_cast<void*>(&buffer)),
                      "passing a buffer");
      } else {
        const auto& value = std::get<std::string>(argument);
        opencl::check(api().clSetKernelArg(kernel, index++, value.size(), value.data()), "passing a value");
      }
    }
    const opencl::Range range = opencl::range_of(launch.shape);
    opencl::check(api().clEnqueueNDRangeKernel(
                      queue, kernel, range.dimensions, range.offset.data(), range.global.data(),
                      launch.shape.free_block ? nullptr : range.local.data(), 0, nullptr, nullptr),
                  "launching a kernel");
  }

  std::vector<PlannedLaunch> launches_;
  std::size_t workspace_bytes_;
  std::vector<std::shared_ptr<Kernel>> kernels_;
  mutable std::mutex mutex_;
};

Owned<cl_context> retained(cl_context context) {
  opencl::check(api().clRetainContext(context), "clRetainContext");
  return Owned<cl_context>(context);
}

class OpenClContext final : public CallerContext {
 public:
  OpenClContext(cl_context context, opencl::FoundDevice device)
      : context_(retained(context)), device_(std::move(device)) {}

  const DeviceInfo& info() const override { return device_.info; }
  const Compiler& compiler() const override { return compiler_; }
  bool has_addresses() const override { return false; }

  std::unique_ptr<LoadedPlan> load(const KernelPlan& plan) override {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<Module>& module =
        modules_[content_hash(plan.source.text) + join(plan.source.options, "\n")];
    if (!module) module = loader_.load(compile_cached(compiler_, plan.source));
    return std::make_unique<OpenClPlan>(plan, *module);
  }

 private:
  /// A program in a context of several devices has several binaries, and the cache holds one.
  class CompilerOfOneDevice final : public Compiler {
   public:
    explicit CompilerOfOneDevice(const opencl::FoundDevice& device) : device_(device) {}

    std::string identity() const override { return opencl::ProgramCompiler(nullptr, device_).identity(); }
    KernelBinary compile(const KernelSource& source) const override {
      const opencl::Queue own(device_);
      return opencl::ProgramCompiler(own.context(), device_).compile(source);
    }

   private:
    const opencl::FoundDevice& device_;
  };

  Owned<cl_context> context_;
  opencl::FoundDevice device_;
  CompilerOfOneDevice compiler_{device_};
  opencl::ProgramCompiler loader_{context_.get(), device_};
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Module>> modules_;
};

std::vector<cl_device_id> devices_of(cl_context context) {
  constexpr std::string_view call = "listing the context's devices";
  std::vector<cl_device_id> devices(
      opencl::query<cl_uint>(call, api().clGetContextInfo, context, CL_CONTEXT_NUM_DEVICES));
  opencl::check(api().clGetContextInfo(context, CL_CONTEXT_DEVICES, devices.size() * sizeof(cl_device_id),
                                       static_cast<void*>(devices.data()), nullptr),
                call);
  return devices;
}

}  // namespace

std::shared_ptr<CallerContext> join_opencl_context(const std::string& device, void* context) {
  const std::string named_id = choose_device(device).device.id;
  if (context == nullptr)
    fail(ErrorKind::bad_input, "an OpenCL dispatcher needs the caller's opencl_context");
  const std::vector<opencl::FoundDevice> all = opencl::find_devices();
  for (cl_device_id handle : devices_of(static_cast<cl_context>(context))) {
    const auto found = std::ranges::find(all, handle, &opencl::FoundDevice::handle);
    if (found != all.end() && (!contains(device, ":") || found->info.id == named_id))
      return std::make_shared<OpenClContext>(static_cast<cl_context>(context), *found);
  }
  fail(ErrorKind::bad_input, "the context does not hold {}; 'warpsmith devices' lists the devices", device);
}

}  // namespace warpsmith
