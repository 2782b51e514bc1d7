#include "analyze/rule.hpp"

#include "analyze/commands.hpp"
#include "analyze/scene.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using test::Scene;

Finding claiming(const char* id, const KernelGroup& group, Share share) {
  Finding finding{{.id = id, .category = "kernel"}};
  finding.claim(group.launches, share);
  return finding;
}

TEST(Rules, GrantNoTimeTwiceAndRankByIt) {
  Scene scene;
  scene.launch("a", 1000);
  scene.trace.hosts[0].has_timeline = false;
  const Context context(scene.trace, {{"a", "a"}});
  const KernelGroup& group = context.groups.at(0);
  const auto ranked = rank_findings(
      context, {claiming("less", group, {0.5, 0.5, 0.5}), claiming("more", group, {0.1, 0.8, 0.99}),
                claiming("nothing", group, {0, 0.001, 0.1})});
  ASSERT_EQ(ranked.size(), 2);
  EXPECT_EQ(ranked[0].id, "more");
  EXPECT_NEAR(ranked[0].recoverable_ns, 800e3, 1);
  EXPECT_NEAR(ranked[1].recoverable_ns, 100e3, 1);
  EXPECT_LE(ranked[0].speedup_high, 3 * ranked[0].speedup_low);
  EXPECT_LT(ranked[0].speedup_low, 5);
  EXPECT_GT(ranked[0].speedup_high, 5);
  EXPECT_DOUBLE_EQ(ranked[1].speedup_low, 2);
}

TEST(Rules, CallAHealthyProgramHealthy) {
  Scene scene;
  scene.repeat(10, [&] { scene.launch("solve", 2000); });
  EXPECT_EQ(scene.first_id(), "healthy");
}

TEST(Commands, ExtractASteadyLaunchOfTheCostliestGeometry) {
  Scene scene;
  scene.trace.command = {"./app", "it's here"};
  scene.repeat(10, [&] {
    scene.launch("k<1>", 10, {.grid = {1, 1, 1}, .block = {32, 1, 1}});
    scene.launch("k<1>", 900);
  });
  Context context(scene.trace, {{"k<1>", "k<1>"}});
  EXPECT_THAT(extract_command(context, context.groups[0]).value().full_command,
              testing::EndsWith("-- ./app YOUR_ARGUMENTS"));
  context.program = scene.trace.command;
  EXPECT_EQ(extract_command(context, context.groups[0]).value().full_command,
            R"(warpsmith extract 'k<1>' --dispatch 3 -- ./app 'it'\''s here')");
}

TEST(Commands, UseTheVendorsToolsForWhatIsMissing) {
  Scene scene("AMD");
  scene.launch("k", 10);
  scene.trace.hosts[0].has_timeline = false;
  EXPECT_THAT(scene.advice("missing_timeline").commands.at(0).full_command,
              testing::AllOf(testing::StartsWith("rocprofv3 "), testing::EndsWith("-- ./YOUR_PROGRAM")));
}

}  // namespace
}  // namespace warpsmith
