#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "support/busy_machine.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using test::run_warpsmith;
using test::scratch_file;
using testing::HasSubstr;
using testing::Not;

std::string perf_line(double tflops, const std::string& instance) {
  return fmt::format("Perf: 1 ms, {} TFlops, 3 GB/s, {}, SplitK 1\n", tflops, instance);
}

/// Twenty steps of two kernels, with `pause_us` of idling after each.
std::string timed_trace_file(const std::string& second_kernel, int second_us, int pause_us) {
  Json events = Json::array();
  for (int i = 0; i < 20; ++i) {
    const int start = i * (100 + second_us + pause_us);
    events.push_back({{"ph", "X"}, {"cat", "kernel"}, {"name", "first"}, {"ts", start}, {"dur", 100}});
    events.push_back(
        {{"ph", "X"}, {"cat", "kernel"}, {"name", second_kernel}, {"ts", start + 100}, {"dur", second_us}});
  }
  return scratch_file("run.json", to_text({{"traceEvents", events}}));
}

Json compared(const std::string& baseline, const std::string& candidate, int exit_code) {
  const test::Output run = run_warpsmith({"compare", baseline, candidate, "--format", "json"});
  EXPECT_EQ(run.exit_code, exit_code) << run.err;
  return Json::parse(run.out);
}

TEST(Compare, TakesPerfAnalysisCommandLine) {
  const std::string baseline = scratch_file("old", perf_line(10, "Conv<1>") + perf_line(10, "ConvV3<1>"));
  const std::string candidate = scratch_file("new", perf_line(5, "ConvV3<1>") + perf_line(12, "Conv<1>"));
  const Path folder = test::scratch_folder() / "plots";
  const auto run = [&](const std::string& kernel) {
    return run_warpsmith({"compare", "--perf-file", candidate, "--baseline-perf-file", baseline,
                          "--output-dir", folder, "--kernel", kernel});
  };
  EXPECT_EQ(run("Conv").exit_code, 0);
  EXPECT_THAT(read_file(folder / "performance_Conv.png"), testing::StartsWith("\x89PNG"));
  EXPECT_THAT(read_file(folder / "performance_Conv.svg"), HasSubstr("Conv runs at 120.0%"));
  EXPECT_EQ(run("all").exit_code, 1);
  EXPECT_TRUE(exists(folder / "performance_all.png"));
  const test::Output misspelt = run("Con");
  EXPECT_EQ(misspelt.exit_code, 2);
  EXPECT_THAT(misspelt.err, HasSubstr("ConvV3"));
}

TEST(Compare, KeepsAHostileNameAsText) {
  const std::string name = "=../../a|b`\x07&";
  const std::string log = scratch_file("log", perf_line(1, name + "<script>"));
  const Path folder = test::scratch_folder();
  const auto shown = [&](const char* format) {
    return run_warpsmith({"compare", log, log, "--kernel", name, "--output-dir", folder, "--format", format})
        .out;
  };
  EXPECT_THAT(shown("text"), HasSubstr("\\x07"));
  EXPECT_THAT(shown("markdown"), HasSubstr(R"(a\|b\`\\x07&amp;&lt;script\>)"));
  EXPECT_THAT(shown("csv"), HasSubstr("\n'=../"));
  EXPECT_THAT(shown("html"), HasSubstr("&amp;&lt;script&gt;"));
  EXPECT_THAT(read_file(folder / "performance__.._.._a_b___.svg"), HasSubstr("\\x07&amp; runs"));
}

TEST(Compare, FitsMarkdownInAComment) {
  std::string baseline;
  std::string candidate;
  for (int i = 0; i < 2000; ++i) {
    const std::string tensor = fmt::format("a: dim 1, lengths {{{}{}}}\n", std::string(200, '&'), i / 2);
    const std::string instance = std::string(200, '&') + std::to_string(i);
    baseline += tensor + perf_line(2, instance);
    candidate += tensor + perf_line(1, instance);
  }
  const test::Output run =
      run_warpsmith({"compare", "-", scratch_file("new", candidate), "--format", "markdown"}, baseline);
  EXPECT_THAT(run.out, testing::StartsWith("### FAIL: 2000 regressions"));
  EXPECT_LT(run.out.size(), 65'536);
}

TEST(Compare, SeesIdleTimeInTracesAndForgivesARenamedKernel) {
  const std::string baseline = timed_trace_file("second", 100, 10);
  const Json idle = compared(baseline, timed_trace_file("second", 100, 100), 1);
  EXPECT_EQ(idle["failures"], Json::array({"wall time"}));
  EXPECT_NEAR(idle["pairs"][0]["speedup"].get<double>(), 0.7, 0.01);
  const std::string slower = timed_trace_file("second", 108, 2);
  EXPECT_EQ(compared(baseline, slower, 0)["summary"]["slower"], 1)
      << "the step decides, and the kernel is listed";
  EXPECT_EQ(run_warpsmith({"compare", baseline, slower, "--kernel", "second"}).exit_code, 1);
  EXPECT_EQ(compared(baseline, timed_trace_file("fused", 50, 10), 0)["only_in_baseline"],
            Json::array({"second"}));
}

TEST(Compare, ReadsBenchsJsonAndDatabaseAlike) {
  const Path folder = test::scratch_folder();
  ASSERT_EQ(run_warpsmith({"bench", "--size", "32", "--provider", "warpsmith", "--iterations", "6", "--store",
                           folder / "run.sqlite", "-o", folder / "run.json"})
                .exit_code,
            0);
  if (Json::parse(read_file(folder / "run.json"))["results"][0]["status"] == "disturbed")
    return test::skip_only_if_busy("every attempt at the timing was disturbed");
  const Json same = compared(folder / "run.sqlite", folder / "run.json", 0);
  EXPECT_EQ(same["pairs"].at(0)["baseline_ns"], same["pairs"][0]["candidate_ns"]);
  EXPECT_EQ(same["differences"], Json::array());
  EXPECT_EQ(run_warpsmith({"compare", "-", folder / "run.json"}, read_file(folder / "run.sqlite")).exit_code,
            0);
}

TEST(Compare, RefusesWhatItCannotJudgeAndKeepsItsInputs) {
  const std::string log = scratch_file("log", perf_line(1, "A"));
  const auto error = [](const std::vector<std::string>& arguments) {
    const test::Output run = run_warpsmith(arguments);
    EXPECT_EQ(run.exit_code, 2);
    EXPECT_THAT(run.out, Not(HasSubstr("PASS")));
    return run.err;
  };
  EXPECT_THAT(error({"compare", log, scratch_file("notes", "hello\n")}),
              HasSubstr("notes is neither a trace nor results"));
  EXPECT_THAT(error({"compare", log, scratch_file("empty", "")}),
              HasSubstr("empty is neither a trace nor results"));
  EXPECT_THAT(error({"compare", log, timed_trace_file("k", 1, 1)}), HasSubstr("two of a kind"));
  EXPECT_THAT(error({"compare", log, log, "-o", log}), HasSubstr("would replace"));
  EXPECT_THAT(error({"compare", log, log, "--fail-on", "same"}), HasSubstr("--fail-on takes"));
}

TEST(Compare, ReadsRocprofsTotals) {
  if (test::corpus_folder().empty()) GTEST_SKIP() << "WARPSMITH_CORPUS is not set";
  const Path totals = test::corpus_folder() / "results/rocprof-results.stats.csv";
  const Json pair = compared(totals, totals, 0)["pairs"].at(0);
  EXPECT_NEAR(pair["baseline_ns"].get<double>(), 7586, 1);
  EXPECT_EQ(pair["baseline_config"], "12 calls");
}

/// Three large launches at the start, then `steps` small ones of `step_us`.
std::string trace_with_start_up(int steps, int step_us) {
  Json events = Json::array();
  for (int i = 0; i < 3 + steps; ++i) {
    const Json geometry{{"grid", {i < 3 ? 1000 : 10, 1, 1}}, {"block", {32, 1, 1}}};
    events.push_back({{"ph", "X"},
                      {"cat", "kernel"},
                      {"name", "fill"},
                      {"ts", 1000 * i},
                      {"dur", i < 3 ? 100 : step_us},
                      {"args", geometry}});
  }
  return scratch_file("run.json", to_text({{"traceEvents", events}}));
}

TEST(Compare, TheNumberOfStepsThatWereRecordedChangesNoKernel) {
  const auto speedup = [](const std::string& candidate) {
    const test::Output run =
        run_warpsmith({"compare", trace_with_start_up(50, 10), candidate, "--format", "json"});
    return Json::parse(run.out)["geomean_speedup"].get<double>();
  };
  EXPECT_NEAR(speedup(trace_with_start_up(10, 10)), 1, 1e-9);
  // The first large launch is the warm-up.
  EXPECT_NEAR(speedup(trace_with_start_up(10, 20)), (200.0 + 100) / (200 + 200), 1e-9);
}

/// An autotuner's slow launches of "attention", then `steps` of `kernels`, each of which is a name and a
/// time.
std::string training_trace(int tuning_launches, int steps,
                           const std::vector<std::pair<const char*, int>>& kernels) {
  Json events = Json::array();
  int now_us = 0;
  const auto launch = [&](const char* name, int length_us) {
    events.push_back({{"ph", "X"}, {"cat", "kernel"}, {"name", name}, {"ts", now_us}, {"dur", length_us}});
    now_us += length_us;
  };
  for (int i = 0; i < tuning_launches; ++i, now_us += 1'000'000) launch("attention", 500);
  for (int step = 0; step < steps; ++step) {
    for (const auto& [name, length_us] : kernels) launch(name, length_us);
  }
  return scratch_file("run.json", to_text({{"traceEvents", events}}));
}

TEST(Compare, AFasterStepPassesWithItsSlowerKernelsListed) {
  const std::string eager =
      training_trace(0, 8, {{"attention", 100}, {"add", 200}, {"gelu", 200}, {"scale", 100}});
  const std::string compiled = training_trace(3, 30, {{"attention", 200}, {"fused", 100}});
  const Json report = compared(eager, compiled, 0);
  EXPECT_EQ(report["step_speedup"], 2);
  EXPECT_EQ(report["pairs"].at(1)["key"], "attention");
  EXPECT_EQ(report["pairs"][1]["verdict"], "slower");
  EXPECT_EQ(report["pairs"][1]["speedup"], 0.5) << "the autotuner's launches do not count";
  EXPECT_THAT(run_warpsmith({"compare", eager, compiled}).out,
              testing::StartsWith("PASS: no regression in the step, but 1 kernel"));
  EXPECT_EQ(compared(compiled, eager, 1)["failures"], Json::array({"wall time"}));
}

TEST(Compare, CutsBothTracesToTheWindow) {
  const std::string trace = timed_trace_file("second", 100, 10);
  EXPECT_THAT(run_warpsmith({"compare", trace, trace, "--duration", "0.0021", "--format", "csv"}).out,
              HasSubstr(",9 calls"));
  for (const char* option : {"--delay=9", "--nvtx=absent"})
    EXPECT_EQ(run_warpsmith({"compare", trace, trace, option}).exit_code, 2);
  const std::string log = scratch_file("log", perf_line(1, "A"));
  EXPECT_THAT(run_warpsmith({"compare", log, log, "--delay", "1"}).err, HasSubstr("these are results"));
}

TEST(Compare, ATraceThatIsOnlyTheStartOfTheOtherDoesNotPass) {
  const auto steps = [](int count) { return training_trace(0, count, {{"a", 100}, {"b", 100}}); };
  EXPECT_THAT(compared(steps(20), steps(2), 1)["omissions"].at(0),
              HasSubstr("only 4 of the other trace's 40"));
  EXPECT_EQ(compared(steps(2), steps(20), 1)["passed"], false);
  EXPECT_EQ(compared(steps(20), steps(6), 0)["step_speedup"], 1);
}

TEST(Compare, ATraceThatLostItsWorkIsNoSpeedUp) {
  const std::string whole = timed_trace_file("second", 100, 10);
  const std::string copy = scratch_file(
      "copy.json", R"({"traceEvents":[{"ph":"X","cat":"gpu_memcpy","name":"Memcpy HtoD","ts":0,"dur":5}]})");
  EXPECT_THAT(run_warpsmith({"compare", whole, copy}).err, HasSubstr("the candidate has no kernel launches"));
  const Json cut = compared(whole, scratch_file("cut.json", read_file(whole).substr(0, 150)), 1);
  EXPECT_EQ(cut["pairs"][0]["key"], "wall time");
  EXPECT_EQ(cut["pairs"][0]["verdict"], "unclear");
}

}  // namespace
}  // namespace warpsmith
