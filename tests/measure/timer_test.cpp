#include "measure/timing/timer.hpp"

#include <fmt/core.h>

#include "base/arithmetic.hpp"
#include "base/stopwatch.hpp"
#include "measure/timing/race.hpp"
#include "measure/timing/roofline.hpp"
#include "problem/gemm/gemm.hpp"
#include "stats/stats.hpp"
#include "support/busy_machine.hpp"
#include "support/devices.hpp"

namespace warpsmith {
namespace {

/// Takes a known time: by the GPU's own clock in a kernel, or by the host's on a CPU.
class Spin final : public Launchable {
 public:
  Spin(Device& device, std::int64_t duration_ns) : device_(device), duration_ns_(duration_ns) {
    if (device.info().is_cpu) return;
    kernel_ = device
                  .build({"spin", R"(
      __device__ long now() { long ns; asm volatile("mov.u64 %0, %globaltimer;" : "=l"(ns)); return ns; }
      extern "C" __global__ void spin(long ns) { for (const long end = now() + ns; now() < end;) {} })"})
                  ->kernel("spin");
    device.launch(*kernel_, {}, {duration_ns_});
  }

  void enqueue(const BufferSet& /*buffers*/) override {
    if (kernel_) return device_.launch(*kernel_, {}, {duration_ns_});
    for (const Stopwatch watch; watch.nanoseconds() < static_cast<double>(duration_ns_);) {
    }
  }

 private:
  Device& device_;
  std::int64_t duration_ns_;
  std::shared_ptr<Kernel> kernel_;
};

class Timer : public test::DeviceTest {
 protected:
  Monitor unwatched;
};

TEST_P(Timer, ReadsAKnownTimeWithinAMicrosecond) {
  const BatchMaker maker(device(), {BufferSet{}}, false, TimingMethod::in_program);
  for (const std::int64_t duration_ns : {10'000, 100'000}) {
    Spin spin(device(), duration_ns);
    const Batch batch = maker.make(spin);
    const std::vector<double> samples = sample_interleaved({&batch}, {}, unwatched).front();
    // A shared CPU is taken away for milliseconds at a time, so only its best sample is held to this.
    const double read_ns = device().info().is_cpu ? quantile(samples, 0) : median(samples);
    fmt::print("a spin of {} ns reads as {:.0f} ns\n", duration_ns, read_ns);
    EXPECT_NEAR(read_ns, static_cast<double>(duration_ns), 1000);
  }
}

TEST_P(Timer, AnIsolatedLaunchLeavesOutItsReset) {
  Spin spin(device(), 10'000);
  Spin slow_reset(device(), 200'000);
  for (const bool flush : {false, true}) {
    const BatchMaker maker(device(), {BufferSet{}}, flush, TimingMethod::back_to_back);
    const Batch batch = maker.make_isolated(spin, [&] { slow_reset.enqueue({}); });
    const std::vector<double> samples = sample_interleaved({&batch}, {}, unwatched).front();
    const double read_ns = device().info().is_cpu ? quantile(samples, 0) : median(samples);
    fmt::print("alone, a spin of 10000 ns reads as {:.0f} ns\n", read_ns);
    // After a flush, a CPU fetches the runtime's own code and data from memory.
    EXPECT_NEAR(read_ns, 10'000, device().info().is_cpu ? 20'000 : 1000);
  }
}

TEST_P(Timer, PicksTheFastestCandidate) {
  const BatchMaker maker(device(), {BufferSet{}}, false, TimingMethod::in_program);
  Spin slower(device(), 90'000), near(device(), 55'000), fastest(device(), 50'000),
      slowest(device(), 200'000);
  const std::array batches{maker.make(slower, 4e5), maker.make(near, 4e5), maker.make(fastest, 4e5),
                           maker.make(slowest, 4e5)};
  EXPECT_EQ(race_by_halving({&batches[0], &batches[1], &batches[2], &batches[3]}, 10, unwatched).winner, 2);
}

TEST_P(Timer, MeasuresPlausibleCeilings) {
  const Ceilings ceilings = measure_ceilings(device());
  const DeviceInfo& info = device().info();
  // No core does more than 512 f32 operations a clock at 6 GHz, and no memory gives 20 TB/s.
  EXPECT_THAT(ceilings.peak_flops_per_s.at("f32"),
              testing::AllOf(testing::Gt(1e9), testing::Lt(info.compute_units * 512 * 6e9)));
  EXPECT_THAT(ceilings.bandwidth_bytes_per_s, testing::AllOf(testing::Gt(1e9), testing::Lt(2e13)));
}

ON_CPU(Timer);
ON_GPU(Timer);

class CpuTimer : public Timer {};

TEST_P(CpuTimer, CeilingsServeForAnHourUnlessTheirFileIsDamaged) {
  const Path shared_cache = environment("XDG_CACHE_HOME");
  setenv("XDG_CACHE_HOME", test::scratch_folder().c_str(), 1);
  const Path folder = cache_folder() / "ceilings";
  const auto bandwidth = [&] { return recent_ceilings(device()).bandwidth_bytes_per_s; };
  const double first = bandwidth();
  if (exists(folder)) {
    const Path entry = std::filesystem::directory_iterator(folder)->path();
    EXPECT_EQ(bandwidth(), first);
    write_file_atomically(entry, "5 7");
    EXPECT_EQ(bandwidth(), 5);
    last_write_time(entry, last_write_time(entry) - std::chrono::minutes(61));
    EXPECT_GT(bandwidth(), 1e9);
    write_file_atomically(entry, "5");
    EXPECT_GT(bandwidth(), 1e9);
  } else {
    test::skip_only_if_busy("the ceilings were disturbed");
  }
  setenv("XDG_CACHE_HOME", shared_cache.c_str(), 1);
}

TEST_P(CpuTimer, ABatchPassesOverEverySetInOrder) {
  struct Log final : Launchable {
    std::vector<std::size_t> sets;
    void enqueue(const BufferSet& buffers) override { sets.push_back(buffers.size()); }
  } log;
  const BatchMaker maker(device(), {BufferSet(0), BufferSet(1), BufferSet(2)}, true,
                         TimingMethod::in_program);
  const Batch batch = maker.make(log);
  log.sets.clear();
  batch.sample_ns();
  EXPECT_EQ(batch.launches(), 3) << "a flush keeps only one pass cold";
  EXPECT_THAT(log.sets, testing::AnyOf(testing::ElementsAre(2, 0, 1, 2), testing::ElementsAre(0, 1, 2)));
}

TEST_P(CpuTimer, ASlowStartDoesNotShortenABatch) {
  Spin spin(device(), 100'000);
  Spin waking(device(), 1'000'000);
  struct Drowsy final : Launchable {
    std::function<void()> launch;
    void enqueue(const BufferSet& /*buffers*/) override { launch(); }
  } drowsy;
  int launches = 0;
  drowsy.launch = [&] { (++launches <= 5 ? waking : spin).enqueue({}); };
  // By the probes it would be 4 launches. On a quiet machine it is 35.
  EXPECT_GE(
      BatchMaker(device(), {BufferSet{}}, false, TimingMethod::in_program).make(drowsy, 3.5e6).launches(),
      10);
}

TEST_P(CpuTimer, EachContenderGoesFirstEquallyOften) {
  std::string order;
  Spin spin(device(), 1000);
  const BatchMaker maker(device(), {BufferSet{}}, false, TimingMethod::in_program);
  Batch first = maker.make(spin, 1e4);
  Batch second = maker.make(spin, 1e4);
  first.before_each_sample([&] { order += 'a'; });
  second.before_each_sample([&] { order += 'b'; });
  sample_interleaved({&first, &second}, {.warmup_turns = 0, .samples = 40}, unwatched);
  EXPECT_THAT(order, testing::MatchesRegex("(abba|baab){20}"));
}

TEST_P(CpuTimer, ContendersShareTheirScratch) {
  const auto first = device().scratch(mebibyte);
  EXPECT_EQ(device().scratch(kibibyte), first);
  EXPECT_GE(device().scratch(2 * mebibyte)->size_bytes(), 2 * mebibyte);
}

ON_CPU(CpuTimer);

TEST(Rotation, FillsTheCacheTwiceOrFlushes) {
  const DeviceInfo device{.cache_bytes = 50 * mebibyte};
  const auto plan = [&](std::int64_t bytes, bool warm) {
    const Rotation rotation = plan_rotation(device, bytes, warm);
    return std::pair(rotation.sets, rotation.flush);
  };
  EXPECT_EQ(plan(3 * mebibyte, false), std::pair(34, false));
  EXPECT_EQ(plan(gibibyte, false), std::pair(1, false));
  EXPECT_EQ(plan(kibibyte, false), std::pair(256, true));
  EXPECT_EQ(plan(kibibyte, true), std::pair(1, false));
}

TEST(StopRule, EndsOnATightIntervalOrOnTheBudget) {
  const std::vector<double> steady(20, 100.0);
  std::vector<double> noisy(20);
  for (std::size_t i = 0; i < noisy.size(); ++i) noisy[i] = 100.0 + static_cast<double>(i);
  EXPECT_TRUE(should_stop({steady, steady}, 0.1, {}));
  EXPECT_FALSE(should_stop({steady, noisy}, 0.1, {}));
  EXPECT_TRUE(should_stop({steady, noisy}, 1.1, {}));
  EXPECT_FALSE(should_stop({{1, 1, 1}}, 99, {})) << "too few for an interval";
  EXPECT_FALSE(should_stop({std::vector(7, 1.0)}, 1.1, {})) << "short samples need ranks";
  EXPECT_TRUE(should_stop({std::vector(4, 1.0)}, 2.1, {}));
  EXPECT_FALSE(should_stop({steady}, 99, {.samples = 21}));
  EXPECT_TRUE(should_stop({{1}}, 0, {.samples = 1}));
}

TEST(StopRule, TurnsAreDearOnlyIfEveryLaunchIsLongAndFourOutlastTheBudget) {
  EXPECT_TRUE(samples_are_slow({1e8, 2e8}, {}));
  EXPECT_FALSE(samples_are_slow({1e8, 1e8}, {}));
  EXPECT_FALSE(samples_are_slow({9e7, 5e9}, {}));
  EXPECT_FALSE(samples_are_slow({5e9}, {.samples = 10}));
  EXPECT_FALSE(samples_are_slow({}, {.budget_s = 0}));
}

TEST(Roofline, F32IsASixthOfBf16WhereTheTensorCoresComputeIt) {
  DeviceInfo gpu{.arch = "sm_90", .compute_units = 3, .max_clock_mhz = 1};
  EXPECT_DOUBLE_EQ(nominal_flops_per_s(gpu, ElementType::f32), 2048e6);
  EXPECT_DOUBLE_EQ(nominal_flops_per_s(gpu, f16x3), 4096e6);
  gpu.arch = "sm_75";
  EXPECT_EQ(nominal_flops_per_s(gpu, ElementType::f32), 0);
}

TEST(Roofline, ACardHasItsOwnShareOfItsArchitecturesRate) {
  const auto tflops = [](const char* name, const char* arch, int units, int mhz, InputType type) {
    return nominal_flops_per_s({.name = name, .arch = arch, .compute_units = units, .max_clock_mhz = mhz},
                               type) /
           1e12;
  };
  using enum ElementType;
  // The data sheets' figures, for sums of 32 bits.
  EXPECT_NEAR(tflops("NVIDIA H20", "sm_90", 78, 1830, bf16), 148, 2);
  EXPECT_NEAR(tflops("NVIDIA H200", "sm_90", 132, 1830, bf16), 989, 2);
  EXPECT_NEAR(tflops("NVIDIA GeForce RTX 4090", "sm_89", 128, 2520, f16), 165, 2);
  EXPECT_NEAR(tflops("NVIDIA GeForce RTX 4090", "sm_89", 128, 2520, i8), 661, 2);
  EXPECT_NEAR(tflops("NVIDIA L40", "sm_89", 142, 2490, f16), 181, 2);
  EXPECT_NEAR(tflops("NVIDIA L40S", "sm_89", 142, 2520, f16), 366, 2);
  EXPECT_EQ(tflops("Tesla T4", "sm_75", 40, 1590, bf16), 0);
  EXPECT_EQ(tflops("NVIDIA GeForce GTX 1660", "sm_75", 22, 1785, f16), 0);
}

TEST(Roofline, TakesTheSlowerOfArithmeticAndMemory) {
  const Ceilings ceilings{1e12, {{"f16", 1e14}}};
  EXPECT_DOUBLE_EQ(floor_ns({make_gemm(ElementType::f16, 1000, 1000, 1000)}, ceilings, false), 20'000);
  EXPECT_DOUBLE_EQ(floor_ns({make_gemm(ElementType::f16, 1000, 1000, 1)}, ceilings, false), 2004);
  EXPECT_DOUBLE_EQ(floor_ns({make_gemm(ElementType::f16, 1000, 1000, 1)}, ceilings, true), 20);
}

}  // namespace
}  // namespace warpsmith
