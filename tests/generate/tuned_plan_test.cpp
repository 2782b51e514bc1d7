// Which configurations tuning tries, and which stored winners still count.
#include "generate/tuned_plan.hpp"

#include "generate/gemm/portable_gemm.hpp"
#include "generate/generator.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

const DeviceInfo gpu{.name = "Some GPU", .arch = "gpu", .compute_units = 132, .shared_bytes = 48 << 10};
const Problem problem{make_gemm(ElementType::f32, 512, 512, 512)};

TunedPlan plan_after_storing(const std::vector<std::pair<std::string, std::string>>& winners) {
  const Path path = test::scratch_folder() / "tuning.sqlite";
  for (const auto& [config, version] : winners)
    TuningWriter(path).store(gpu, {problem.line(), config, version});
  return plan_tuned(problem, gpu, TuningTable(path, gpu));
}

TEST(TunedPlan, TakesTheNewestWinnerWhoseKernelIsUnchanged) {
  const std::string version = kernel_version(plan_problem(problem, gpu, "tiled_64x64x8"));
  const TunedPlan choice =
      plan_after_storing({{"tiled_64x64x8", version}, {"tiled_64x64x32", "another build's"}});
  EXPECT_EQ(choice.plan.config, "tiled_64x64x8");
  EXPECT_STREQ(choice.state(), "tuned");
  EXPECT_EQ(choice.note, "");
}

TEST(TunedPlan, IgnoresAStaleWinnerWithANote) {
  for (const char* config : {"tiled_64x64x8", "retired_family"}) {
    const TunedPlan choice = plan_after_storing({{config, "old"}});
    EXPECT_EQ(choice.plan.config, plan_problem(problem, gpu).config);
    EXPECT_STREQ(choice.state(), "stale");
    EXPECT_THAT(choice.note, HasSubstr(config));
  }
  EXPECT_EQ(plan_after_storing({}).note, "");
}

TEST(TunedPlan, AWinCountsOnlyUnderItsMethodAndItsCompiler) {
  const Path path = test::scratch_folder() / "tuning.sqlite";
  const auto store = [&](const std::string& config, TimingMethod method, const std::string& compiler) {
    TuningWriter(path).store(gpu, {.problem = problem.line(),
                                   .config = config,
                                   .kernel_version = kernel_version(plan_problem(problem, gpu, config)),
                                   .timing_method = name(method),
                                   .compiler = compiler});
  };
  const auto choice = [&](TimingMethod method, const std::string& compiler) {
    const TuningTable table(path, gpu, {method, compiler});
    const TunedPlan best = plan_tuned(problem, gpu, table);
    return best.winner != nullptr ? best.plan.config : best.note;
  };
  using enum TimingMethod;
  store("tiled_64x64x8", back_to_back, "NVRTC 13.0");
  EXPECT_THAT(choice(in_program, "NVRTC 13.0"),
              HasSubstr("it won by back-to-back times, not in-program ones"));
  EXPECT_THAT(choice(back_to_back, "NVRTC 12.4"), HasSubstr("built by NVRTC 13.0, not NVRTC 12.4"));
  store("tiled_64x64x16", in_program, "NVRTC 13.0");
  store("tiled_64x64x32", in_program, "NVRTC 12.4");
  EXPECT_EQ(choice(back_to_back, "NVRTC 13.0"), "tiled_64x64x8");
  EXPECT_EQ(choice(in_program, "NVRTC 13.0"), "tiled_64x64x16");
  EXPECT_EQ(choice(in_program, "NVRTC 12.4"), "tiled_64x64x32");
}

TEST(ChainedConfig, MarksOnlyWhatCanBeLaunchedEitherWay) {
  EXPECT_EQ(chained_config("wgmma_64x64_solo_s8_c1x1_p2_any"), "wgmma_64x64_solo_s8_c1x1_p2_chain_any");
  EXPECT_EQ(chained_config("gemm_wgmma_64x64_solo_s8_c1x1"), "gemm_wgmma_64x64_solo_s8_c1x1_chain");
  EXPECT_EQ(chained_config("tiled_64x64x8"), "tiled_64x64x8");
}

TEST(VariedShortlist, TakesEachTileAndAFewOfTheirOtherClusters) {
  const std::vector<Estimate> ranked{{"wgmma_128x128_ping_s6_c1x1", 10}, {"wgmma_128x128_ping_s5_c1x1", 10},
                                     {"wgmma_128x128_ping_s6_c2x1", 11}, {"wgmma_128x128_ping_s6_c1x2", 11},
                                     {"wgmma_128x128_coop_s6_c1x1", 12}, {"wgmma_64x64_solo_s6_c1x1", 15}};
  EXPECT_THAT(varied_shortlist(ranked, 5),
              testing::ElementsAre(ranked[0].config, ranked[2].config, ranked[4].config));
}

TEST(Shortlist, LeavesOutLastResorts) {
  const std::vector<Estimate> modelled{{"a_1", 1}, {"b_1", 2}, {"a_2", 3}, {"tiled_1", no_model}};
  EXPECT_THAT(shortlist(modelled, 9), ElementsAre("a_1", "b_1", "a_2"));
  EXPECT_THAT(shortlist(modelled, 2), ElementsAre("a_1", "b_1"));
  std::vector<Estimate> lopsided(20, {"a_1", 1});
  lopsided.insert(lopsided.end(), {{"b_1", 2}, {"b_2", 3}});
  EXPECT_THAT(shortlist(lopsided, 8), ElementsAre("a_1", "a_1", "a_1", "a_1", "a_1", "a_1", "a_1", "b_1"));
  EXPECT_THAT(shortlist({{"a_1", 1}, {"b_1", 7}, {"b_2", 8}, {"b_3", 9}, {"c_1", 50}, {"c_2", 51}}, 8),
              ElementsAre("a_1", "b_1", "b_2", "c_1"));
  EXPECT_THAT(shortlist({{"cpu_1", no_model}, {"cpu_2", no_model}, {"tiled_1", no_model}}, 9),
              ElementsAre("cpu_1", "cpu_2"));
}

}  // namespace
}  // namespace warpsmith
