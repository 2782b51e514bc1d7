// Each per-kernel rule fires on its fault, and stays quiet without it.
#include <map>

#include "analyze/scene.hpp"
#include "support/support.hpp"
#include "trace/read.hpp"

namespace warpsmith {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using Metrics = std::map<std::string, double>;

const std::string peak = ".avg.pct_of_peak_sustained_elapsed";
constexpr KernelShape full_grid{
    .grid = {132000, 1, 1}, .block = {256, 1, 1}, .registers = 32, .shared_bytes = 0};

Metrics busy(double memory_percent, double compute_percent, Metrics more = {}) {
  more.insert({{"gpu__dram_throughput" + peak, memory_percent}, {"sm__throughput" + peak, compute_percent}});
  return more;
}

/// What is said about one launch of a millisecond.
std::vector<Recommendation> advice_on(const KernelShape& shape, const Metrics& metrics,
                                      const char* vendor = "NVIDIA", const char* name = "k") {
  test::Scene scene(vendor);
  scene.trace.hosts[0].has_timeline = false;
  scene.trace.devices[0].bandwidth_bytes_per_s = 5'000'000'000'000;
  scene.launch(name, 1000, shape);
  for (const auto& [metric, value] : metrics)
    scene.trace.counters.push_back({0, scene.text(metric), 0, value});
  std::vector<Recommendation> advice = rank_kernels(scene.trace).recommendations;
  std::erase_if(advice, [](const Recommendation& one) { return one.kernels.empty(); });
  return advice;
}

std::vector<std::string> ids(const KernelShape& shape, const Metrics& metrics = {},
                             const char* vendor = "NVIDIA", const char* name = "k") {
  std::vector<std::string> found;
  for (const Recommendation& one : advice_on(shape, metrics, vendor, name)) found.push_back(one.id);
  return found;
}

KernelShape with_blocks(std::uint32_t blocks) {
  KernelShape shape = full_grid;
  shape.grid[0] = blocks;
  return shape;
}

TEST(KernelRules, SmallGrid) {
  EXPECT_THAT(ids(with_blocks(8)), ElementsAre("small_grid"));
  EXPECT_THAT(advice_on(with_blocks(8), {}, "AMD").at(0).evidence, HasSubstr("296 of the 304 CUs"));
  EXPECT_THAT(ids(with_blocks(128)), IsEmpty());
  EXPECT_THAT(ids(with_blocks(64), busy(88, 10)), ElementsAre("memory_bound")) << "it fills the bus as it is";
  EXPECT_THAT(ids(with_blocks(8), {}, "NVIDIA", "ncclDevKernel_AllReduce_Sum_f32_RING_LL"), IsEmpty());
}

TEST(KernelRules, ASmallGridIsNoFaultBesideAKernelThatFillsTheRest) {
  test::Scene scene;
  scene.repeat(6, [&] {
    scene.launch("exchange", 3000, with_blocks(20));
    scene.launch("experts", 3000, with_blocks(112));
  });
  EXPECT_EQ(scene.first_id(), "small_grid");
  auto& launches = scene.trace.launches;
  for (std::size_t i = 0; i < launches.size(); i += 2)
    launches[i].work.span =
        launches[i + 1].work.span = {launches[i].work.span.start_ns, launches[i + 1].work.span.end_ns};
  EXPECT_EQ(scene.advice("small_grid").id, "");
}

TEST(KernelRules, OneFindingCoversAllOfAKernelsGeometries) {
  test::Scene scene;
  scene.repeat(6, [&] {
    for (const std::uint32_t blocks : {8, 16, 32})
      scene.launch("rows", 16000.0 / blocks, with_blocks(blocks));
  });
  const std::vector<Recommendation> advice = rank_kernels(scene.trace).recommendations;
  ASSERT_EQ(advice.size(), 1);
  EXPECT_EQ(advice[0].priority, Priority::high);
  EXPECT_GT(advice[0].speedup_high, 3500 / (3 * 16000.0 / 132) * 0.95);
}

TEST(KernelRules, ALibrarysRegistersAreNoFinding) {
  KernelShape hungry = full_grid;
  hungry.registers = 240;
  hungry.local_bytes = 400;
  EXPECT_THAT(ids(hungry), testing::UnorderedElementsAre("low_occupancy", "spills"));
  for (const char* name :
       {"pytorch_flash::flash_bwd_kernel", "cudnn_generated_sdpa_sm90_flash_bprop", "fmha_cutlassF_f32"})
    EXPECT_THAT(ids(hungry, {}, "NVIDIA", name), IsEmpty()) << name;
}

TEST(KernelRules, LastWave) {
  EXPECT_THAT(ids(with_blocks(140)), ElementsAre("last_wave"));
  EXPECT_LE(advice_on(with_blocks(140), {}).at(0).speedup_high, 2 * 132.0 / 140 + 1e-9);
  EXPECT_THAT(ids(with_blocks(264)), IsEmpty());
  EXPECT_THAT(ids(with_blocks(1330)), IsEmpty());
}

TEST(KernelRules, LowOccupancy) {
  KernelShape hungry = full_grid;
  hungry.registers = 200;
  EXPECT_THAT(advice_on(hungry, busy(20, 15)).at(0).issue, HasSubstr("limited by registers"));
  EXPECT_EQ(advice_on(hungry, {}).at(0).priority, Priority::info) << "only counters can tell that it matters";
  EXPECT_THAT(ids(hungry, busy(20, 85)), ElementsAre("compute_bound"));
  KernelShape roomy = full_grid;
  roomy.shared_bytes = 150 << 10;
  EXPECT_THAT(advice_on(roomy, busy(20, 15)).at(0).issue, HasSubstr("limited by shared memory"));
  EXPECT_THAT(ids(full_grid), IsEmpty());
}

TEST(KernelRules, Spills) {
  const auto local = [](double sectors) {
    return busy(
        80, 10,
        {{"memory_l2_theoretical_sectors_local", sectors}, {"memory_l2_theoretical_sectors_global", 1e6}});
  };
  EXPECT_THAT(ids(full_grid, local(1e6)), ElementsAre("spills"));
  EXPECT_NEAR(advice_on(full_grid, local(1e6)).at(0).speedup_high, 2, 1e-6);
  EXPECT_THAT(ids(full_grid, local(1e4)), ElementsAre("memory_bound"));
  KernelShape spilling = full_grid;
  spilling.local_bytes = 400;
  EXPECT_THAT(advice_on(spilling, {}, "AMD").at(0).issue, HasSubstr("scratch memory"));
  spilling.local_bytes = 8;
  EXPECT_THAT(ids(spilling), IsEmpty());
}

TEST(KernelRules, UncoalescedAccess) {
  const auto moving = [](double sectors, double compute_percent) {
    return busy(85, compute_percent,
                {{"memory_l2_theoretical_sectors_global", sectors},
                 {"memory_l2_theoretical_sectors_global_ideal", 1e6}});
  };
  EXPECT_THAT(ids(full_grid, moving(4e6, 5)), ElementsAre("uncoalesced_access"));
  EXPECT_NEAR(advice_on(full_grid, moving(4e6, 46)).at(0).speedup_high, 2, 1e-6)
      << "arithmetic becomes the limit";
  EXPECT_THAT(advice_on(full_grid, moving(1.1e6, 5)).at(0).issue,
              HasSubstr("bandwidth-bound, with little to gain"));
  EXPECT_THAT(advice_on(full_grid, busy(85, 5)).at(0).issue, testing::Not(HasSubstr("little to gain")))
      << "waste is unknown";
}

TEST(KernelRules, WasteThatTheL2AbsorbsGainsNothingAtTheMemorysPeak) {
  const Metrics absorbed{{"memory_l2_theoretical_sectors_global", 4e6},
                         {"memory_l2_theoretical_sectors_global_ideal", 1e6},
                         {"dram__bytes_read.sum", 32e6}};
  EXPECT_THAT(ids(full_grid, busy(88, 5, absorbed)), ElementsAre("memory_bound"));
}

TEST(KernelRules, BankConflicts) {
  const auto passes = [](double made, double needed) {
    return busy(5, 5,
                {{"memory_l1_wavefronts_shared", made},
                 {"memory_l1_wavefronts_shared_ideal", needed},
                 {"gpc__cycles_elapsed.max", 1e6}});
  };
  EXPECT_THAT(ids(full_grid, passes(120e6, 15e6)), ElementsAre("bank_conflicts"));
  EXPECT_THAT(ids(full_grid, passes(32e3, 1e3)), ElementsAre("latency_bound"))
      << "they are too rare to matter";
  EXPECT_THAT(advice_on(full_grid, {{"LDSBankConflict", 40}}, "AMD").at(0).issue, HasSubstr("the LDS"));
  EXPECT_THAT(ids(full_grid, {{"LDSBankConflict", 2}}, "AMD"), ElementsAre("missing_counters"));
}

TEST(KernelRules, AtomicContention) {
  const auto slice = [](double percent) {
    return busy(2, 2, {{"lts__d_atomic_input_cycles_active.max.pct_of_peak_sustained_elapsed", percent}});
  };
  EXPECT_THAT(ids(full_grid, slice(70)), ElementsAre("atomic_contention"));
  EXPECT_THAT(ids(full_grid, slice(3)), ElementsAre("latency_bound"));
}

TEST(KernelRules, AmdsBytesGiveItsBandwidthAndWavesLaunchedAreNoOccupancy) {
  const Metrics streaming{{"FETCH_SIZE", 3e6}, {"WRITE_SIZE", 1e6}, {"SQ_WAVES", 4}};
  EXPECT_THAT(ids(full_grid, streaming, "AMD"), ElementsAre("memory_bound"));
  EXPECT_THAT(advice_on(full_grid, streaming, "AMD").at(0).evidence, HasSubstr("device memory 82%"));
}

TEST(KernelRulesCorpus, EachKernelGetsItsOwnFaultWhateverItsName) {
  if (test::corpus_folder().empty()) GTEST_SKIP() << "WARPSMITH_CORPUS is not set";
  const std::vector<std::pair<std::string, std::string>> faults{{"strided_copy", "uncoalesced_access"},
                                                                {"stream_add", "memory_bound"},
                                                                {"histogram_atomic", "atomic_contention"},
                                                                {"bank_conflict", "bank_conflicts"},
                                                                {"tiny_grid", "small_grid"},
                                                                {"local_array", "spills"}};
  const std::string original = read_file(test::corpus_folder() / "traces/ncu-csv/h100_six_kernels.raw.csv");
  for (const bool renamed : {false, true}) {
    std::string text = original;
    std::multimap<std::string, std::string> expected;
    for (const auto& [name, fault] : faults) {
      const std::string new_name = renamed ? fmt::format("kernel{}", expected.size()) : name;
      text.replace(text.find("\"" + name + "(") + 1, name.size(), new_name);
      expected.emplace(new_name, fault);
    }
    std::multimap<std::string, std::string> found;
    for (const Recommendation& one :
         rank_kernels(read_traces({test::scratch_file("six.csv", text)})).recommendations) {
      if (!one.kernels.empty()) found.emplace(one.kernels.at(0), one.id);
      if (one.id != "memory_bound") continue;
      EXPECT_THAT(one.issue, HasSubstr("bandwidth-bound, with little to gain"));
      EXPECT_EQ(one.priority, Priority::info);
    }
    EXPECT_EQ(found, expected);
  }
}

TEST(KernelRulesCorpus, TheDetailsPageTellsOfWasteThroughItsRules) {
  if (test::corpus_folder().empty()) GTEST_SKIP() << "WARPSMITH_CORPUS is not set";
  std::multimap<std::string, std::string> found;
  const Trace trace = read_traces({test::corpus_folder() / "traces/ncu-csv/h100_six_kernels.details.csv"});
  for (const Recommendation& one : rank_kernels(trace).recommendations) {
    if (!one.kernels.empty()) found.emplace(one.kernels.at(0), one.id);
  }
  EXPECT_THAT(found, testing::IsSupersetOf({testing::Pair("strided_copy", "uncoalesced_access"),
                                            testing::Pair("bank_conflict", "bank_conflicts"),
                                            testing::Pair("stream_add", "memory_bound")}));
}

}  // namespace
}  // namespace warpsmith
