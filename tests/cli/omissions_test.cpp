// Exit code 0 means that everything was done, and every format names what was not.
#include <fmt/core.h>

#include "base/files/sqlite.hpp"
#include "cli/loop.hpp"

namespace warpsmith {
namespace {

using test::Ends;
using test::run_warpsmith;
using testing::HasSubstr;
using testing::Not;

std::string gemm_of_size(int m) {
  return fmt::format("gemm -t f32 -transA false -transB false -m {} -n 8 -k 8\n", m);
}

class Incomplete : public test::Loop {
 protected:
  test::Output bench(const std::string& list, const Words& options) const {
    return run({"bench", "-c", test::scratch_file("list.txt", list), "--device", "opencl", "--provider",
                "warpsmith", "--warm", "--iterations", "2", "--retries", "0"},
               options);
  }

  /// Runs `words` in each format, and expects `text` in the report itself.
  static void expect_named(const Words& words, int exit_code, const std::string& text, const Words& formats) {
    for (const std::string& format : formats) {
      const test::Output output = run(words, {"--format", format});
      EXPECT_EQ(output.exit_code, exit_code) << format << ": " << output.err;
      EXPECT_THAT(output.out, HasSubstr(text)) << format;
    }
  }

  /// A run's JSON with steady times, whatever else the machine was doing.
  static Path undisturbed(const std::string& report) {
    Json document = Json::parse(report);
    for (Json& result : document["results"]) result.update({{"status", "ok"}, {"samples_ns", {100, 101}}});
    return test::scratch_file("run.json", to_text(document));
  }

  Path store = test::scratch_folder() / "run.sqlite";
  std::string damaged = gemm_of_size(8) + "gemm -t f32 -m 77x -n 8 -k 8\n";
  Words tables{"text", "json", "csv", "markdown"};
  Words pages{"text", "json", "csv", "markdown", "html"};
};

TEST_F(Incomplete, DamagedLinesStayWithTheResults) {
  const test::Output ran = bench(damaged, {"--store", store, "--format", "json"});
  EXPECT_THAT(ran, Ends(1, "1 damaged line was left out"));
  const Json report = Json::parse(ran.out);
  EXPECT_EQ(report["complete"], false);
  EXPECT_EQ(report["results"].size(), 1);
  EXPECT_EQ(report["damaged_lines"].at(0)["line_number"], 2);
  pages.emplace_back("perfrunner");
  for (const Path& file : {store, test::scratch_file("run.json", ran.out)})
    expect_named({"report", file}, 1, "77x", pages);
  EXPECT_THAT(run_warpsmith({"merge", store}), Ends(1, "77x"));

  const test::Output accepted =
      bench(damaged, {"--store", store, "--resume", "--skip-damaged", "--format", "json"});
  EXPECT_THAT(accepted, Ends(0, "77x"));
  expect_named({"report", store}, 0, "77x", pages);
  EXPECT_THAT(run_warpsmith({"compare", undisturbed(accepted.out), undisturbed(ran.out)}),
              Ends(1, "damaged line"));
  EXPECT_THAT(run_warpsmith({"compare", undisturbed(ran.out), undisturbed(accepted.out)}),
              Ends(0, "damaged line"));
}

TEST_F(Incomplete, EveryCommandThatReadsAListNamesItsDamagedLines) {
  const Path list = test::scratch_file("list.txt", damaged);
  const Words tune{"tune",      "-c", list,          "--device",     "opencl",
                   "--top",     "1",  "--warm",      "--iterations", "1",
                   "--retries", "0",  "--no-vendor", "--tuning-db",  store};
  for (Words words : {Words{"problems", list}, tune}) {
    expect_named(words, 1, "77x", tables);
    words.emplace_back("--skip-damaged");
    expect_named(words, 0, "77x", {"text"});
  }
  EXPECT_EQ(run_warpsmith({"problems", "-"}, run_warpsmith({"problems", list}).out).exit_code, 0)
      << "the text is a sound list";
}

TEST_F(Incomplete, CompileFailsOnDamageAndOnBuildingNothing) {
  const Words words{"compile", "--arch", "sm_90", "-c", test::scratch_file("list.txt", damaged)};
  const test::Output accepted = run(words, {"--skip-damaged"});
  if (accepted.exit_code == 3) return test::skip_unless_required("WARPSMITH_REQUIRE_NVRTC", accepted.err);
  EXPECT_THAT(accepted, Ends(0, "77x"));
  expect_named(words, 1, "77x", tables);
  EXPECT_THAT(run({"compile", "--arch", "sm_90"}, {}, {"-m 8 -n 8 -k 8 -misspelt 1"}),
              Ends(1, "nothing was done"));
}

TEST_F(Incomplete, AListOfWhichNothingRanFails) {
  const std::string misspelt = "gemm -t f32 -transA false -trasB false -m 8 -n 8 -k 8\n";
  EXPECT_THAT(bench(misspelt, {"--store", store, "--skip-damaged"}), Ends(1, "nothing was done"));
  expect_named({"report", store}, 1, "nothing was done", pages);
  EXPECT_EQ(bench(misspelt + gemm_of_size(8), {}).exit_code, 0);
  EXPECT_EQ(bench(misspelt, {"--shard", "1/2"}).exit_code, 0) << "only the merge can tell";
}

TEST_F(Incomplete, ACandidateThatRanNoCaseFails) {
  const Path candidate = Path(WARPSMITH_EXAMPLES) / "candidate/my_gemm.cl";
  EXPECT_THAT(bench("gemm -t f16 -transA false -transB false -m 8 -n 8 -k 8\n", {"--candidate", candidate}),
              Ends(1, "my_gemm.cl supports no case"));
}

TEST_F(Incomplete, AnUnfinishedStoreSaysSoInAllThatIsMadeOfIt) {
  ASSERT_EQ(bench(gemm_of_size(8) + gemm_of_size(9) + gemm_of_size(10), {"--store", store}).exit_code, 0);
  Database::open_for_writing(store).execute("DELETE FROM results WHERE id > 1");
  expect_named({"report", store}, 1, "only 1 of 3 cases", pages);
  const Path part = undisturbed(run_warpsmith({"report", store, "--format", "json"}).out);
  expect_named({"compare", part, part}, 1, "only 1 of 3 cases", pages);
  const Path table =
      test::scratch_file("part.csv", run_warpsmith({"report", part, "--format", "perfrunner"}).out);
  EXPECT_THAT(run_warpsmith({"compare", table, table}), Ends(1, "only 1 of 3 cases"));
}

TEST_F(Incomplete, AComparisonThatJudgedNothingIsNoPass) {
  const auto results = [](const char* status) {
    const Json ours{{"problem", "p"}, {"provider", "ours"}, {"status", status}, {"samples_ns", {5, 6}}};
    const Json theirs{{"problem", "p"}, {"provider", "theirs"}, {"status", "ok"}, {"samples_ns", {5, 6}}};
    return test::scratch_file("run.json", to_text({{"schema_version", 1}, {"results", {ours, theirs}}}));
  };
  const Words words{"compare", results("ok"), results("disturbed"), "--provider", "ours"};
  expect_named(words, 2, "no gated case has a time", pages);
  EXPECT_THAT(run(words, {}).out, Not(HasSubstr("PASS")));
}

TEST_F(Incomplete, ACrashedProgramsTraceFailsWhereverItIsRead) {
  const Path whole = test::scratch_folder() / "whole.wstrace";
  const Path crashed = test::scratch_folder() / "crashed.wstrace";
  const auto profile = [](const Path& trace, const std::string& ending) {
    return run({"profile", "-o", trace}, {},
               {"sh", "-c", "\"$0\" a a a a a a; " + ending, built("traced_opencl")});
  };
  ASSERT_EQ(profile(whole, "true").exit_code, 0);
  EXPECT_EQ(run_warpsmith({"analyze", whole}).exit_code, 0);
  EXPECT_THAT(profile(crashed, "kill -SEGV $$"), Ends(139, "INCOMPLETE"));
  expect_named({"analyze", crashed}, 1, "killed by signal 11", pages);
  expect_named({"export", crashed}, 1, "killed by signal 11", {"json"});
  expect_named({"compare", whole, crashed}, 1, "killed by signal 11", pages);
  expect_named({"compare", crashed, whole}, 1, "killed by signal 11", {"text"});
  expect_named({"analyze", whole, crashed}, 1, "killed by signal 11", {"text"});
  EXPECT_EQ(profile(crashed, "exit 3").exit_code, 3);
  expect_named({"analyze", crashed}, 1, "exited with code 3", {"text"});
}

TEST_F(Incomplete, AChildsStatusSurvivesAnIgnoredSigchld) {
  const test::Output output =
      test::run_program({"env", "--ignore-signal=CHLD", built("warpsmith"), "profile", "-o",
                         test::scratch_folder() / "run.wstrace", "--", "sh", "-c", "exit 7"});
  EXPECT_THAT(output, Ends(7, "exited with code 7"));
}

}  // namespace
}  // namespace warpsmith
