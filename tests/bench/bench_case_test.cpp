#include "bench/bench_case.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "generate/provider.hpp"
#include "support/devices.hpp"

namespace warpsmith {
namespace {

/// Our kernel, after a pause.
class Slow final : public Provider, public Launchable {
 public:
  explicit Slow(Device& device) : device_(device) {}

  std::string name() const override { return "slow"; }
  std::string version() const override { return {}; }
  std::vector<Candidate> candidates(const Problem& problem) override {
    kernel_ = make_generator(device_)->candidates(problem).front().launchable;
    return {{"paused", {kernel_, this}}};
  }
  void enqueue(const BufferSet& buffers) override {
    ++launches;
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
    kernel_->enqueue(buffers);
  }

  int launches = 0;

 private:
  Device& device_;
  std::shared_ptr<Launchable> kernel_;
};

/// Our kernel, as candidates that pause in each of their first two launches.
class Hesitant final : public Provider {
 public:
  struct Paused final : Launchable {
    void enqueue(const BufferSet& buffers) override {
      if (++launches <= 2) std::this_thread::sleep_for(pause);
      kernel->enqueue(buffers);
    }
    std::shared_ptr<Launchable> kernel;
    std::chrono::milliseconds pause{};
    int launches = 0;
  };

  Hesitant(Device& device, const Problem& problem, std::initializer_list<int> pauses_ms) {
    for (const int pause_ms : pauses_ms) {
      Paused& added = *offered.emplace_back(std::make_shared<Paused>());
      added.kernel = make_generator(device)->candidates(problem).front().launchable;
      added.pause = std::chrono::milliseconds(pause_ms);
    }
  }

  std::string name() const override { return "hesitant"; }
  std::string version() const override { return {}; }
  std::vector<Candidate> candidates(const Problem& /*problem*/) override {
    std::vector<Candidate> all(offered.size());
    std::ranges::transform(offered, all.begin(), [](const auto& each) { return Candidate{"paused", each}; });
    return all;
  }

  std::vector<std::shared_ptr<Paused>> offered;
};

class BenchCase : public test::DeviceTest {};

TEST_P(BenchCase, ALongLaunchIsNotRunMoreOftenThanItMustBe) {
  for (int attempt = 0; attempt < 5; ++attempt) {
    Slow slow(device());
    const Result result = bench_case(device(), {make_gemm(ElementType::f32, 16, 16, 16)}, {&slow},
                                     {.warm = true, .retries = 0}, [](const std::string&) {})
                              .front();
    ASSERT_THAT(result.samples_ns, testing::Each(testing::Ge(2.5e8)));
    ASSERT_LE(slow.launches, 6);
    // A check that was disturbed is no sample.
    if (slow.launches == 5 && result.samples_ns.size() == 4) return;
  }
  GTEST_SKIP() << "the machine is too busy for a check to count";
}

TEST_P(BenchCase, OnlyWhatIsFarBehindInTheChecksMissesTheRace) {
  const Problem problem{make_gemm(ElementType::f32, 16, 16, 16)};
  Hesitant hesitant(device(), problem, {0, 10, 500});
  bench_case(device(), problem, {&hesitant}, {.warm = true, .stop = {.samples = 4}, .retries = 0},
             [](const std::string&) {});
  EXPECT_GT(hesitant.offered[1]->launches, 2);
  EXPECT_EQ(hesitant.offered[2]->launches, 2);
}

ON_CPU(BenchCase);

}  // namespace
}  // namespace warpsmith
