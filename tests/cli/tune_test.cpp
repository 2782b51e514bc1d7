#include <nlohmann/json.hpp>

#include "base/files/sqlite.hpp"
#include "base/text/strings.hpp"
#include "support/busy_machine.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using nlohmann::json;
using test::run_warpsmith;
using testing::HasSubstr;

test::Output run_on_gemm(std::vector<std::string> words) {
  words.insert(words.end(), {"--device", "opencl", "--size", "48x300x200", "--dtype", "f32", "--warm",
                             "--iterations", "3", "--retries", "0", "--format", "json"});
  return run_warpsmith(words);
}

TEST(TuneCommand, BenchUsesTheWinnerUntilItIsStale) {
  const Path database = test::scratch_folder() / "tuning.sqlite";
  test::Output tuned;
  json winner{{"status", "disturbed"}};
  for (int attempt = 0; winner["status"] == "disturbed"; ++attempt) {
    if (attempt == test::timing_attempts) return test::skip_only_if_busy("every search was disturbed");
    tuned = run_on_gemm({"tune", "--top", "2", "--tuning-db", database});
    ASSERT_EQ(tuned.exit_code, 0) << tuned.err;
    winner = json::parse(tuned.out)["results"].at(0);
  }
  EXPECT_EQ(winner["stored"], true);
  EXPECT_EQ(winner["candidates"].size(), 2);
  if (!contains(tuned.err, "disturbed")) {
    EXPECT_EQ(winner["vendor"], "onednn");
    EXPECT_GT(winner["vendor_ns"], 0);
    EXPECT_TRUE(winner["beats_vendor"] == false || winner["speedup_over_vendor"] > 1.01);
    Database stored = Database::open_untrusted(database);
    Statement row = stored.prepare("SELECT vendor_ns FROM winners");
    ASSERT_TRUE(row.step());
    EXPECT_EQ(row.real(0), winner["vendor_ns"]);
  }

  const std::vector<std::string> bench{"bench", "--provider", "warpsmith,untuned", "--tuning-db", database};
  const json results = json::parse(run_on_gemm(bench).out)["results"];
  EXPECT_EQ(results[0]["config"], winner["config"]);
  EXPECT_EQ(results[0]["tuning"], "tuned");
  EXPECT_EQ(results[1]["config"], winner["untuned_config"]);
  EXPECT_EQ(results[1]["tuning"], "untuned");

  std::vector<std::string> chain = bench;
  chain.emplace_back("--back-to-back");
  EXPECT_THAT(run_on_gemm(chain).err, HasSubstr("it won by in-program times"));

  Database::open_for_writing(database).execute("UPDATE winners SET compiler = 'another'");
  EXPECT_THAT(run_on_gemm(bench).err, HasSubstr("it won when built by another"));

  Database::open_for_writing(database).execute("UPDATE winners SET compiler = '', kernel_version = 'older'");
  const test::Output stale = run_on_gemm(bench);
  EXPECT_EQ(json::parse(stale.out)["results"][0]["tuning"], "stale");
  EXPECT_THAT(stale.err, HasSubstr("run 'warpsmith tune' again"));
}

TEST(TuneCommand, TheVendorCanBeLeftOut) {
  const test::Output tuned = run_on_gemm(
      {"tune", "--top", "1", "--no-vendor", "--tuning-db", test::scratch_folder() / "tuning.sqlite"});
  ASSERT_EQ(tuned.exit_code, 0) << tuned.err;
  const json winner = json::parse(tuned.out)["results"].at(0);
  EXPECT_EQ(winner["vendor_ns"], nullptr);
  EXPECT_EQ(winner["beats_vendor"], false);
}

TEST(TuneCommand, ASurveyLogsEachProblemAndReportsRefusals) {
  const Path log = test::scratch_file("survey.jsonl", "kept\n");
  const test::Output output =
      run_on_gemm({"tune", "--survey", "--config", "tiled_96x96x8", "--size", "8", "--log", log});
  ASSERT_EQ(output.exit_code, 0) << output.err;
  const std::string text = read_file(log);
  const auto lines = split(trim(text), '\n');
  ASSERT_THAT(lines, testing::ElementsAre("kept", HasSubstr("-m 8"), HasSubstr("-m 48")));
  const json candidates = json::parse(lines[2])["candidates"];
  EXPECT_EQ(candidates, json::parse(output.out)["results"][1]["candidates"]);
  EXPECT_EQ(candidates[0]["samples_ns"].size(), 3);
  EXPECT_EQ(candidates[1]["status"], "unsupported");
  EXPECT_THAT(output.err, HasSubstr("a tile's side is 64 or 128"));
}

TEST(TuneCommand, BadUsageChangesNoFile) {
  const Path notes = test::scratch_file("notes.json", "These are a user's notes, and must be kept.\n");
  const std::string before = read_file(notes);
  const Path absent = test::scratch_folder() / "absent";
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{{"tune", "--budget", "-1"},
                                             {"tune", "--tuning-db", notes},
                                             {"tune", "--tuning-db", absent, "-o", absent},
                                             {"tune", "--log", notes, "-o", notes},
                                             {"tune", "--survey", "--tuning-db", absent},
                                             {"tune", "--config", "fastest", "--tuning-db", absent},
                                             {"bench", "--config", "tiled_64"},
                                             {"bench", "--config", ""},
                                             {"bench", "--provider", "warpsmith:fastest"},
                                             {"bench", "--tuning-db", notes},
                                             {"bench", "--tuning-db", absent},
                                             {"bench", "--tuning-db", notes, "--no-tuning"}}) {
    EXPECT_EQ(run_on_gemm(words).exit_code, 2) << join(words, " ");
  }
  EXPECT_EQ(read_file(notes), before);
  EXPECT_FALSE(exists(absent));
}

TEST(CompileCommand, BuildsWhatTuningWouldTry) {
  const test::Output output =
      run_warpsmith({"compile", "--arch", "sm_90", "--size", "1024", "--top", "2", "--format", "json"});
  if (output.exit_code == 3) return test::skip_unless_required("WARPSMITH_REQUIRE_NVRTC", output.err);
  const json kernels = json::parse(output.out)["kernels"];
  ASSERT_EQ(kernels.size(), 2);
  EXPECT_NE(kernels[0]["config"], kernels[1]["config"]);
}

}  // namespace
}  // namespace warpsmith
