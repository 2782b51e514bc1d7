// The CUDA agent's capturing and swapping, on a stand-in driver whose kernels each append a digit to a
// number.
#include <fcntl.h>
#include <sys/file.h>

#include <cstring>
#include <nlohmann/json.hpp>

#include "../programs/cuda/mock_cubin.hpp"
#include "base/text/strings.hpp"
#include "record/runner.hpp"
#include "reproducer/snapshot.hpp"
#include "reproducer/swap_protocol.hpp"
#include "support/support.hpp"
#include "workflow/reproducer/launch_choice.hpp"

namespace warpsmith {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;
using testing::UnorderedElementsAre;

class MockCuda : public testing::Test {
 protected:
  void SetUp() override {
    if (!exists(program))
      return test::skip_unless_required("WARPSMITH_REQUIRE_NVRTC", "the build has no CUPTI");
  }

  /// Returns the digits.
  std::string run(const Json& settings, const std::string& steps) {
    const Path out = test::scratch_folder() / "out";
    folder = test::scratch_folder();
    const Descriptor runner(open(runner_lock_path(folder).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    flock(runner.get(), LOCK_EX);
    create_directory(checks_folder(folder));
    outcome = run_under_agents({.command = {"sh", "-c", "\"$0\" " + steps + " >\"$1\"", program, out},
                                .settings = settings,
                                .folder = folder,
                                .should_stop = [&](double) { return answer_checks(); },
                                .environment = variables});
    EXPECT_TRUE(outcome.exit.succeeded());
    return std::string(trim(read_file(out)));
  }

  /// Gives each captured launch the next of `verdicts`. It never stops the program.
  bool answer_checks() {
    for (const auto& slot : std::filesystem::directory_iterator(checks_folder(folder))) {
      if (!has_reproducer(slot) || exists(verdict_path(slot))) continue;
      write_file_atomically(verdict_path(slot), std::string(1, static_cast<char>(verdicts.at(answered++))));
    }
    return false;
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
  std::string swap(const std::string& steps, const ShapeRule& variant_shape = {}) {
    const SwapSettings settings{.symbol = "step",
                                .variant_symbol = "step",
                                .variant_shape = variant_shape,
                                .variant_path = test::scratch_file("variant", mock_cubin(1)),
                                .variables = module_variables,
                                .program = code_identity(mock_cubin(), "step"),
                                .check = !verdicts.empty()};
    return run({{"mode", "swap"}, {"swap", settings}, {"capture", CaptureSettings{}}}, steps);
  }

  const Path program = executable_path().parent_path() / "captured_mock_cuda";
  std::map<std::string, std::string> variables{
      {"WARPSMITH_LIBRARY_PATH", program.parent_path() / "../lib/mock"}};
  std::vector<std::string> module_variables;
  std::vector<LaunchFate> verdicts;  ///< With none, a swap has no checks.
  std::size_t answered = 0;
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
  EXPECT_THAT(read_swap_logs(folder), UnorderedElementsAre(Pair(LaunchFate::replaced, 3)));
}

TEST_F(MockCuda, ACheckedSwapReplacesOnlyTheLaunchesAndNodesThatPassed) {
  verdicts = {LaunchFate::inconclusive, LaunchFate::passed};
  EXPECT_EQ(swap("launch launch launch build run update_any run"),
            "778"
            "1423"
            "1483");
  EXPECT_THAT(outcome.messages.errors, IsEmpty());
  EXPECT_THAT(read_swap_logs(folder),
              UnorderedElementsAre(Pair(LaunchFate::inconclusive, 1), Pair(LaunchFate::passed, 1),
                                   Pair(LaunchFate::replaced, 2), Pair(LaunchFate::in_graph, 1)));
}

TEST_F(MockCuda, AVariantThatMayWriteVariablesNeverEntersAGraph) {
  module_variables = {"warpsmith_seen"};
  EXPECT_EQ(swap("build run update run"),
            "1423"
            "1453");
  EXPECT_THAT(read_swap_logs(folder), UnorderedElementsAre(Pair(LaunchFate::variables_in_graph, 2)));
}

TEST_F(MockCuda, SwapFollowsTheCallsForAnyKindOfNode) {
  EXPECT_EQ(swap("build change_any run update_any run"),
            "14631"
            "14831");
}

TEST_F(MockCuda, SwapFollowsTheVersionsOfThoseCallsThatANewerCudaHas) {
  variables["MOCK_CUDA_VERSION"] = "13040";
  EXPECT_EQ(swap("build change_any run"), "14631");
}

TEST_F(MockCuda, ACuptiThatIsOlderThanThoseCallsStillCapturesAndSwaps) {
  variables["MOCK_CUDA_VERSION"] = "12010";
  EXPECT_EQ(capture("step", 1, "launch launch"), "77");
  EXPECT_THAT(snapshots(), testing::Pair(7, 77));
  EXPECT_EQ(swap("launch launch"), "88");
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
  EXPECT_EQ(swap("libraries build run edit run", {.block = Dim3{64, 1, 1}}),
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
  EXPECT_THAT(read_swap_logs(folder), UnorderedElementsAre(Pair(LaunchFate::failed, 2)));
}

}  // namespace
}  // namespace warpsmith
