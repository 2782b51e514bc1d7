#include <algorithm>
#include <csignal>
#include <nlohmann/json.hpp>
#include <random>

#include "base/files/sqlite.hpp"
#include "results/join.hpp"
#include "results/read.hpp"
#include "results/store.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

CaseRecord record(const std::string& problem, double time_ns = 5) {
  return case_record(
      Result{.problem = problem, .provider = "warpsmith", .status = Status::ok, .samples_ns = {time_ns}});
}

/// Of the cases a to f, which are dealt out in that order.
StoredSweep shard(int index, int count = 3) {
  StoredSweep sweep;
  sweep.run = {.build = "1.2", .device = {.id = "cuda:0", .name = "Card", .uuid = std::to_string(index)}};
  sweep.plan = {.command = "bench", .method = {{"--iterations", "7"}}, .shard = Shard{index, count}};
  for (const char* name : {"a", "b", "c", "d", "e", "f"}) sweep.plan.cases.push_back({name});
  assign_shards(sweep.plan, std::vector<std::int64_t>(6, 1));
  for (const std::size_t place : sweep.plan.own_cases())
    sweep.records.push_back(record(sweep.plan.cases[place].name));
  return sweep;
}

std::string problems_in(const StoredSweep& sweep) {
  std::string names;
  for (const CaseRecord& each : sweep.records) names += each.problem;
  return names;
}

TEST(Shards, AreReadFromOne) {
  EXPECT_EQ(parse_shard("2/3"), (Shard{2, 3}));
  for (const char* text : {"0/3", "4/3", "3", "1/2/3", "a/b", "", "1/0", "-1/2", "1/99999999999"})
    EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { parse_shard(text); }), HasSubstr("I/N"));
}

TEST(Shards, AreBalancedByCostWhateverTheOrderOfTheList) {
  std::vector<std::int64_t> costs(300);
  for (std::int64_t i = 0; i < 300; ++i) costs[i] = i % 5 == 0 ? 1000 + i : i;
  const auto deal = [&costs] {
    SweepPlan plan{.shard = Shard{1, 5}};
    for (const std::int64_t cost : costs) plan.cases.push_back({std::to_string(cost)});
    assign_shards(plan, costs);
    std::map<std::int64_t, int> shards;
    for (std::size_t i = 0; i < costs.size(); ++i) shards[costs[i]] = plan.cases[i].shard;
    return shards;
  };
  const auto shards = deal();
  std::array<std::int64_t, 5> loads{};
  for (const auto& [cost, index] : shards) loads.at(index - 1) += cost;
  EXPECT_LT(std::ranges::max(loads), std::ranges::min(loads) * 1.01);
  std::ranges::shuffle(costs, std::mt19937(1));
  EXPECT_EQ(deal(), shards);
}

TEST(JoinShards, RestoresTheListsOrderAndNamesEveryCard) {
  const JoinedSweep joined =
      join_shards({{"z", shard(3)}, {"x", shard(1)}, {"y", shard(2)}, {"x", shard(1)}});
  EXPECT_THAT(joined.faults, IsEmpty());
  EXPECT_EQ(problems_in(joined.sweep), "abcdef");
  EXPECT_EQ(joined.sweep.run.device.uuid, "3,1,2");
  EXPECT_FALSE(joined.sweep.plan.shard);
}

TEST(JoinShards, RefusesAFileThatRepeatsAResult) {
  StoredSweep repeating = shard(1);
  repeating.records.push_back(repeating.records.front());
  EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { join_shards({{"x", repeating}}); }),
              HasSubstr("a result twice"));
}

TEST(JoinShards, NamesWhatIsMissingUnfinishedOrInConflict) {
  StoredSweep unfinished = shard(3);
  unfinished.records.pop_back();
  StoredSweep again = shard(1);
  again.records[1] = record("d", 6);
  const JoinedSweep joined = join_shards({{"x", shard(1)}, {"z", unfinished}, {"again", again}});
  EXPECT_THAT(joined.faults, ElementsAre(HasSubstr("shard 2/3 is missing, with 2 cases, such as 'b'"),
                                         HasSubstr("shard 3/3 in z is missing 1 case, such as 'f'"),
                                         HasSubstr("x and again conflict on 1 case, such as 'd'")));
  EXPECT_EQ(problems_in(joined.sweep), "acd");
  EXPECT_THAT(results_of(joined.sweep).results.back().samples_ns, ElementsAre(5));
}

TEST(JoinShards, NamesACaseThatLacksAProvider) {
  const auto library = [](const char* problem, const char* provider, Status status = Status::ok) {
    return case_record(
        Result{.problem = problem, .provider = provider, .is_baseline = true, .status = status});
  };
  StoredSweep sweep = shard(1, 1);
  sweep.plan.cases = {{"gemm 1"}, {"gemm 2"}, {"gemm 3"}, {"convfp16 1"}};
  sweep.records = {record("gemm 1"),
                   library("gemm 1", "hipblaslt", Status::unsupported),
                   library("gemm 1", "rocblas"),
                   record("gemm 2"),
                   library("gemm 2", "hipblaslt"),
                   record("gemm 3"),
                   library("convfp16 1", "miopen")};
  EXPECT_THAT(join_shards({{"x", sweep}}).faults,
              ElementsAre(HasSubstr("shard 1/1 in x has no result of hipblaslt for 1 case, such as 'gemm 3'"),
                          HasSubstr("no result of warpsmith for 1 case, such as 'convfp16 1'")));
  sweep.records.insert(sweep.records.end(), {library("gemm 3", "hipblaslt"), record("convfp16 1")});
  EXPECT_THAT(join_shards({{"x", sweep}}).faults, IsEmpty());
}

TEST(Sweeps, OfAnotherDeviceBuildMethodOrListAreNeitherJoinedNorResumed) {
  const std::pair<const char*, void (*)(StoredSweep&)> changes[] = {
      {"device: Card against Other", [](StoredSweep& s) { s.run.device.name = "Other"; }},
      {"driver: none against 9", [](StoredSweep& s) { s.run.device.driver = "9"; }},
      {"build: 1.2 against 1.3", [](StoredSweep& s) { s.run.build = "1.3"; }},
      {"version of cublaslt", [](StoredSweep& s) { s.run.versions["cublaslt"] = "13"; }},
      {"caches", [](StoredSweep& s) { s.run.cache_mode = "warm"; }},
      {"--iterations: 7 against none", [](StoredSweep& s) { s.plan.method.clear(); }},
      {"--rounds: 1 against 2", [](StoredSweep& s) { s.plan.rounds = 2; }},
      {"command: bench against tune", [](StoredSweep& s) { s.plan.command = "tune"; }},
      {"the list: 'f'", [](StoredSweep& s) { s.plan.cases.pop_back(); }},
      {"3 against", [](StoredSweep& s) { s.plan.shard->count = 4; }}};
  const Path path = test::scratch_folder() / "run.sqlite";
  write_store(path, shard(1));
  const std::string bytes = read_file(path);
  for (const auto& [phrase, change] : changes) {
    StoredSweep other = shard(1);
    change(other);
    const auto join = [&other] { join_shards({{"x", shard(2)}, {"y", other}}); };
    EXPECT_THAT(test::error_of(ErrorKind::bad_input, join), AllOf(HasSubstr("x and y"), HasSubstr(phrase)));
    EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { ResultStore::resume(path, other); }),
                HasSubstr(phrase));
  }
  EXPECT_EQ(read_file(path), bytes);
}

TEST(ResumedStore, DropsOnlyTheOpenTransactionAndAdmitsOneWriter) {
  const Path path = test::scratch_folder() / "run.sqlite";
  const auto die_writing = [&](const std::string& sql) {
    Database database = Database::open_for_writing(path);
    database.execute("PRAGMA cache_size = 1; BEGIN; " + sql);
    std::raise(SIGKILL);
  };
  StoredSweep sweep = shard(1);
  sweep.records.clear();
  EXPECT_EXIT(die_writing("CREATE TABLE t AS SELECT zeroblob(1000000)"), testing::KilledBySignal(SIGKILL),
              "");
  ResultStore::resume(path, sweep).append({record("a")});
  EXPECT_EXIT(die_writing("UPDATE results SET json = zeroblob(1000000)"), testing::KilledBySignal(SIGKILL),
              "");
  const ResultStore store = ResultStore::resume(path, sweep);
  EXPECT_THAT(results_of(sweep).results, ElementsAre(testing::Field(&Result::problem, "a")));
  EXPECT_THAT(test::error_of(ErrorKind::missing, [&] { ResultStore::resume(path, sweep); }),
              HasSubstr("another run is writing"));
}

TEST(ResumedStore, LeavesOtherFilesAlone) {
  StoredSweep sweep = shard(1);
  const Path notes = test::scratch_file("notes", "my notes");
  test::error_of(ErrorKind::bad_input, [&] { ResultStore::resume(notes, sweep); });
  EXPECT_EQ(read_file(notes), "my notes");

  const Path planless = test::scratch_folder() / "run.sqlite";
  write_store(planless, sweep);
  Database::open_for_writing(planless).execute("DROP TABLE sweep");
  EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { ResultStore::resume(planless, sweep); }),
              HasSubstr("does not say what it was to run"));
  EXPECT_EQ(read_results(planless).results.size(), 2);
}

TEST(ReadSweep, RefusesADamagedPlan) {
  const Json sound = Json::parse(as_shard_json(R"({"schema_version": 1, "results": [{}, {}]})", shard(1)));
  EXPECT_EQ(problems_in(read_sweep(test::scratch_file("s.json", sound.dump()))), "ad");
  const std::pair<const char*, Json> damages[] = {
      {"/sweep/rounds", 0}, {"/sweep/shard", "9/3"},         {"/sweep/cases/0/shard", 4},
      {"/sweep/method", 3}, {"/sweep/cases/1/problem", "a"}, {"/results/0/problem", 1}};
  for (const auto& [place, value] : damages) {
    Json damaged = sound;
    damaged[Json::json_pointer(place)] = value;
    const Path file = test::scratch_file("s.json", damaged.dump());
    EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { read_sweep(file); }), HasSubstr("s.json"))
        << place;
  }
}

}  // namespace
}  // namespace warpsmith
