// The two timing methods, on a scripted GPU whose times are known.
#include "base/stopwatch.hpp"
#include "measure/timing/timer.hpp"
#include "support/devices.hpp"

namespace warpsmith {
namespace {

/// Takes its memory and kernels from the CPU's device, and runs none of them. Every kernel takes a
/// microsecond.
class ScriptedGpu final : public Device {
 public:
  explicit ScriptedGpu(Device& cpu) : cpu_(cpu) {}

  const DeviceInfo& info() const override { return info_; }
  const Compiler& compiler() const override { return cpu_.compiler(); }
  std::shared_ptr<Module> load(const KernelBinary& binary) override { return cpu_.load(binary); }
  std::shared_ptr<Buffer> allocate(std::int64_t bytes) override { return cpu_.allocate(bytes); }
  void fill(const Buffer& /*buffer*/, std::uint8_t /*byte*/) override {}
  void copy(const Buffer& /*to*/, const Buffer& /*from*/) override {}
  void write(const Buffer& /*to*/, std::int64_t /*offset*/, const void* /*from*/,
             std::int64_t /*bytes*/) override {}
  void read(void* /*to*/, const Buffer& /*from*/, std::int64_t /*offset*/, std::int64_t /*bytes*/) override {}
  void synchronize() override {}
  void* native_queue() const override { return nullptr; }
  std::unique_ptr<Monitor> monitor() const override { return std::make_unique<Monitor>(); }

  void launch(const Kernel& /*kernel*/, const LaunchShape& shape,
              const std::vector<KernelArgument>& /*arguments*/) override {
    if (shape.overlaps_previous) is_sluggish = false;
    run(nullptr, 1000);
  }

  std::unique_ptr<Recording> record(std::vector<Step> steps) override {
    struct Script final : Recording {
      Script(ScriptedGpu& owner, std::vector<Step> all) : gpu(owner), steps(std::move(all)) {}
      double run() override {
        double total_ns = 0;
        for (const Step& step : steps) {
          const double start_ns = gpu.now_ns_;
          step.enqueue();
          if (step.timed) total_ns += gpu.now_ns_ - start_ns;
        }
        return total_ns;
      }
      ScriptedGpu& gpu;
      std::vector<Step> steps;
    };
    return std::make_unique<Script>(*this, std::move(steps));
  }

  void run(const Launchable* who, double duration_ns) {
    now_ns_ += duration_ns + (is_sluggish ? 300 : 0);
    last = who;
  }

  const Launchable* last = nullptr;
  bool is_sluggish = false;  ///< The state that `OrdinaryLaunch::reset_stream` ends.

 private:
  Device& cpu_;
  DeviceInfo info_{.arch = "sm_90", .compute_units = 4};
  double now_ns_ = 0;
};

/// Takes 4 microseconds, or 2.5 behind a copy of itself.
class Overlapping final : public Launchable {
 public:
  explicit Overlapping(ScriptedGpu& gpu) : gpu_(gpu) {}
  void enqueue(const BufferSet& /*buffers*/) override { gpu_.run(this, gpu_.last == this ? 2500 : 4000); }

 private:
  ScriptedGpu& gpu_;
};

class TimingMethods : public test::DeviceTest {};

TEST_P(TimingMethods, OnlyAChainGainsFromOverlappingItself) {
  ScriptedGpu gpu(device());
  Overlapping kernel(gpu);
  const auto time_ns = [&](TimingMethod method) {
    return BatchMaker(gpu, std::vector<BufferSet>(3), false, method).make(kernel).sample_ns();
  };
  EXPECT_DOUBLE_EQ(time_ns(TimingMethod::in_program), 4000);
  EXPECT_DOUBLE_EQ(time_ns(TimingMethod::back_to_back), 2500);
}

TEST_P(TimingMethods, ASampleDoesNotDependOnTheStateOfTheStream) {
  ScriptedGpu gpu(device());
  Overlapping kernel(gpu);
  gpu.is_sluggish = true;
  const BatchMaker maker(gpu, {BufferSet{}}, false, TimingMethod::in_program);
  const Batch batch = maker.make(kernel);
  gpu.is_sluggish = true;
  EXPECT_DOUBLE_EQ(batch.sample_ns(), 4000);
}

TEST_P(TimingMethods, TheGpuRestsForAsLongAsItWorked) {
  ScriptedGpu gpu(device());
  Overlapping kernel(gpu);
  const BatchMaker maker(gpu, {BufferSet{}}, false, TimingMethod::in_program);
  const Batch batch = maker.make(kernel);
  const Stopwatch watch;
  batch.sample_ns();
  EXPECT_GE(watch.nanoseconds(), 5000.0 * batch.launches());
  EXPECT_GT(batch.launches(), 100);
}

ON_CPU(TimingMethods);

}  // namespace
}  // namespace warpsmith
