// Launches plans through HIP, on the caller's streams.
#include <map>
#include <mutex>

#include "base/hash.hpp"
#include "base/text/strings.hpp"
#include "device/gpu/calls.hpp"
#include "device/hip/calls.hpp"
#include "device/hip/runtime.hpp"
#include "dispatch/context.hpp"

namespace warpsmith {
namespace {

using hip::calls;

/// A call builds its arguments on the stack.
constexpr std::size_t max_arguments = 64;

int current_device() {
  int ordinal = 0;
  hip::check(calls().get_device(&ordinal), "finding the current device");
  return ordinal;
}

/// Returns the mode that this thread had.
int relax_capture() {
  int mode = hip::RuntimeCalls::relaxed_capture;
  hip::check(calls().exchange_capture_mode(&mode), "relaxing graph capture");
  return mode;
}

/// Makes a GPU current, and leaves the thread as it found it.
class DeviceScope {
 public:
  explicit DeviceScope(int ordinal) : former_(current_device()), changed_(former_ != ordinal) {
    if (changed_) hip::check(calls().set_device(ordinal), "entering the dispatcher's device");
  }
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (changed_) calls().set_device(former_);
  }

 private:
  int former_;
  bool changed_;
};

struct HipPlan final : LoadedPlan {
  int ordinal = 0;
  std::vector<std::pair<hip::Function, PlannedLaunch>> launches;

  void launch(const CallMemory& memory, void* stream) const override {
    const DeviceScope scope(ordinal);
    for (const auto& [function, planned] : launches) {
      std::array<void*, max_arguments> parameters;
      std::array<void*, max_arguments> addresses;
      for (std::size_t i = 0; i < planned.arguments.size(); ++i) {
        const auto* place = std::get_if<Place>(&planned.arguments[i]);
        if (place != nullptr) addresses.at(i) = memory.address(*place);
        parameters.at(i) = place != nullptr
                               ? static_cast<void*>(&addresses[i])
                               : const_cast<char*>(std::get<std::string>(planned.arguments[i]).data());
      }
      hip::launch(function, planned.shape, static_cast<hip::Stream>(stream), parameters.data());
    }
  }
};

class HipContext final : public CallerContext {
 public:
  HipContext(DeviceInfo info, int ordinal)
      : info_(std::move(info)), ordinal_(ordinal), compiler_(hip::compiler_for(info_)) {}

  const DeviceInfo& info() const override { return info_; }
  const Compiler& compiler() const override { return *compiler_; }
  bool has_addresses() const override { return true; }

  void allow_calls_during_capture() const override { relax_capture(); }

  std::unique_ptr<LoadedPlan> load(const KernelPlan& plan) override {
    const std::scoped_lock lock(mutex_);
    const DeviceScope scope(ordinal_);
    // Loading must not invalidate a graph that is being captured.
    int mode = relax_capture();
    const gpu::Owned<hip::RuntimeCalls, int*> restored(&mode, calls().exchange_capture_mode);

    hip::ModuleHandle module = module_for(plan.source);
    auto loaded = std::make_unique<HipPlan>();
    loaded->ordinal = ordinal_;
    for (const PlannedLaunch& launch : plan.launches) {
      hip::Function function = nullptr;
      hip::check(calls().find_function(&function, module, launch.kernel.c_str()),
                 "finding the kernel " + launch.kernel);
      loaded->launches.emplace_back(function, launch);
    }
    return loaded;
  }

 private:
  struct Code {
    std::string image;  ///< HIP may read it for as long as the module is loaded.
    gpu::Owned<hip::RuntimeCalls, hip::ModuleHandle> module{nullptr, calls().unload_module};
  };

  hip::ModuleHandle module_for(const KernelSource& source) {
    Code& code = modules_[content_hash(source.text) + join(source.options, "\n")];
    if (code.module) return code.module.get();
    code.image = compile_cached(*compiler_, source).image;
    hip::ModuleHandle module = nullptr;
    hip::check(calls().load_module(&module, code.image.c_str()), "loading a kernel");
    code.module.reset(module);
    return module;
  }

  DeviceInfo info_;
  int ordinal_;
  std::unique_ptr<Compiler> compiler_;
  std::mutex mutex_;
  std::map<std::string, Code> modules_;
};

}  // namespace

std::shared_ptr<void> enter_hip_device(int gpu) { return std::make_shared<DeviceScope>(gpu); }

std::shared_ptr<CallerContext> join_hip_context(const std::string& device) {
  const std::string named_id = choose_device(device).device.id;
  const auto ordinal =
      contains(device, ":") ? static_cast<int>(*parse_integer(named_id.substr(4))) : current_device();
  return std::make_shared<HipContext>(hip::list_devices().at(static_cast<std::size_t>(ordinal)), ordinal);
}

}  // namespace warpsmith
