#include <cmath>

#include "compare/runs.hpp"

namespace warpsmith {
namespace {

using test::add_rounds;
using test::error_of;
using test::Measured;
using test::run_of;
using testing::HasSubstr;

Pair judged(const std::vector<double>& baseline, const std::vector<double>& candidate,
            const CompareSettings& settings = {}) {
  return compare_runs(run_of(baseline), run_of(candidate), settings).pairs.at(0);
}

TEST(Verdict, OfSingleValuesFollowsTheThresholdAlone) {
  EXPECT_EQ(judged({100}, {105}).verdict, PairVerdict::same);
  EXPECT_EQ(judged({100}, {105.1}).verdict, PairVerdict::slower);
  EXPECT_EQ(judged({106}, {100}).verdict, PairVerdict::faster);
  EXPECT_FALSE(judged({100}, {109}, {.threshold_percent = 10}).fails);
  EXPECT_THAT(compare_runs(run_of({1}), run_of({1}), {}).notes.at(0), HasSubstr("Noise is unknown"));
}

TEST(Verdict, HasStudentsIntervalAcrossRounds) {
  const auto rounds = [](double centre) {
    return std::vector{std::exp(centre - 0.01), std::exp(centre), std::exp(centre + 0.01)};
  };
  const Pair pair = judged(rounds(0), rounds(0.1));
  EXPECT_NEAR(std::log(pair.interval.value().high), -0.1 + 2.776445 * 0.01 * std::sqrt(2.0 / 3), 1e-7);
  EXPECT_TRUE(pair.fails);
}

TEST(Verdict, IsUnclearInDriftAndSaysWhatWouldSettleIt) {
  const Pair pair = judged({97, 100, 103}, {102, 106, 110});
  EXPECT_EQ(pair.verdict, PairVerdict::unclear);
  EXPECT_EQ(pair.reason, "about 5 rounds a side would settle it");
  EXPECT_FALSE(pair.fails);
  EXPECT_TRUE(judged({97, 100, 103}, {102, 106, 110}, {.fail_on_unclear = true}).fails);
}

TEST(Verdict, SaysThatOneRoundLeavesDriftUnknown) {
  Measured run = run_of({1});
  run.records[0].times_ns = {100, 101, 102, 100, 101, 102};
  const Comparison comparison = compare_runs(run, run, {});
  EXPECT_TRUE(comparison.pairs.at(0).interval);
  EXPECT_THAT(comparison.notes.back(), HasSubstr("Drift between processes is unknown"));
}

TEST(Verdict, FollowsAChangeOfStatusInAnyRound) {
  for (const Status status : {Status::wrong, Status::failed, Status::timeout}) {
    Measured broken = run_of({1, 1});
    broken.records[1].status = status;
    EXPECT_TRUE(compare_runs(run_of({1, 1}), broken, {}).pairs.at(0).fails);
    EXPECT_EQ(compare_runs(broken, run_of({1, 1}), {}).pairs.at(0).verdict, PairVerdict::faster);
    EXPECT_THAT(error_of(ErrorKind::bad_input, [&] { compare_runs(broken, broken, {}); }),
                HasSubstr("no case"));
  }
  Measured disturbed = run_of({9});
  disturbed.records[0].status = Status::disturbed;
  const Comparison unjudged = compare_runs(run_of({1}), disturbed, {});
  EXPECT_EQ(unjudged.pairs.at(0).verdict, PairVerdict::unclear);
  EXPECT_TRUE(unjudged.judged_nothing);
  EXPECT_FALSE(unjudged.passed());
}

TEST(Comparing, FailsOnACaseThatNewlyGoesWrong) {
  const auto with_case = [](Status status) {
    Measured run = run_of({1});
    run.records.push_back({.problem = "q", .instance = "ours", .round = 1, .status = status});
    return run;
  };
  for (const Status status : {Status::wrong, Status::failed, Status::timeout}) {
    EXPECT_EQ(compare_runs(run_of({1}), with_case(status), {}).failures().size(), 1);
    EXPECT_EQ(compare_runs(with_case(Status::unsupported), with_case(status), {}).failures().size(), 1);
    EXPECT_TRUE(compare_runs(with_case(status), with_case(status), {}).passed());
  }
  EXPECT_TRUE(compare_runs(run_of({1}), with_case(Status::unsupported), {}).passed());
}

TEST(Comparing, FailsOnAMissingCaseAndNotOnANewOne) {
  Measured more = run_of({1});
  add_rounds(more, "q", {1});
  EXPECT_EQ(compare_runs(more, run_of({1}), {}).failures().at(0)->key, "q | ours");
  const Comparison grown = compare_runs(run_of({1}), more, {});
  EXPECT_EQ(grown.only_in_candidate.size(), 1);
  EXPECT_TRUE(grown.failures().empty());
}

TEST(Comparing, TellsApartProblemsThatShareALabel) {
  const char* const log = "m,n,k,lda,ldb,rocblas-Gflops,us\n1,2,3,8,4,1,1\n1,2,3,16,4,1,1\n";
  EXPECT_EQ(test::compare_texts(log, log).pairs.at(1).label, "1x2x3 lda=16");
}

TEST(Comparing, LeavesUnclearWhatHasNoVendorsTimeToRelateTo) {
  Measured run = run_of({1});
  add_rounds(run, "q", {1}, "library");
  const Pair pair = compare_runs(run, run, {.relative_to_vendor = true}).pairs.at(0);
  EXPECT_EQ(pair.verdict, PairVerdict::unclear);
  EXPECT_THAT(pair.reason, HasSubstr("without --relative-to"));
}

TEST(Comparing, ListsWhatThereIsWhenNothingMatches) {
  Measured other;
  add_rounds(other, "q", {1});
  const auto error = [](const Measured& candidate, const CompareSettings& settings) {
    return error_of(ErrorKind::bad_input, [&] { compare_runs(run_of({1}), candidate, settings); });
  };
  EXPECT_THAT(error(other, {}), testing::AllOf(HasSubstr("p | ours"), HasSubstr("q | ours")));
  EXPECT_THAT(error(run_of({1}), {.kernel = "k"}), HasSubstr("ours"));
  EXPECT_THAT(error(run_of({1}), {.providers = {"k"}}), HasSubstr("ours"));
  EXPECT_THAT(error(run_of({1}), {.relative_to_vendor = true}), HasSubstr("has none"));
}

TEST(Comparing, GatesOnAProviderOrOnTheRatioToTheVendor) {
  const auto beside_vendor = [](double ours, double vendor) {
    Measured run = run_of({ours});
    add_rounds(run, "p", {vendor}, "library");
    return run;
  };
  const auto failures = [&](double ours, double vendor, const CompareSettings& settings) {
    return compare_runs(beside_vendor(10, 8), beside_vendor(ours, vendor), settings).failures().size();
  };
  EXPECT_EQ(failures(20, 16, {}), 2);
  EXPECT_EQ(failures(20, 16, {.relative_to_vendor = true}), 0);
  EXPECT_EQ(failures(10, 4, {.relative_to_vendor = true}), 1);
  EXPECT_EQ(failures(10, 16, {.providers = {"ours"}}), 0);
  EXPECT_EQ(failures(10, 16, {.providers = {"vendor"}}), 1);

  const Comparison comparison = compare_runs(beside_vendor(10, 8), beside_vendor(5, 16), {});
  EXPECT_DOUBLE_EQ(comparison.spread->geometric_mean, 100);
  EXPECT_DOUBLE_EQ(comparison.spread->mean, 125);
  EXPECT_DOUBLE_EQ(comparison.geomean_by_provider.at("ours"), 2);
  EXPECT_EQ(comparison.best_instances.at(0).candidate_instance, "ours");
  EXPECT_DOUBLE_EQ(comparison.best_instances[0].speedup, 1.6);
}

TEST(Gate, AProviderThatWasNeverTimedDoesNotPass) {
  test::Measured run;
  test::add_rounds(run, "p", {100}, "library");
  run.records.push_back({.problem = "p", .instance = "ours", .round = 1, .status = Status::wrong});
  EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { compare_runs(run, run, {.providers = {"ours"}}); }),
              testing::HasSubstr("no case of ours"));
  EXPECT_THAT(compare_runs(run, run, {}).notes, testing::Contains(testing::HasSubstr("(wrong)")));
}

}  // namespace
}  // namespace warpsmith
