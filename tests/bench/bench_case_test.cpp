#include "bench/bench_case.hpp"
#include "support/busy_machine.hpp"

#include <algorithm>
#include <chrono>
#include <climits>
#include <thread>

#include "generate/provider.hpp"
#include "measure/check/checker.hpp"
#include "support/devices.hpp"
#include "support/kinds.hpp"

namespace warpsmith {
namespace {

/// Our kernel, as a candidate for each pause. It pauses in each of its first `paused_launches`.
class Slow final : public Provider {
 public:
  struct Paused final : Launchable {
    void enqueue(const BufferSet& buffers) override {
      if (++launches <= paused_launches) std::this_thread::sleep_for(pause);
      kernel->enqueue(buffers);
    }
    std::shared_ptr<Launchable> kernel;
    std::chrono::milliseconds pause{};
    int paused_launches = 0;
    int launches = 0;
  };

  Slow(Device& device, const Problem& problem, std::initializer_list<int> pauses_ms,
       int paused_launches = INT_MAX) {
    for (const int pause_ms : pauses_ms) {
      Paused& added = *offered.emplace_back(std::make_shared<Paused>());
      added.kernel = make_generator(device)->candidates(problem).front().launchable;
      added.pause = std::chrono::milliseconds(pause_ms);
      added.paused_launches = paused_launches;
    }
  }

  std::string name() const override { return "slow"; }
  std::string version() const override { return {}; }
  std::vector<Candidate> candidates(const Problem& /*problem*/) override {
    std::vector<Candidate> all(offered.size());
    std::ranges::transform(offered, all.begin(), [](const auto& each) { return Candidate{"paused", each}; });
    return all;
  }

  std::vector<std::shared_ptr<Paused>> offered;
};

class BenchCase : public test::DeviceTest {
 protected:
  /// One launch on each pattern.
  int checks() { return static_cast<int>(Checker(device(), problem).patterns().size()); }

  const Problem problem{make_gemm(ElementType::f32, 16, 16, 16)};
};

TEST_P(BenchCase, ALongLaunchIsNotRunMoreOftenThanItMustBe) {
  for (int attempt = 0; attempt < 5; ++attempt) {
    Slow slow(device(), problem, {250});
    const Result result =
        bench_case(device(), problem, {&slow}, {.warm = true, .retries = 0}, [](const std::string&) {
        }).front();
    ASSERT_THAT(result.samples_ns, testing::Each(testing::Ge(2.5e8)));
    ASSERT_LE(slow.offered[0]->launches, checks() + 4);
    // A check that was disturbed is no sample.
    if (slow.offered[0]->launches == checks() + 3 && result.samples_ns.size() == 4) return;
  }
  test::skip_only_if_busy("no check counted as a sample");
}

TEST_P(BenchCase, OnlyWhatIsFarBehindInTheChecksMissesTheRace) {
  Slow slow(device(), problem, {0, 10, 500}, checks());
  bench_case(device(), problem, {&slow}, {.warm = true, .stop = {.samples = 4}, .retries = 0},
             [](const std::string&) {});
  EXPECT_GT(slow.offered[1]->launches, checks());
  EXPECT_EQ(slow.offered[2]->launches, checks());
}

ON_CPU(BenchCase);

}  // namespace
}  // namespace warpsmith
