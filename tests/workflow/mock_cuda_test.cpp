// The CUDA agent's capturing and swapping, on a stand-in driver whose kernels each append a digit to a
// number.
#include <cstring>
#include <nlohmann/json.hpp>

#include "../programs/cuda/mock_cubin.hpp"
#include "base/strings.hpp"
#include "record/runner.hpp"
#include "reproducer/snapshot.hpp"
#include "support/support.hpp"
#include "workflow/launch_choice.hpp"

namespace warpsmith {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class MockCuda : public testing::Test {
 protected:
  void SetUp() override {
    if (!exists(program))
      return test::skip_unless_required("WARPSMITH_REQUIRE_NVRTC", "the build has no CUPTI");
  }

  /// Returns the digits.
  std::string run(const Json& settings, const std::string& steps) {
    const Path out = test::scratch_folder() / "out";
    outcome = run_under_agents({.command = {"sh", "-c", "\"$0\" " + steps + " >\"$1\"", program, out},
                                .settings = settings,
                                .folder = folder = test::scratch_folder(),
                                .environment = variables});
    EXPECT_TRUE(outcome.exit.succeeded());
    return std::string(trim(read_file(out)));
  }

  std::string capture(const std::string& kernel, std::int64_t dispatch, const std::string& steps) {
    wanted = {kernel, dispatch};
    return run({{"mode", "capture"}, {"capture", wanted}}, steps);
  }

  /// The number before and after the captured launch.
  std::pair<std::uint64_t, std::uint64_t> snapshots() const {
    EXPECT_THAT(outcome.messages.errors, IsEmpty());
    const Path slot = chosen_capture(folder, wanted);
    const Reproducer reproducer = read_reproducer(slot);
    const auto number_in = [&](const Path& file) {
      std::uint64_t number = 0;
      std::memcpy(&number, Snapshot(file, reproducer.regions).read({}).data(), sizeof number);
      return number;
    };
    return {number_in(before_path(slot)), number_in(after_path(slot))};
  }

  std::string refusal() const {
    return test::error_of(ErrorKind::unsupported, [&] { chosen_capture(folder, wanted); });
  }

  /// For a variant that appends a digit that is one more.
  std::string swap(const std::string& steps, const LaunchShape& variant_shape = {}) {
    const SwapSettings settings{.symbol = "step",
                                .variant_symbol = "step",
                                .variant_shape = variant_shape,
                                .variant_path = test::scratch_file("variant", mock_cubin(1)),
                                .program = code_identity(mock_cubin(), "step")};
    return run({{"mode", "swap"}, {"swap", settings}, {"capture", CaptureSettings{}}}, steps);
  }

  const Path program = executable_path().parent_path() / "captured_mock_cuda";
  std::map<std::string, std::string> variables{
      {"WARPSMITH_LIBRARY_PATH", program.parent_path() / "../lib/mock"}};
  CaptureSettings wanted;
  Path folder;
  AgentOutcome outcome;
};

TEST_F(MockCuda, ALaunchIsCapturedBetweenItsSnapshots) {
  EXPECT_EQ(capture("step", 1, "launch launch launch"), "777");
  EXPECT_THAT(snapshots(), testing::Pair(7, 77));
}

TEST_F(MockCuda, ANodeIsCapturedAfterItsAncestorsAndEveryNodeRunsOnce) {
  EXPECT_EQ(capture("step", 1, "build forget run run run"),
            "1423"
            "1243"
            "1423");
  EXPECT_THAT(snapshots(), testing::Pair(14231, 142312));
}

TEST_F(MockCuda, TheFirstAndTheLastNodeAreCaptured) {
  EXPECT_EQ(capture("other", 0, "build run"), "1423");
  EXPECT_THAT(snapshots(), testing::Pair(0, 1));
  EXPECT_EQ(capture("other", 2, "build run"), "1423");
  EXPECT_THAT(snapshots(), testing::Pair(142, 1423));
}

TEST_F(MockCuda, LaunchesInAndOutOfGraphsAreCountedTogether) {
  EXPECT_EQ(capture("step", 2, "launch build run launch"), "714237");
  EXPECT_THAT(snapshots(), testing::Pair(71423, 714237));
}

TEST_F(MockCuda, ANodeHasTheArgumentsThatItWasLastGiven) {
  EXPECT_EQ(capture("step", 1, "build run update run"),
            "1423"
            "1543");
  EXPECT_THAT(snapshots(), testing::Pair(14231, 142315));
  EXPECT_EQ(read_reproducer(chosen_capture(folder, wanted)).arguments.at(1).value.front(), 5);
}

TEST_F(MockCuda, AGraphThatCannotBeSplitRunsWhole) {
  EXPECT_EQ(capture("other", 1, "build disable run"), "143");
  EXPECT_THAT(refusal(), HasSubstr("cuGraphNodeSetEnabled"));
  EXPECT_EQ(capture("step", 0, "collective run"), "1423");
  EXPECT_THAT(refusal(), HasSubstr("has a collective"));
  variables["MOCK_IGNORES_REDIRECTION"] = "1";
  EXPECT_EQ(capture("step", 0, "build run"), "1423");
  EXPECT_THAT(refusal(), HasSubstr("does not let"));
}

TEST_F(MockCuda, SwapReachesLaunchesAndNodes) {
  EXPECT_EQ(swap("launch build run update run"),
            "8"
            "1433"
            "1463");
  EXPECT_THAT(outcome.messages.errors, IsEmpty());
  EXPECT_EQ(read_launch_logs(folder).at(0).replaced, 3);
}

TEST_F(MockCuda, SwapFollowsTheCallsForAnyKindOfNode) {
  EXPECT_EQ(swap("build change_any run update_any run"),
            "14631"
            "14831");
}

TEST_F(MockCuda, SwapLeavesANodeOfAnotherContextAlone) {
  EXPECT_EQ(swap("build elsewhere run"), "1453");
  EXPECT_THAT(outcome.messages.errors, testing::ElementsAre(HasSubstr("context")));
}

TEST_F(MockCuda, AProgramReadsItsOwnLaunchFromAReplacedNodeAndMayWriteItBack) {
  EXPECT_EQ(swap("libraries build run edit run"),
            "1433"
            "1473");
  EXPECT_THAT(outcome.messages.errors, IsEmpty());
  EXPECT_EQ(swap("libraries build run edit run", {.block = {64, 1, 1}}),
            "1443"
            "1483");
}

TEST_F(MockCuda, TheVariantIsNeverTakenForTheProgramsCode) {
  EXPECT_EQ(swap("libraries launch next launch"), "88");
}

TEST_F(MockCuda, SwapLeavesAllAloneOnADriverThatIgnoresIt) {
  variables["MOCK_IGNORES_REDIRECTION"] = "1";
  EXPECT_EQ(swap("launch launch"), "77");
  EXPECT_THAT(outcome.messages.errors, testing::ElementsAre(HasSubstr("nothing was swapped")));
}

}  // namespace
}  // namespace warpsmith
