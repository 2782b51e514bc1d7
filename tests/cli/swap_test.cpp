// What a default `swap` checks, replaces and leaves, as a user runs it.
#include <regex>

#include "base/stopwatch.hpp"
#include "base/text/strings.hpp"
#include "cli/loop.hpp"

namespace warpsmith::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class DefaultSwap : public Loop {
 protected:
  void SetUp() override { ASSERT_THAT(extract("update", program("run")), Ends(0, "bit-exact")); }

  static Words program(std::string_view script) {
    Words words{built("stepped_opencl")};
    for (const std::string_view word : split(script, ' ')) words.emplace_back(word);
    return words;
  }

  Path copy() const { return folder / "src/update.cl"; }
  Path with(const char* from, const char* to) const { return scratch_file("v.cl", edited(copy(), from, to)); }

  /// Whatever the variant, the program must print what it prints alone, and the counts must add up.
  Output harmless_swap(const Path& variant, std::string_view script, const Words& options = {}) {
    const Output swapped = swap(variant, program(script), options);
    EXPECT_EQ(swapped.out, run_program(program(script)).out) << swapped.err;
    std::smatch counts;
    const std::regex summary(R"(checked (\d+) .*replaced (\d+) .*left (\d+) \((\d+) in all)");
    if (!std::regex_search(swapped.err, counts, summary))
      throw std::runtime_error("no counts in " + swapped.err);
    checked = std::stoi(counts[1]);
    replaced = std::stoi(counts[2]);
    left = std::stoi(counts[3]);
    EXPECT_EQ(checked + replaced + left, std::stoi(counts[4]));
    int explained = 0;
    const std::regex reason(R"(of those left, (\d+): )");
    for (std::sregex_iterator one(swapped.err.begin(), swapped.err.end(), reason), end; one != end; ++one)
      explained += std::stoi((*one)[1]);
    EXPECT_EQ(explained, left) << swapped.err;
    return swapped;
  }

  /// So that no verdict depends on how busy the machine is.
  const Words ample_time{"--check-time", "500"};
  int checked = 0;
  int replaced = 0;
  int left = 0;
};

TEST_F(DefaultSwap, ChecksANewLaunchAndReplacesItsRepeats) {
  EXPECT_THAT(harmless_swap(copy(), "run run keep=0.25 run keep=0.5 run threads=64 run"),
              Ends(0, "checked 2 launches, replaced 2 launches of update, and left 1 (5 in all)"));
  EXPECT_THAT(harmless_swap(copy(), "run run", {"--check"}), Ends(0, "checked 1 launch, replaced 1 launch "));
  EXPECT_THAT(harmless_swap(copy(), "run run", {"--no-check"}), Ends(0, "checked 0 launches, replaced 2 "));
  for (const Words& option : {Words{"--check"}, Words{"--rtol=1"}, Words{"--check-time=1"}})
    EXPECT_THAT(swap(copy(), program("run"), {"--no-check", option[0]}), Ends(2, "cannot go with"));
}

TEST_F(DefaultSwap, AnotherFloatIsANewLaunch) {
  EXPECT_THAT(harmless_swap(with("keep * out", "0.5f * out"), "run run keep=0.25 run run"),
              AllOf(Ends(1, "MISMATCH on launch 2"), Ends(1, "1: launches after the mismatch")));
}

TEST_F(DefaultSwap, AnotherNegativeIntegerIsANewLaunch) {
  EXPECT_THAT(harmless_swap(with("+ shift", "- 1"), "run shift=-7 run"), Ends(1, "MISMATCH on launch 1"));
}

TEST_F(DefaultSwap, AnotherScalarInAStructIsANewLaunch) {
  EXPECT_THAT(harmless_swap(with("schedule.gain", "0.75f"), "run gain=0.5 run"),
              Ends(1, "MISMATCH on launch 1"));
  EXPECT_THAT(harmless_swap(with("schedule.step % 3", "0"), "count=2"), Ends(1, "MISMATCH on launch 1"));
}

TEST_F(DefaultSwap, OtherAliasingIsANewLaunch) {
  const Path two_writes = with("out[i] = keep * out[i] + ", "out[i] *= keep; out[i] += ");
  EXPECT_THAT(harmless_swap(two_writes, "run run in_place run"), Ends(1, "MISMATCH on launch 2"));
}

TEST_F(DefaultSwap, ASizeThatWasNotCheckedIsNeverReplaced) {
  const Path even_only = with("j < terms", "j < (terms & ~1)");
  std::string script;
  for (int terms = 2; terms <= 80; terms += 2) script += fmt::format("terms={} run ", terms);
  script += "terms=7 run terms=2 run";
  EXPECT_THAT(harmless_swap(even_only, script, {"--check-time", "0.001"}),
              Ends(0, "checked 1 launch, replaced 1 launch of update, and left 40"));
  EXPECT_THAT(harmless_swap(even_only, script.substr(script.find("terms=64")), ample_time),
              Ends(1, "MISMATCH on launch 9"));
}

TEST_F(DefaultSwap, ALaunchOnZerosDoesNotClearAWrongVariant) {
  EXPECT_EQ(harmless_swap(with("in[i]", "in[i % 16]"), "input=0 keep=0 run input=1 run run").exit_code, 1);
  EXPECT_EQ(replaced, 0);
}

TEST_F(DefaultSwap, AnAccumulatorOfZerosDoesNotClearAVariantThatOverwritesIt) {
  const Path overwriting = with("keep * out[i] + ", "");
  const Output swapped = harmless_swap(overwriting, "output=0 keep=1 run run run");
  EXPECT_EQ(swapped.exit_code, 1) << swapped.err;
  EXPECT_EQ(replaced, 0);
}

TEST_F(DefaultSwap, ACheckThatProvesNothingIsNoPass) {
  EXPECT_THAT(harmless_swap(copy(), "open=0 run run"),
              AllOf(Ends(1, "INCONCLUSIVE"), Ends(1, "2 proved nothing")));
  EXPECT_EQ(replaced, 0);
  EXPECT_THAT(harmless_swap(copy(), "open=0 run run", {"--accept-inconclusive"}),
              AllOf(Ends(0, "though inconclusive"), Ends(0, "replaced 1 launch ")));
  const Output later = harmless_swap(copy(), "open=0 run open=1 run run");
  EXPECT_THAT(later, AllOf(Ends(0, "1 passed, 1 proved nothing"), Ends(0, "replaced 1 launch ")));
  EXPECT_THAT(later.err, Not(HasSubstr("INCONCLUSIVE")));
  EXPECT_THAT(harmless_swap(copy(), "run terms=2 open=0 run"), Ends(1, "INCONCLUSIVE on launch 1"));
}

TEST_F(DefaultSwap, FloatsThatChangeAtEveryStepCostFewChecks) {
  const Stopwatch watch;
  const Output swapped = harmless_swap(copy(), "decay=10000");
  std::printf("%.1f s: %s", watch.seconds(), swapped.err.c_str());
  EXPECT_THAT(swapped, Ends(0, "(10000 in all)"));
  EXPECT_LE(checked, 42);
  EXPECT_GE(replaced, 9950);
}

TEST_F(DefaultSwap, AStepCounterIsTakenForASizeUnlessItIsNamed) {
  EXPECT_THAT(harmless_swap(copy(), "count=10000", {"--check-time", "1"}), Ends(0, "--any-value"));
  EXPECT_EQ(replaced, 0);
  EXPECT_EQ(checked + left, 10000);
  EXPECT_EQ(harmless_swap(copy(), "count=10000", {"--any-value", "7+0"}).exit_code, 0);
  EXPECT_GE(replaced, 9950);
  EXPECT_THAT(swap(copy(), program("run"), {"--any-value", "out"}), Ends(2, "4 (terms), 5 (shift)"));
}

TEST_F(DefaultSwap, AGridFormulaServesEveryGeometry) {
  std::string pairs = edited(copy(), "const int i = get_global_id(0);",
                             "for (int i = 2 * get_global_id(0); i < 2 * get_global_id(0) + 2; ++i) {");
  const Path variant = scratch_file("pairs.cl", pairs + "}");
  EXPECT_THAT(validate(variant, {"--grid", "x/2"}), Ends(0, "PASS"));
  EXPECT_THAT(harmless_swap(variant, "run run threads=64 run run", {"--grid", "x/2"}),
              Ends(0, "checked 2 launches, replaced 2 launches of update, and left 0"));
  EXPECT_THAT(harmless_swap(variant, "run threads=64 run", {"--grid", "8", "--any-geometry"}),
              Ends(1, "MISMATCH on launch 1"));
  EXPECT_THAT(swap(variant, program("run"), {"--grid", "8", "--any-geometry", "--no-check"}),
              Ends(2, "formula"));
  EXPECT_THAT(harmless_swap(copy(), "run threads=64 run run", {"--block", "32", "--any-geometry"}),
              Ends(0, "replaced 1 launch "));
  EXPECT_THAT(run({"replay", folder, "--variant", variant, "-n", "3", "--retries", "0", "--warm"},
                  {"--sweep", "grid=x/4,(x/2,y)"}),
              Ends(0, "--grid '(x/2,y)'"));
}

}  // namespace
}  // namespace warpsmith::test
