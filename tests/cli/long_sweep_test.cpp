#include <csignal>
#include <random>
#include <set>

#include "base/process/subprocess.hpp"
#include "base/text/strings.hpp"
#include "cli/loop.hpp"

namespace warpsmith {
namespace {

using test::Ends;
using testing::HasSubstr;
using testing::Not;

class LongSweeps : public test::Loop {
 protected:
  LongSweeps() { folder = test::scratch_folder(); }

  /// `command` on `count` tiny problems, which share their kernels.
  Words sweep(const char* command, int count, const Words& more = {}) const {
    std::string list;
    for (int i = 0; i < count; ++i)
      list +=
          fmt::format("gemm -t f32 -transA false -transB true -m {} -n 16 -k {}\n", 8 + i % 40, 8 + i / 40);
    write_file_atomically(folder / "list.txt", list);
    Words words{command, "-c", folder / "list.txt", "--device", "opencl", "--warm", "--retries", "0"};
    const Words own = words[0] == "bench"
                          ? Words{"--provider", "warpsmith", "--warmup", "0", "--iterations", "1"}
                          : Words{"--top", "1", "--no-vendor", "--iterations", "1"};
    for (const Words& part : {own, more}) words.insert(words.end(), part.begin(), part.end());
    return words;
  }

  /// Each result's problem, provider and round, in order.
  static Words cases_in(const std::string& report) {
    Words cases;
    const Json document = Json::parse(report);
    for (const Json& result : document.at("results"))
      cases.push_back(Json::array({result["problem"], result["provider"], result["round"]}).dump());
    return cases;
  }

  /// A problem that notes each of its runs in `runs.txt`.
  void add_problem(const std::string& name, const std::string& script = "") const {
    const Path problem = folder / "level1" / name;
    create_directories(problem);
    write_file_atomically(problem / "run.sh",
                          fmt::format("printf {} >>../../runs.txt\n{}\necho median_ns: 5", name, script));
    write_file_atomically(problem / "rocprof.db", "Name,Calls,TotalDurationNs\nk,2,100\n");
  }
};

TEST_F(LongSweeps, ASuiteTakesEveryGpuOfOneModel) {
  // Stands in for a Python with three GPUs. No problem ends until two devices have begun one.
  const Path python = test::scratch_file("python", R"sh(#!/bin/sh
shift 2
export "$@"
if [ "$step" = probe ]; then
  printf '{"device": "%s", "device_name": "A", "gpu_names": ["A", "B", "A"], "torch_version": "2"}' "${device:-cuda:0}" >"$answer"
  exit
fi
echo >>"../$device"
until [ -e ../cuda:0 ] && [ -e ../cuda:2 ]; do sleep 0.05; done
echo '{"samples_ns": [5]}' >"$answer"
printf 'Name,Calls,TotalDurationNs\nk,2,100\n' >"$trace"
)sh");
  permissions(python, std::filesystem::perms::owner_all);
  create_directories(folder / "level1");
  for (const char* name : {"1_A.py", "2_B.py", "3_C.py"}) write_file_atomically(folder / "level1" / name, "");
  const Words suite{"suite", "--suite-root", folder, "--python", python, "--timeout", "60"};
  EXPECT_THAT(run(suite, {"--device", "all"}), Ends(0, "cuda:1 is left out"));
  EXPECT_EQ(read_file(folder / "cuda:0") + read_file(folder / "cuda:2"), "\n\n\n");
  EXPECT_EQ(Json::parse(read_file(folder / "analysis_summary.json"))["complete"], true);

  add_problem("script");
  EXPECT_THAT(run(suite, {"--device", "all"}), Ends(2, "--shard"));
}

int number_from(const char* variable, int usual) {
  return static_cast<int>(parse_integer(environment(variable)).value_or(usual));
}

TEST_F(LongSweeps, KilledAtRandomMomentsEndsWithTheCasesOfAnUninterruptedRun) {
  const int count = number_from("WARPSMITH_SWEEP_CASES", 40);
  const int kills = number_from("WARPSMITH_SWEEP_KILLS", 4);
  const Path store = folder / "run.sqlite";
  const Words bench = sweep("bench", count, {"--format", "json"});
  const test::Output whole = run(bench, {});
  ASSERT_EQ(whole.exit_code, 0) << whole.err;

  Words command = bench;
  command.insert(command.begin(), built("warpsmith"));
  command.insert(command.end(), {"--store", store, "--resume"});
  std::mt19937 random(1);
  Json kept = Json::array();
  for (int kill = 0; kill < kills; ++kill) {
    const Descriptor log = memory_file();
    Process process({.command = command, .descriptors = {{1, log.get()}, {2, log.get()}}});
    // The moment is counted in cases, so that the machine's speed does not decide whether it comes.
    const std::string mark = fmt::format("[{}/", 1 + random() % (count / kills));
    while (!contains(read_memory_file(log), mark) && !process.wait_for(0.002)) {
    }
    process.wait_for(1e-6 * static_cast<double>(random() % 20'000));
    process.signal(SIGKILL);
    EXPECT_THAT(process.wait().shell_code(), testing::AnyOf(0, 128 + SIGKILL)) << read_memory_file(log);
    // From a copy, so that the next run meets the journal as the kill left it.
    const Path copy = test::scratch_folder() / "copy";
    copy_file(store, copy);
    std::error_code no_journal;
    copy_file(Path(store) += "-journal", Path(copy) += "-journal", no_journal);
    const Json now = Json::parse(run({"report", copy, "--format", "json"}, {}).out)["results"];
    ASSERT_GE(now.size(), kept.size());
    EXPECT_TRUE(std::equal(kept.begin(), kept.end(), now.begin())) << "a stored case changed";
    kept = now;
  }
  const test::Output resumed = run(bench, {"--store", store, "--resume"});
  ASSERT_EQ(resumed.exit_code, 0) << resumed.err;
  EXPECT_EQ(cases_in(resumed.out), cases_in(whole.out));
  EXPECT_EQ(cases_in(resumed.out).size(), count);
  const Json last = Json::parse(resumed.out)["results"];
  EXPECT_GT(kept.size(), 0);
  EXPECT_TRUE(std::equal(kept.begin(), kept.end(), last.begin())) << "a stored case ran again";
}

TEST_F(LongSweeps, ResumeFindsTheListsLastRunAndRefusesAnotherMethod) {
  const Words bench = sweep("bench", 2, {"--resume", "--format", "json"});
  const test::Output first = run(bench, {});
  ASSERT_THAT(first, Ends(0, "no earlier run"));
  const test::Output second = run(bench, {});
  EXPECT_THAT(second, Ends(0, "has 2 of 2 cases"));
  EXPECT_EQ(second.out, first.out);
  EXPECT_THAT(run(bench, {"--sample-time", "9"}), Ends(2, "--sample-time: 1 against 9"));
}

TEST_F(LongSweeps, ShardsMergeFromJsonAndStoresAlike) {
  const Path one = folder / "1.json";
  const Path two = folder / "2.sqlite";
  const Path all = folder / "all.json";
  const Words bench = sweep("bench", 5, {"--rounds", "2"});
  ASSERT_EQ(run(bench, {"--shard", "1/2", "-o", one, "--store", folder / "1.sqlite"}).exit_code, 0);
  ASSERT_EQ(run(bench, {"--shard", "2/2", "--store", two}).exit_code, 0);
  ASSERT_THAT(run({"merge", two, one, folder / "1.sqlite", "-o", all}, {}), Ends(0, ""));
  const std::string merged = read_file(all);
  const Words cases = cases_in(merged);
  EXPECT_EQ(std::set(cases.begin(), cases.end()).size(), 10);
  EXPECT_EQ(cases.size(), 10);

  EXPECT_THAT(run({"merge", one, "-o", all}, {}), Ends(1, "shard 2/2 is missing"));
  EXPECT_EQ(read_file(all), merged);
  EXPECT_THAT(run({"merge", one, all}, {}), Ends(2, "does not say which sweep"));
  EXPECT_THAT(run({"merge", one, two, "-o", one}, {}), Ends(2, "would replace the input"));

  const Path part = folder / "part.sqlite";
  EXPECT_EQ(run({"merge", one, "-o", part}, {}).exit_code, 1);
  EXPECT_THAT(run({"report", part}, {}), Ends(1, "has only 6 of 10 cases"));
  EXPECT_THAT(run({"merge", part, two}, {}), Ends(2, "no earlier merge"));
  EXPECT_EQ(cases_in(run(bench, {"--store", part, "--resume", "--format", "json"}).out), cases);
}

TEST_F(LongSweeps, TuningResumesAndItsShardsMerge) {
  const Words tune = sweep("tune", 1, {"--format", "json", "--resume", "--store"});
  const test::Output first =
      run(tune, {folder / "1.sqlite", "--shard", "1/2", "--tuning-db", folder / "a.db"});
  ASSERT_EQ(first.exit_code, 0) << first.err;
  EXPECT_EQ(run(tune, {folder / "1.sqlite", "--shard", "1/2", "--tuning-db", folder / "b.db"}).out,
            first.out);
  ASSERT_EQ(run(tune, {folder / "2.sqlite", "--shard", "2/2", "--tuning-db", folder / "c.db"}).exit_code, 0);

  const Json search = Json::parse(first.out)["results"][0];
  const char* winners = search["stored"] == true ? "1 winner stored" : "0 winners stored";  // If disturbed.
  const test::Output merged = run({"merge", test::scratch_file("1.json", first.out), folder / "2.sqlite"},
                                  {"--tuning-db", folder / "d.db", "--format", "json"});
  ASSERT_THAT(merged, Ends(0, winners));
  EXPECT_EQ(Json::parse(merged.out)["results"][0]["candidates"], search["candidates"]);
  for (const char* database : {"a.db", "b.db", "d.db"})
    EXPECT_THAT(run({"merge", folder / database, folder / "c.db", "-o", folder / "e.db"}, {}),
                Ends(0, winners));
  EXPECT_THAT(run({"merge", folder / "1.sqlite", "-o", folder / "e.db"}, {}), Ends(2, "a tuning database"));
}

TEST_F(LongSweeps, ASuiteThatWasKilledRunsOnlyTheRest) {
  add_problem("a");
  add_problem("b", "test -e once || { touch once; kill -9 $PPID; }");
  add_problem("c");
  const Words suite{"suite", "--suite-root", folder, "--resume"};
  EXPECT_EQ(run(suite, {}).exit_code, 128 + SIGKILL);
  EXPECT_THAT(run(suite, {}), Ends(0, "has 1 of 3 cases"));
  EXPECT_EQ(read_file(folder / "runs.txt"), "abbc");
  const std::string summary = read_file(folder / "analysis_summary.json");
  EXPECT_EQ(Json::parse(summary)["complete"], true);

  for (const char* shard : {"1/2", "2/2"}) EXPECT_EQ(run(suite, {"--shard", shard}).exit_code, 0);
  EXPECT_EQ(read_file(folder / "runs.txt"), "abbcacb");
  const Words shards{folder / "analysis_summary.1-of-2.json", folder / "analysis_summary.2-of-2.json"};
  EXPECT_EQ(run({"merge", "--format", "json"}, shards).out, summary);
  ASSERT_EQ(run({"merge", "-o", folder / "all.sqlite"}, shards).exit_code, 0);
  EXPECT_THAT(run({"report", folder / "all.sqlite"}, {}), Ends(2, "'warpsmith merge' shows it"));
}

TEST_F(LongSweeps, AllDevicesNeverTimesTwiceOnOnePieceOfHardware) {
  Words command = sweep("bench", 2, {"--format", "json"});
  std::ranges::replace(command, "opencl", "opencl:all");
  command.insert(command.begin(), {"env", "POCL_DEVICES=pthread pthread", built("warpsmith")});
  const test::Output output = test::run_program(command);
  ASSERT_THAT(output, Ends(0, "is left out"));
  EXPECT_THAT(Json::parse(output.out)["run"]["device"]["uuid"].get<std::string>(), Not(HasSubstr(",")));
  EXPECT_EQ(cases_in(output.out).size(), 2);
}

TEST_F(LongSweeps, BadUsageSaysWhatToDoAndLeavesNothing) {
  const Words bench{"bench", "--size", "8", "--store", folder / "run.sqlite"};
  EXPECT_THAT(run(bench, {"--shard", "0/2"}), Ends(2, "write I/N"));
  EXPECT_THAT(run(bench, {"--shard", "1/2", "--slurm", "2"}), Ends(2, "leave out --shard"));
  EXPECT_THAT(run(bench, {"--shard", "1/2", "--batch_both"}), Ends(2, "name the output with -o"));
  EXPECT_THAT(run(bench, {"--sbatch-arg=--gpus=1"}), Ends(2, "needs --slurm"));
  EXPECT_THAT(run(bench, {"--slurm", "2", "--sbatch-arg=job.sh"}), Ends(2, "not an option of sbatch"));
  EXPECT_THAT(run(bench, {"--slurm", "2", "--sbatch-arg=--array=1-9"}), Ends(2, "leave that out"));
  EXPECT_THAT(run({"merge"}, {}), Ends(2, "give the shards"));
  Words without_slurm{"env", "PATH=/nonexistent", built("warpsmith")};
  without_slurm.insert(without_slurm.end(), bench.begin(), bench.end());
  without_slurm.emplace_back("--slurm=2");
  EXPECT_THAT(test::run_program(without_slurm), Ends(3, "or else --shard"));
  EXPECT_TRUE(is_empty(folder));
}

TEST_F(LongSweeps, ResumeFindsAListInAnotherOrder) {
  const Words bench = sweep("bench", 2, {"--resume"});
  ASSERT_EQ(run(bench, {}).exit_code, 0);
  const std::string list = read_file(folder / "list.txt");
  const std::size_t second = list.find('\n') + 1;
  write_file_atomically(folder / "list.txt", list.substr(second) + list.substr(0, second));
  EXPECT_THAT(run(bench, {}), Ends(0, "has 2 of 2 cases"));
}

TEST_F(LongSweeps, OnlyWhatFailedRunsAgainAndOnlyOnRequest) {
  add_problem("a");
  add_problem("b", "test -e ../../mended || exit 1");
  const Words suite{"suite", "--suite-root", folder, "--store", folder / "run.sqlite"};
  EXPECT_EQ(run(suite, {}).exit_code, 1);
  write_file_atomically(folder / "mended", "");
  EXPECT_THAT(run(suite, {"--resume"}), Ends(1, "has 2 of 2 cases"));
  EXPECT_THAT(run(suite, {"--resume", "-o", folder / "a.md"}), Ends(1, "a result is wrong, failed"));
  EXPECT_THAT(run(suite, {"--resume", "-o", folder / "level1/a/run.sh"}), Ends(2, "would replace the input"));
  EXPECT_THAT(run(suite, {"--rerun-failed"}), Ends(0, "has 1 of 2 cases"));
  EXPECT_THAT(run(suite, {"--rerun-failed"}), Ends(0, "has 2 of 2 cases"));
  EXPECT_EQ(read_file(folder / "runs.txt"), "abb");
  EXPECT_EQ(Json::parse(read_file(folder / "analysis_summary.json"))["results"].size(), 2);
}

TEST_F(LongSweeps, ASuiteWhoseProblemsChangedIsAnotherSweep) {
  add_problem("a");
  add_problem("b");
  const Words suite{"suite", "--suite-root", folder, "--resume", "--shard"};
  ASSERT_EQ(run(suite, {"1/2"}).exit_code, 0);
  add_problem("b", "true");
  EXPECT_THAT(run(suite, {"1/2"}), Ends(2, "the problems' files"));
  ASSERT_EQ(run(suite, {"2/2"}).exit_code, 0);
  const Path first = folder / "analysis_summary.1-of-2.json";
  EXPECT_THAT(run({"merge", first, folder / "analysis_summary.2-of-2.json"}, {}),
              Ends(2, "the problems' files"));
  EXPECT_THAT(run({"report", first}, {}), Ends(2, "a suite's summary"));
}

TEST_F(LongSweeps, AKilledSuiteLeavesNoProblemRunning) {
  for (const char* escape : {"setsid", "exec env -i"}) {
    add_problem("a",
                fmt::format("{} flock ../../held sh -c \"sleep 0.2; kill -9 $PPID; sleep 100\"", escape));
    EXPECT_EQ(run({"suite", "--suite-root", folder}, {}).exit_code, 128 + SIGKILL);
    EXPECT_EQ(test::run_program({"flock", "--timeout", "20", folder / "held", "true"}).exit_code, 0)
        << escape;
  }
}

TEST_F(LongSweeps, AStoreThatIsInUseIsNotReplaced) {
  const Path part = folder / "part.json";
  const Path store = folder / "run.sqlite";
  ASSERT_EQ(run(sweep("bench", 1, {"--shard", "1/1", "-o", part}), {}).exit_code, 0);
  add_problem("a", fmt::format("'{}' merge ../../part.json -o ../../run.sqlite 2>../../said",
                               built("warpsmith").string()));
  EXPECT_EQ(run({"suite", "--suite-root", folder, "--store", store}, {}).exit_code, 0);
  EXPECT_THAT(read_file(folder / "said"), HasSubstr("another run is writing"));
  EXPECT_EQ(run({"merge", part, "-o", store}, {}).exit_code, 0);
}

}  // namespace
}  // namespace warpsmith
