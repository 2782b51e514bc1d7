#include <csignal>
#include <nlohmann/json.hpp>

#include "base/files/sqlite.hpp"
#include "results/read.hpp"
#include "results/store.hpp"
#include "results/summary.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Result ours(const std::string& problem, double time_ns, Status status = Status::ok, int round = 1) {
  return {.problem = problem,
          .family = "f",
          .flops = 1000,
          .round = round,
          .provider = "ours",
          .status = status,
          .samples_ns = std::vector<double>(min_interval_samples, time_ns)};
}

Result vendor(const std::string& problem, double time_ns, Status status = Status::ok, int round = 1) {
  Result result = ours(problem, time_ns, status, round);
  result.provider = "vendor";
  result.is_baseline = true;
  return result;
}

TEST(Summary, CountsFailuresApartFromTheMeans) {
  const Summary summary = summarise(
      {ours("win", 1), vendor("win", 16), ours("tie", 5), vendor("tie", 5), ours("loss", 2),
       vendor("loss", 1), ours("wrong", 1, Status::wrong), vendor("wrong", 99), ours("alone", 1),
       vendor("alone", 9, Status::unsupported), ours("noisy", 1, Status::disturbed), vendor("noisy", 99)});
  const ProviderSummary& provider = summary.providers.at(0);
  EXPECT_THAT(provider.overall, testing::FieldsAre("all", 4, testing::_, 3,
                                                   testing::Optional(testing::DoubleEq(2)), 1, 1, 1, 4U));
  EXPECT_EQ(provider.statuses,
            (std::map<Status, int>{{Status::ok, 4}, {Status::wrong, 1}, {Status::disturbed, 1}}));
  EXPECT_THAT(provider.baseline_unsupported, ElementsAre(8));
  EXPECT_FALSE(summary.cases.at(6).median_ns);
}

TEST(Summary, PairsWithinARoundAndCountsACaseOnce) {
  const Summary summary = summarise(
      {ours("a", 10), vendor("a", 20), ours("a", 100, Status::ok, 2), vendor("a", 100, Status::ok, 2)});
  EXPECT_THAT(summary.cases.at(0).speedup.value(), testing::FieldsAre(1.5, 1, 2));
  EXPECT_EQ(summary.providers.at(0).overall.ties, 1);
  EXPECT_EQ(summary.providers.at(0).overall.compared, 1);
}

TEST(Summary, AFailureInAnyRoundVoidsTheComparison) {
  for (const Result& failure : {ours("a", 1, Status::timeout, 2), vendor("a", 1, Status::wrong, 2)}) {
    EXPECT_EQ(summarise({ours("a", 10), vendor("a", 20), failure}).providers.at(0).overall.compared, 0);
  }
}

TEST(Summary, TooFewSamplesAreNoWin) {
  std::vector<Result> results{ours("a", 1), vendor("a", 2)};
  for (Result& result : results) result.samples_ns.resize(2);
  EXPECT_EQ(summarise(results).providers.at(0).overall.wins, 0);
}

TEST(ResultStore, KeepsWhatWasAppendedWhenKilledInATransaction) {
  const Path path = test::scratch_folder() / "run.db";
  const auto write_and_die = [&] {
    ResultStore store(path, {.build = "1.2", .device = {.name = "Card", .compute_units = 132}});
    store.append({case_record(ours("it's", 1.25)), case_record(vendor("it's", 2))});
    Database database = Database::open_for_writing(path);
    // The small cache makes the unfinished change reach the file.
    database.execute("PRAGMA cache_size = 1; BEGIN; UPDATE results SET json = zeroblob(1000000)");
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(write_and_die(), testing::KilledBySignal(SIGKILL), "");
  const Results read = read_results(path);
  EXPECT_EQ(read.run.device.compute_units, 132);
  ASSERT_EQ(read.results.size(), 2U);
  EXPECT_EQ(read.results[0].samples_ns, ours("", 1.25).samples_ns);
  EXPECT_TRUE(read.results[1].is_baseline);

  const Path packed = test::scratch_file("run.gz", test::gzipped(read_file(path)));
  EXPECT_EQ(read_results(packed).results.at(0).problem, "it's");
  EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { ResultStore(path, {}); }), HasSubstr("exists"));
}

TEST(ReadResults, NamesWhatIsWrong) {
  const std::string head = R"({"schema_version": 1, "results": [{"problem": "p", "provider": "q", )";
  const std::pair<std::string, std::string> cases[] = {
      {R"({"schema_version": 2})", "schema_version 2"},
      {"[]", "not the JSON"},
      {head, "line 1"},
      {std::string(100000, '['), "too deeply"},
      {head + R"("status": "fine"}]})", "result 1: 'fine' is not a status"},
      {head + R"("status": "ok"}]})", "needs samples_ns"},
      {head + R"("status": "ok", "samples_ns": [0]}]})", "above zero"},
      {head + R"("status": "ok", "samples_ns": "x"}]})", "'samples_ns' cannot be"},
      {"SQLite format 3, cut", "cannot use the database"}};
  for (const auto& [text, cause] : cases) {
    const Path path = test::scratch_file("r.json", text);
    EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { read_results(path); }), HasSubstr(cause));
  }
}

}  // namespace
}  // namespace warpsmith
