// Which configurations tuning tries, and which stored winners still count.
#include "generate/tuned_plan.hpp"

#include "generate/generator.hpp"
#include "generate/portable_gemm.hpp"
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
    TuningWriter(path).store(gpu, {to_line(problem), config, version});
  return plan_tuned(problem, gpu, TuningTable(path, gpu));
}

TEST(TunedPlan, TakesTheNewestWinnerWhoseKernelIsUnchanged) {
  const std::string version = kernel_version(plan_problem(problem, gpu, "tiled_64x64x8"));
  const TunedPlan choice =
      plan_after_storing({{"tiled_64x64x8", version}, {"tiled_64x64x32", "another build's"}});
  EXPECT_EQ(choice.plan.config, "tiled_64x64x8");
  EXPECT_TRUE(choice.tuned);
  EXPECT_EQ(choice.note, "");
}

TEST(TunedPlan, IgnoresAStaleWinnerWithANote) {
  for (const char* config : {"tiled_64x64x8", "retired_family"}) {
    const TunedPlan choice = plan_after_storing({{config, "old"}});
    EXPECT_EQ(choice.plan.config, plan_problem(problem, gpu).config);
    EXPECT_FALSE(choice.tuned);
    EXPECT_THAT(choice.note, HasSubstr(config));
  }
  EXPECT_EQ(plan_after_storing({}).note, "");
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
