#include "device/hip/hip_device.hpp"

#include <chrono>
#include <semaphore>

#include "base/gpu/code_object.hpp"
#include "device/gpu/graphs.hpp"
#include "device/gpu/stream_device.hpp"
#include "device/hip/calls.hpp"

namespace warpsmith::hip {
namespace {

/// HIP does not list a module's kernels or their parameters, so those come from its metadata.
class HipModule final : public gpu::LoadedModule<RuntimeCalls> {
 public:
  HipModule(std::string object, std::vector<amd::KernelMetadata> kernels)
      : LoadedModule(std::move(object)), kernels_(std::move(kernels)) {}

  std::vector<std::string> kernel_names() const override {
    std::vector<std::string> names(kernels_.size());
    std::ranges::transform(kernels_, names.begin(), &amd::KernelMetadata::symbol);
    return names;
  }

 private:
  std::vector<KernelParameter> parameters_of(const Entry& entry) const override {
    std::vector<KernelParameter> found;
    for (const amd::KernelMetadata& kernel : kernels_) {
      if (kernel.symbol != entry.name) continue;
      for (const amd::ArgumentSlot& slot : kernel.arguments) found.push_back({.bytes = slot.bytes});
    }
    return found;
  }

  KernelAttributes attributes_of(const Entry& entry) const override {
    const auto kernel = std::ranges::find(kernels_, entry.name, &amd::KernelMetadata::symbol);
    if (kernel == kernels_.end()) return {};
    return {kernel->vector_registers, kernel->private_bytes, kernel->shared_bytes};
  }

  std::vector<amd::KernelMetadata> kernels_;
};

/// Holds a stream back while it exists, so that the host's delays in filling it are not timed. It gives way
/// by itself, since the runtime may wait for the stream once its queue is full.
class StreamGate {
  using Signal = std::shared_ptr<std::binary_semaphore>;
  static constexpr std::chrono::milliseconds longest_wait{100};

 public:
  explicit StreamGate(Stream stream) {
    auto theirs = std::make_unique<Signal>(opened_);
    check(calls().call_on_host(stream, wait, theirs.get()), "holding a stream back");
    [[maybe_unused]] const Signal* const now_the_streams = theirs.release();
  }
  StreamGate(const StreamGate&) = delete;
  StreamGate& operator=(const StreamGate&) = delete;
  ~StreamGate() { opened_->release(); }

 private:
  static void wait(void* signal) {
    const std::unique_ptr<Signal> opened(static_cast<Signal*>(signal));
    (*opened)->try_acquire_for(longest_wait);
  }

  Signal opened_ = std::make_shared<std::binary_semaphore>(0);
};

/// ROCm 6 would run a cooperative launch at once, and leave it out of the graph.
struct NotForGraphs : std::exception {};

/// Enqueues the same as `work`, as a graph where it can.
std::function<void()> prepared(Stream stream, const std::function<void()>& work) {
  try {
    return [graph = std::make_shared<gpu::CapturedGraph<RuntimeCalls>>(stream, work)] { graph->launch(); };
  } catch (const NotForGraphs&) {
    return work;
  }
}

/// ROCm cannot time events that are nodes of a graph, so each step is a graph, with the events between them.
class GatedRecording final : public Recording {
 public:
  GatedRecording(Stream stream, const std::vector<Step>& steps) : stream_(stream) {
    for (const Step& step : steps) {
      Part& part = parts_.emplace_back(Part{prepared(stream, step.enqueue)});
      if (step.timed) part.events = {timestamps_.add(), timestamps_.add()};
    }
  }

  double run() override {
    {
      const StreamGate gate(stream_);
      for (const auto& [enqueue, events] : parts_) {
        timestamp(events[0]);
        enqueue();
        timestamp(events[1]);
      }
    }
    return timestamps_.total_ns(stream_);
  }

 private:
  struct Part {
    std::function<void()> enqueue;
    std::array<Event, 2> events{};  ///< Null if it is not timed.
  };

  void timestamp(Event event) const {
    if (event != nullptr) check(calls().record_event(event, stream_), "recording an event");
  }

  Stream stream_;
  gpu::Timestamps<RuntimeCalls> timestamps_;
  std::vector<Part> parts_;
};

class HipDevice final : public gpu::StreamDevice<RuntimeCalls> {
 public:
  HipDevice(int ordinal, DeviceInfo info, std::string target, std::unique_ptr<Compiler> compiler)
      : StreamDevice(ordinal, std::move(info), std::move(compiler)), target_(std::move(target)) {}

  std::shared_ptr<Module> load(const KernelBinary& binary) override {
    // HIP takes no size, and so would read past the end of a truncated file.
    const std::string object = amd::code_object_for(binary.image, target_);
    return std::make_shared<HipModule>(object, amd::kernels_of(object));
  }
  std::unique_ptr<Recording> record(std::vector<Step> steps) override {
    return std::make_unique<GatedRecording>(stream(), steps);
  }
  std::unique_ptr<Monitor> monitor() const override { return std::make_unique<Monitor>(); }

 private:
  void start(Function function, const LaunchShape& shape, void** parameters) override {
    int capturing = 0;
    if (shape.cooperative) check(calls().is_capturing(stream(), &capturing), "launching a kernel");
    if (capturing != 0) throw NotForGraphs();
    hip::launch(function, shape, stream(), parameters);
  }

  std::string target_;
};

}  // namespace

std::unique_ptr<Device> make_device(int ordinal, DeviceInfo info, std::string target,
                                    std::unique_ptr<Compiler> compiler) {
  return std::make_unique<HipDevice>(ordinal, std::move(info), std::move(target), std::move(compiler));
}

}  // namespace warpsmith::hip
