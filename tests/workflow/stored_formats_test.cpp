// Every version of every stored format opens whole. The files in tests/stored are never rewritten: a new
// version adds its own.
#include "reproducer/pages.hpp"
#include "reproducer/snapshot.hpp"
#include "results/read.hpp"
#include "stats/stats.hpp"
#include "support/support.hpp"
#include "support/tests_folder.hpp"
#include "trace/read.hpp"
#include "tuning/tuning_db.hpp"

namespace warpsmith {
namespace {

using testing::ElementsAre;

constexpr const char* gemm = "gemm -t f32 -transA false -transB true -g 1 -m 64 -n 48 -k 32";

Path stored(const char* name) {
  Path copy = test::scratch_folder() / name;
  std::filesystem::copy(test::tests_folder() / "stored" / name, copy,
                        std::filesystem::copy_options::recursive);
  return copy;
}

TEST(StoredFormats, Trace1) {
  const Trace trace = read_traces({stored("trace-1.sqlite")});
  std::int64_t kernel_ns = 0;
  for (const TraceLaunch& launch : trace.launches) kernel_ns += launch.work.span.duration_ns();
  EXPECT_EQ(kernel_ns, 136'934'925);
  EXPECT_THAT((std::vector{trace.launches.size(), trace.shapes.size(), trace.transfers.size(),
                           trace.calls.size(), trace.allocations.size()}),
              ElementsAre(8, 4, 9, 26, 8));
  EXPECT_EQ(trace.strings[trace.devices.at(0).name], "pthread-haswell-AMD EPYC");
  EXPECT_THAT(trace.command, ElementsAre("pipeline_opencl", "2"));
}

TEST(StoredFormats, Results1) {
  for (const char* name : {"results-1.json", "results-1.sqlite"}) {
    const Results results = read_results(stored(name));
    EXPECT_EQ(results.run.started_at, "2026-12-29T16:24:43Z");
    EXPECT_EQ(results.run.versions.at("onednn"), "2.6.3");
    EXPECT_EQ(results.run.timing_method, "back-to-back");
    ASSERT_EQ(results.results.size(), 4U);
    const Result& first = results.results.front();
    EXPECT_EQ(std::tie(first.problem, first.provider, first.config),
              std::tuple(gemm, "warpsmith", "cpu_6x16_b32x48x32"));
    EXPECT_EQ(first.samples_ns.size(), 6U);
    EXPECT_NEAR(median(first.samples_ns), 16071.181, 0.001);
    EXPECT_TRUE(results.results.back().is_baseline);
  }
  const StoredSweep sweep = read_sweep(stored("results-1.sqlite"));
  EXPECT_EQ(std::tuple(sweep.plan.command, sweep.plan.cases.size(), sweep.records.size()),
            std::tuple("bench", 2U, 4U));
}

TEST(StoredFormats, Tuning1) {
  const Path file = stored("tuning-1.sqlite");
  const DeviceInfo device{.name = "pthread-haswell-AMD EPYC", .arch = "cpu", .compute_units = 2};
  const auto fields = [&] {
    const TuningEntry entry = read_winners(file).at(0).entry;
    EXPECT_EQ(std::tie(entry.timing_method, entry.compiler), std::tuple("back-to-back", ""));
    return std::tuple(entry.median_ns, entry.cache_mode, entry.build, entry.tuned_at, entry.vendor.library,
                      entry.vendor.median_ns, entry.vendor.speedup, entry.vendor.won,
                      entry.heuristic.speedup);
  };
  const auto before = fields();
  EXPECT_GT(std::get<0>(before), 0);
  // Adding to it migrates it.
  TuningWriter(file).store(device, {.problem = "another", .config = "any"});
  EXPECT_EQ(fields(), before);
  const TuningTable table(file, device);
  ASSERT_EQ(table.entries(gemm).size(), 1U);
  EXPECT_EQ(table.entries(gemm).front().config, "cpu_6x16_b32x48x32");
  EXPECT_EQ(table.entries(gemm).front().kernel_version, "e7b1ce708992753d68020aef91cd27e2");
  EXPECT_EQ(table.entries("another").size(), 1U);
}

TEST(StoredFormats, Tuning2) {
  const std::vector<Winner> winners = read_winners(stored("tuning-2.sqlite"));
  ASSERT_EQ(winners.size(), 2U);
  EXPECT_EQ(std::tie(winners[0].entry.problem, winners[0].entry.timing_method),
            std::tuple(gemm, "in-program"));
  EXPECT_EQ(winners[1].entry.timing_method, "back-to-back");
  EXPECT_THAT(winners[1].entry.compiler, testing::StartsWith("driver "));
  EXPECT_EQ(winners[0].entry.heuristic.library, "onednn");
}

TEST(StoredFormats, Reproducer1And2) {
  for (const bool is_trimmed : {false, true}) {
    const Path folder = stored(is_trimmed ? "reproducer-2" : "reproducer-1");
    const Reproducer launch = read_reproducer(folder);
    EXPECT_EQ(std::tie(launch.runtime, launch.arch, launch.symbol, launch.dispatch, launch.program_ns,
                       launch.binary),
              std::tuple("cuda", "sm_90", "_Z5scalePfi", 3, 1500, "no machine code"));
    EXPECT_EQ(
        launch.shape,
        (LaunchShape{.grid = {4, 2, 1}, .block = {128, 1, 1}, .shared_bytes = 512, .cluster = {2, 1, 1}}));
    EXPECT_EQ(launch.arguments.at(0).type, "float*");
    EXPECT_EQ(launch.arguments.at(1).value, std::string("\7\0\0\0", 4));
    EXPECT_EQ(launch.pointers.at(0).offset, 0x1000);
    EXPECT_EQ(launch.regions.at(0).address, 0x7a00'0000'0000U);
    EXPECT_EQ(launch.regions.at(1).symbol, "gain");
    EXPECT_EQ(dropped_bytes(launch), is_trimmed ? 2 * mebibyte - trim_page_bytes : 0);

    const Snapshot before(before_path(folder), launch.regions);
    const Snapshot after(after_path(folder), launch.regions);
    EXPECT_EQ(before.read({1, 0}), "gggg");
    EXPECT_EQ(before.read({0, mebibyte}).find_last_of('z') + 1, is_trimmed ? trim_page_bytes : mebibyte);
    EXPECT_TRUE(before.read({0, 0}) == std::string(mebibyte, 'a'));
    EXPECT_TRUE(after.read({0, 0}) == std::string(mebibyte, 'b'));
    EXPECT_EQ(after.chunks().size(), 1U);
  }
}

}  // namespace
}  // namespace warpsmith
