// What tuning stores, when candidates and the machine misbehave.
#include "workflow/sweep/tune.hpp"

#include "generate/tuned_plan.hpp"
#include "support/devices.hpp"

namespace warpsmith {
namespace {

using testing::_;
using testing::ElementsAre;

const Problem problem{make_gemm(ElementType::f32, 24, 40, 32)};

MATCHER(is_timed, "") { return arg.status == Status::ok && !arg.samples_ns.empty(); }

MATCHER_P2(is_out, status, words, "") {
  *result_listener << arg.config << ": " << arg.reason;
  return arg.status == status && arg.samples_ns.empty() && arg.reason.find(words) != std::string::npos;
}

class Tune : public test::DeviceTest {
 protected:
  /// `mode` is what is wrong with the model's choice, or with the machine.
  Search tune(const std::string& mode, const std::vector<std::string>& configs) {
    settings.tuner.worker_command = {executable_path().parent_path() / "faulty_tuner", mode};
    settings.configs = configs;
    return run_tuning(device().info(), {{problem, 1}}, settings).searches.at(0);
  }

  std::string stored_config() {
    const TuningTable table(settings.database, device().info());
    return table.empty() ? "" : table.entries(problem.line()).front().config;
  }

  TuneSettings settings{.tuner = {.search = {.timing = {.warm = true,
                                                        .stop = {.warmup_turns = 0, .samples = 7},
                                                        .retries = 0}}},
                        .database = test::scratch_folder() / "tuning.sqlite"};
};

TEST_P(Tune, StoresTheFastestCorrectCandidateWithItsSecondTiming) {
  const Search search = tune("slow", {"idle", "garbled", "crash", "right"});
  EXPECT_THAT(search.trials, ElementsAre(is_timed(), is_out(Status::wrong, "never written"),
                                         is_out(Status::failed, "cannot compile"),
                                         is_out(Status::failed, "signal"), is_timed()));
  EXPECT_EQ(stored_config(), "right");
  EXPECT_EQ(search.result.samples_ns.size(), 7);
  EXPECT_EQ(search.untuned_ns.size(), 7);
}

TEST_P(Tune, AWinnerThatGoesWrongWhenRepeatedIsNotStored) {
  const Search search = tune("slow", {"tiring"});
  EXPECT_THAT(search.trials, ElementsAre(is_timed(), is_out(Status::wrong, "repeatedly")));
  EXPECT_EQ(stored_config(), search.trials.front().config);
}

TEST_P(Tune, StoresNothingIfEveryCandidateIsWrong) {
  EXPECT_THAT(tune("idle", {"tiring"}).result, is_out(Status::wrong, "never written"));
  EXPECT_EQ(stored_config(), "");
}

TEST_P(Tune, ADisturbedRunLeavesTheDatabaseAsItWas) {
  tune("slow", {"right"});
  const Search search = tune("disturbed", {"slow"});
  EXPECT_EQ(search.result.status, Status::disturbed);
  EXPECT_FALSE(search.stored);
  EXPECT_EQ(stored_config(), "right");
}

TEST_P(Tune, AHangCostsOneCandidate) {
  tune("", {"right"});  // With the cache filled, nothing but the hang comes near the limit.
  settings.tuner.timeout_s = 5;
  EXPECT_THAT(tune("slow", {"hang", "right"}).trials,
              ElementsAre(is_timed(), is_out(Status::timeout, "5 s"), is_timed()));
  EXPECT_EQ(stored_config(), "right");
}

TEST_P(Tune, ASpentBudgetStillGivesOneCheckedWinner) {
  settings.tuner.search.budget_s = 0;
  EXPECT_THAT(tune("idle", {"right", "slow"}).trials,
              ElementsAre(_, is_timed(), is_out(std::optional<Status>(), "budget")));
  EXPECT_EQ(stored_config(), "right");
}

TEST_P(Tune, AShortSearchStillTriesTheStoredWinner) {
  const KernelPlan winner = plan_problem(problem, device().info(), "tiled_64x64x8");
  TuningWriter(settings.database)
      .store(device().info(), {problem.line(), winner.config, kernel_version(winner)});
  settings.tuner.search.budget_s = 0;
  EXPECT_THAT(tune("slow", {"right"}).trials,
              ElementsAre(is_timed(), is_timed(), is_out(std::optional<Status>(), "budget")));
  EXPECT_EQ(stored_config(), winner.config);
}

TEST_P(Tune, ASurveyTimesAndChecksEveryCandidateAndStoresNothing) {
  settings.tuner.search.survey = true;
  const Search search = tune("slow", {"garbled", "tiring", "right"});
  ASSERT_THAT(search.trials, ElementsAre(is_timed(), is_out(Status::failed, "cannot compile"),
                                         is_out(Status::wrong, "repeatedly"), is_timed()));
  EXPECT_EQ(search.trials.front().samples_ns.size(), 7);
  EXPECT_EQ(search.result.config, "right");
  EXPECT_FALSE(exists(settings.database));
}

ON_CPU(Tune);

}  // namespace
}  // namespace warpsmith
