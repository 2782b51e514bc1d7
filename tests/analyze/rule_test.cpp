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
  EXPECT_NEAR(ranked[0].speedup_low, 1 / 0.9, 1e-9);
  EXPECT_NEAR(ranked[0].speedup_high, 100, 1e-6) << "a range is never narrowed";
  EXPECT_NEAR(ranked[1].speedup_low, 1 / 0.9, 1e-9) << "it holds what the recoverable time implies";
  EXPECT_DOUBLE_EQ(ranked[1].speedup_high, 2);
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

TEST(Commands, CountTheNodesOfGraphsWhereExtractDoes) {
  const auto command = [](const char* vendor, bool is_last_in_graph) {
    Scene scene(vendor);
    scene.repeat(4, [&] {
      scene.launch("k", 10, {.grid = {1, 1, 1}, .block = {32, 1, 1}}).work.graph = 1;
      scene.launch("k", 900).work.graph = is_last_in_graph ? 1 : 0;
    });
    const Context context(scene.trace, {{"k", "k"}});
    return extract_command(context, context.groups[0]).value_or(NextCommand{}).full_command;
  };
  EXPECT_EQ(command("NVIDIA", true), "warpsmith extract k --dispatch 3 -- ./YOUR_PROGRAM");
  EXPECT_EQ(command("NVIDIA", false), "warpsmith extract k --dispatch 3 -- ./YOUR_PROGRAM");
  EXPECT_EQ(command("AMD", false), "warpsmith extract k --dispatch 1 -- ./YOUR_PROGRAM");
  EXPECT_EQ(command("AMD", true), "") << "HIP's graphs cannot be captured from";
}

TEST(Commands, KeepTheWindowThatTheTraceWasRecordedWith) {
  Scene scene;
  scene.trace.window_flags = {"--delay", "5", "--nvtx=solve"};
  scene.repeat(4, [&] { scene.launch("k", 900); });
  const std::vector<NextCommand> commands =
      rank_kernels(scene.trace, {"--delay", "6"}).recommendations.at(0).commands;
  EXPECT_THAT(commands.at(0).full_command, testing::HasSubstr(" 1 --nvtx=solve --delay 6 -- "));
  EXPECT_THAT(commands.at(1).full_command, testing::HasSubstr("--nvtx --nvtx-include solve/ "));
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
