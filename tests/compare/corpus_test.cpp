// Real files of other tools, against the values that their manifest gives.
#include <algorithm>
#include <cmath>
#include <random>

#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"
#include "compare/runs.hpp"

namespace warpsmith {
namespace {

using Facts = std::map<std::string, double>;

struct Entry {
  std::string file;
  Facts expected;
  Run run;
};

/// Profilers' files are left to the tests of traces.
std::vector<Entry> read_corpus() {
  const Path folder = test::corpus_folder() / "results";
  const std::string manifest = read_text(folder / "MANIFEST.tsv");
  std::vector<Entry> entries;
  for (const std::string_view line : split(manifest, '\n')) {
    const std::vector<std::string_view> cells = split(line, '\t');
    if (cells.size() < 2 || cells[0] == "file") continue;
    Entry entry{std::string(cells[0])};
    for (const std::string_view fact : split(cells[1], ';')) {
      const std::vector<std::string_view> sides = split(trim(fact), '=');
      if (sides.size() == 2) entry.expected[std::string(sides[0])] = parse_real(sides[1]).value();
    }
    if (entry.expected.contains("AverageNs")) continue;
    entry.run = read_foreign_run(read_text(folder / entry.file), entry.file).value();
    entries.push_back(std::move(entry));
  }
  return entries;
}

Facts facts_of(const Run& run) {
  Facts facts{{"min_cold_gpu_mean_s", HUGE_VAL}};
  for (const Record& record : run.records) {
    facts["rows"] += std::max<double>(record.times_ns.size(), 1);
    ++facts["states"];
    ++facts[record.instance == "best" ? "winners" : "perf_lines"];
    ++facts[record.status == Status::unsupported ? "skipped"
            : record.status == Status::ok        ? "timed"
                                                 : "wrong"];
    facts["best_tflops"] = std::max(facts["best_tflops"], record.tflops.value_or(0));
    for (const double time_ns : record.times_ns)
      facts["min_cold_gpu_mean_s"] = std::min(facts["min_cold_gpu_mean_s"], time_ns / 1e9);
  }
  facts["passed"] = facts["timed"];
  facts["best_tflops_passed"] = facts["best_tflops"];
  facts.try_emplace("perf_lines");
  return facts;
}

TEST(ResultsCorpus, ReadsAsItsManifestSays) {
  if (test::corpus_folder().empty()) GTEST_SKIP() << "WARPSMITH_CORPUS is not set";
  const std::vector<Entry> entries = read_corpus();
  EXPECT_GE(entries.size(), 16);
  for (auto [file, expected, run] : entries) {
    SCOPED_TRACE(file);
    Facts facts = facts_of(run);
    if (facts["timed"] == 0) expected["best_tflops"] = 0;  // A wrong result has no speed.
    if (expected.contains("best_perf_lines"))
      expected["winners"] = expected["best_perf_lines"] + expected["best_config_blocks"];
    // Fits of complexity have a name and a row each, and no time.
    if (expected.contains("distinct_names")) {
      const double untimed = expected["rows"] - facts["rows"];
      EXPECT_THAT(untimed, testing::AnyOf(0, expected["aggregate_rows"]));
      expected = {{"states", expected["distinct_names"] - untimed}};
    }
    int checked = 0;
    for (const auto& [key, value] : expected) {
      if (!facts.contains(key)) continue;
      EXPECT_NEAR(facts[key], value, 1e-5 * value) << key;
      ++checked;
    }
    EXPECT_GT(checked, 0);
  }
}

TEST(ResultsCorpus, ShufflingChangesNoVerdict) {
  if (test::corpus_folder().empty()) GTEST_SKIP() << "WARPSMITH_CORPUS is not set";
  std::mt19937 random(1);
  const auto verdicts = [](const Comparison& comparison) {
    std::map<std::string, std::pair<PairVerdict, std::optional<double>>> by_key;
    for (const Pair& pair : comparison.pairs) {
      if (pair.occurrence == 0) by_key[pair.key] = {pair.verdict, pair.speedup};
    }
    return by_key;
  };
  for (auto [file, expected, baseline] : read_corpus()) {
    if (facts_of(baseline)["timed"] == 0) continue;
    test::Measured candidate = baseline;
    for (Record& record : candidate.records) {
      const double factor = std::uniform_real_distribution(0.8, 1.2)(random);
      for (double& time_ns : record.times_ns) time_ns *= factor;
      if (record.tflops) *record.tflops /= factor;
    }
    const auto in_order = verdicts(compare_runs(baseline, candidate, {}));
    std::ranges::shuffle(baseline.records, random);
    std::ranges::shuffle(candidate.records, random);
    EXPECT_FALSE(in_order.empty()) << file;
    EXPECT_EQ(verdicts(compare_runs(baseline, candidate, {})), in_order) << file;
  }
}

}  // namespace
}  // namespace warpsmith
