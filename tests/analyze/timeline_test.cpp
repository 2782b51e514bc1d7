#include <numeric>
#include <random>

#include "analyze/context.hpp"
#include "analyze/scene.hpp"
#include "base/text/strings.hpp"
#include "support/support.hpp"
#include "trace/read.hpp"

namespace warpsmith {
namespace {

using test::Scene;

DeviceBreakdown breakdown_of(const Scene& scene) { return rank_kernels(scene.trace).breakdown.at(0); }

TEST(SteadyState, LeavesOutStartUpAndWarmUpWithNoMarkers) {
  Scene scene;
  scene.think(2e6);
  scene.launch("initialise", 50);
  int step = 0;
  scene.repeat(12, [&] {
    if (step++ < 3) scene.think(1e5);
    for (int layer = 0; layer < 4; ++layer) scene.launch("layer", 250);
  });
  const DeviceBreakdown device = breakdown_of(scene);
  EXPECT_EQ(device.steady.basis, SteadyBasis::repetition);
  EXPECT_EQ(device.steady.steps, 9);
  EXPECT_EQ(device.split.kernels_ns, 9e6);
  EXPECT_GT(device.startup_ns, 2.3e9);
}

TEST(SteadyState, PutsAnAutotunersKernelsLast) {
  Scene scene;
  scene.launch("flush_cache", 30000);
  scene.repeat(20, [&] { scene.launch("product", 1000); });
  const std::vector<Hotspot> hotspots = rank_kernels(scene.trace).hotspots;
  EXPECT_EQ(hotspots.at(0).name, "product");
  EXPECT_TRUE(hotspots.at(1).is_startup);
}

TEST(SteadyState, AnExtraWaitEveryFewStepsDoesNotJoinThem) {
  Scene scene;
  for (int step = 1; step <= 12; ++step) {
    scene.launch("forward", 100);
    scene.wait("StreamSynchronize");
    scene.launch("backward", 200);
    if (step % 3 == 0) scene.wait();
  }
  const DeviceBreakdown device = breakdown_of(scene);
  EXPECT_EQ(device.steady.steps, 11);
  EXPECT_EQ(device.split.kernels_ns, 11 * 300e3);
}

TEST(SteadyState, TakesMarkedStepsThatDoNotRepeat) {
  Scene scene;
  for (int step = 0; step < 4; ++step) {
    const std::int64_t began_ns = scene.now_ns();
    scene.launch("k" + std::to_string(step), 100);
    scene.wait();
    scene.trace.ranges.push_back(
        {{began_ns, scene.now_ns()}, 0, scene.text("ProfilerStep#" + std::to_string(step))});
  }
  EXPECT_EQ(breakdown_of(scene).steady.basis, SteadyBasis::ranges);
  EXPECT_EQ(breakdown_of(scene).steady.steps, 3);
}

TEST(SteadyState, DoesNotTakeTheLayersOfOnePassForSteps) {
  Scene scene;
  for (int layer = 0; layer < 6; ++layer) scene.launch("layer", 100);
  scene.launch("head", 100);
  EXPECT_EQ(breakdown_of(scene).split.kernels_ns, 700e3);
}

TEST(SteadyState, IsNotALoopThatRunsNoKernel) {
  Scene scene;
  scene.launch("product", 20000);
  scene.repeat(50, [&] { scene.copy(TransferKind::device_to_host, MemoryKind::pinned, 4, 2); });
  EXPECT_EQ(breakdown_of(scene).split.kernels_ns, 20e6);
}

TEST(Breakdown, CountsWhatOverlapsOnce) {
  Scene scene;
  scene.launch("a", 0).work.span = {0, 100};
  scene.launch("b", 0).work.span = {50, 150};
  scene.launch("ncclKernel", 0).work.span = {100, 200};
  scene.trace.transfers.push_back({{{180, 230}}});
  scene.launch("c", 0).work.span = {300, 310};
  const TimeSplit split = breakdown_of(scene).split;
  EXPECT_EQ(split.kernels_ns, 160);
  EXPECT_EQ(split.communication_ns, 50);
  EXPECT_EQ(split.copies_ns, 30);
  EXPECT_EQ(split.idle.total_ns(), 70);
}

TEST(Breakdown, AddsUpWhateverTheTimeline) {
  std::mt19937 random(1);
  const std::array kernels{"sgemm", "elementwise_kernel", "ncclKernel", "nchwToNhwcKernel"};
  for (int round = 0; round < 200; ++round) {
    Scene scene;
    for (auto left = 1 + random() % 60; left > 0; --left) {
      Span& span =
          scene.launch(kernels.at(random() % (1 + round % 4)), static_cast<double>(random() % 90)).work.span;
      span.start_ns -= static_cast<std::int64_t>(random() % 2 * 20000);
      if (random() % 4 == 0) scene.think(static_cast<double>(random() % 400));
      if (random() % 6 == 0) scene.wait();
      if (random() % 8 == 0) scene.call(random() % 2 == 0 ? "Malloc" : "Free", 80);
      if (random() % 8 == 0) scene.copy(TransferKind::host_to_device, MemoryKind::pageable, 1 << 20, 300);
    }
    const Context context(scene.trace, {});
    const Timeline& timeline = context.timelines.at(0);
    ASSERT_NEAR(timeline.split.wall_ns(), length_ns(timeline.steady.span), 1);
    ASSERT_NEAR(std::accumulate(context.cost_ns.begin(), context.cost_ns.end(), 0.0),
                timeline.split.busy_ns(), 1);
    double recoverable_ns = 0;
    for (const Recommendation& one : rank_kernels(scene.trace).recommendations) {
      recoverable_ns += one.recoverable_ns;
      ASSERT_GE(one.speedup_low, 1);
      const double implied =
          one.recoverable_ns > 0 ? one.out_of_ns / (one.out_of_ns - one.recoverable_ns) : 1;
      ASSERT_LE(one.speedup_low, implied + 1e-9);
      ASSERT_LE(implied, one.speedup_high + 1e-9);
    }
    ASSERT_LE(recoverable_ns, context.total_ns + 1);
  }
}

TEST(PlantedFaults, ComeFirstWithTheMeasuredSpeedUpInRange) {
  if (test::corpus_folder().empty()) GTEST_SKIP() << "set WARPSMITH_CORPUS";
  const Path folder = test::corpus_folder() / "planted";
  const std::string truth = read_file(folder / "truth.tsv");
  int in_range = 0;
  for (const std::string_view line : split(truth, '\n')) {
    const std::vector<std::string_view> fields = split(line, '\t');
    if (fields.size() < 5 || fields[0] == "case") continue;
    const Recommendation first =
        rank_kernels(read_traces({folder / (std::string(fields[0]) + ".json.gz")})).recommendations.at(0);
    const bool is_healthy = fields[1] == "none";
    EXPECT_EQ(first.id, is_healthy ? "healthy" : fields[1]) << fields[0];
    EXPECT_EQ(first.priority == Priority::info, is_healthy) << fields[0];
    const double measured = parse_real(fields[4]).value();
    if (!is_healthy && first.speedup_low <= measured && measured <= first.speedup_high) ++in_range;
  }
  EXPECT_GE(in_range, 7);
}

}  // namespace
}  // namespace warpsmith
