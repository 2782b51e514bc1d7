// Sweeps, trimmed captures, checked swaps and jobs of many ranks, as a user runs them.
#include <set>

#include "base/text/strings.hpp"
#include "cli/loop.hpp"
#include "reproducer/reproducer.hpp"

namespace warpsmith::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class OpenClLoop : public Loop {
 protected:
  static Words program(const std::string& way) { return {built("captured_opencl"), way}; }

  /// `add_step`, with `extra` after its assignment.
  static Path step_with(const std::string& extra) {
    return scratch_file("v.cl",
                        "kernel void add_step(global int* from, global int* to, int step) {\n"
                        "const int i = get_global_id(0); to[i] = from[i] + step * SCALE;\n" +
                            extra + "\n}");
  }
};

class ReplaySweeping : public OpenClLoop {
 protected:
  void SetUp() override { ASSERT_THAT(extract("add_step", program("steps")), Ends(0, "bit-exact")); }
  Output sweep(const Words& options) const {
    return run({"replay", folder, "-n", "7", "--retries", "0", "--warm"}, options);
  }
};

TEST_F(ReplaySweeping, RanksWhatPassesAndSaysWhyTheRestDidNot) {
  const Path variant = step_with(R"(
#if WAY == 1
for (volatile int spin = 0; spin < 100000; ++spin) {}
#elif WAY == 2
to[1L << 44] = 0;
#elif WAY == 3
#error no such way
#endif)");
  const Output swept =
      sweep({"--variant", variant, "--sweep", "WAY:block=1:16,2:16,3:16,4:48,4:16", "--json"});
  ASSERT_EQ(swept.exit_code, 0) << swept.err;
  const Json report = Json::parse(swept.out);
  Words verdicts;
  for (const Json& result : report["results"]) {
    verdicts.push_back(
        result["provider"].get<std::string>() +
        (result["median_ns"].is_number() ? " timed" : " " + result["status"].get<std::string>()));
  }
  EXPECT_THAT(verdicts, ElementsAre("original timed", "WAY=4 block=16 timed", "WAY=1 block=16 timed",
                                    "WAY=2 block=16 wrong", "WAY=3 block=16 failed", "WAY=4 block=48 wrong"));
  EXPECT_THAT(report["results"][4]["reason"], HasSubstr("no such way"));
  EXPECT_THAT(report["results"][5]["reason"], HasSubstr("past the end"));
  EXPECT_EQ(report["sweep"][0]["flags"], Json::array({"-D", "WAY=4", "--block", "16"}));
  EXPECT_EQ(report["sweep"][1]["rank"], 2);
  EXPECT_TRUE(report["sweep"][2]["rank"].is_null());
}

TEST_F(ReplaySweeping, UsesTheCopyAndNoticesAMacroThatDoesNothing) {
  const Output swept = sweep({"--sweep", "SCALE=2,3", "--sweep", "TYPO=1,2"});
  EXPECT_THAT(swept, AllOf(Ends(0, "src/add_step.cl -D SCALE=2 -D TYPO="), Ends(0, "SCALE=3 TYPO=2: wrong"),
                           Ends(0, "TYPO does not change the kernel")));
  EXPECT_THAT(swept.out, Not(HasSubstr("SCALE does not")));
  EXPECT_THAT(sweep({"--sweep", "grid=3"}), Ends(1, "No combination has a time"));

  for (const auto& [axis, complaint] : {std::pair("TILE", "has no values"),
                                        {"TILE=1,,2", "empty value"},
                                        {"=1", "lacks a name"},
                                        {"A=1,1", "repeats"},
                                        {"A:B=1:2:3", "for each name"},
                                        {"block=0", "positive numbers"},
                                        {"shared-bytes=x", "numbers of bytes"},
                                        {"A:A=1", "given twice"},
                                        {"A B=2", "NAME=VALUE"}}) {
    EXPECT_THAT(sweep({"--sweep", axis}), Ends(2, complaint)) << axis;
  }
  EXPECT_THAT(sweep({"--sweep", "block=8", "--block", "16"}), Ends(2, "given twice"));
}

using TrimmedCapture = OpenClLoop;

TEST_F(TrimmedCapture, IsSmallAndExactAndCatchesAVariantThatStrays) {
  EXPECT_THAT(extract("gather", program("cache"), {"--max-size", "4M"}),
              Ends(2, "--max-size allows 4.0 MiB"));
  // By the second launch, the output holds its answer already.
  const Output extracted =
      extract("gather", program("cache"), {"--trim", "--dispatch", "1", "--format", "json"});
  ASSERT_THAT(extracted, Ends(0, "saving 12.0 MiB of memory"));
  const Json summary = Json::parse(extracted.out.substr(extracted.out.find('{')));
  EXPECT_EQ(summary["validation"]["bit_exact"], true);
  EXPECT_EQ(summary["kept_bytes"], (16 + 1 + 3) << 16) << "the output's chunk, the table and three blocks";
  EXPECT_LT(summary["stored_bytes"], 3 << 19);

  const auto with = [&](const char* ending, const Words& options = {}) {
    return validate(scratch_file("v.cl", edited(folder / "src/gather.cl", "cache[i] = sum;", ending)),
                    options);
  };
  // Poison in the table of indices makes the original fault, so nothing shows which bytes it writes.
  EXPECT_THAT(with("cache[i] = sum + 0;", {"--dump-output"}),
              Ends(1, "INCONCLUSIVE: the variant matches the program (bit-exact)"));
  EXPECT_EQ(file_size(folder / "output/buffer-0.bin"), (12 << 20) + 20);
  EXPECT_THAT(with("cache[i] = sum + (i == 7 && cache[1000000] == 0x7b7b7b7b);"), Ends(1, "--no-trim"));
  EXPECT_THAT(with("cache[i] = sum; cache[2000000 + i] = cache[2100000 + i];"),
              Ends(1, "written in the page at byte 7995392"));
  EXPECT_THAT(with("cache[i] = sum; cache[90 * 16384 + 3] = 1;"), Ends(1, "the worst is [1474563]"));
  EXPECT_THAT(run({"replay", folder, "-n", "3", "--retries", "0", "--warm"}, {}), Ends(0, "original"));
}

class CheckedSwap : public OpenClLoop {
 protected:
  void SetUp() override { ASSERT_THAT(extract("add_step", program("repeats")), Ends(0, "sum 35200")); }
  Output check(const std::string& extra, Words options = {}, const std::string& way = "repeats") const {
    options.emplace_back("--any-geometry");
    return swap(step_with(extra), program(way), options);
  }
};

TEST_F(CheckedSwap, ChecksEachShapeOnceAndStopsAtAMismatch) {
  EXPECT_THAT(check(""),
              AllOf(Ends(0, "sum 35200"), Ends(0, "replaced 4 launches"), Ends(0, "checked 2 launches")));
  const std::string wrong_when_small = "if (get_global_size(0) < 256) to[i] += 1;";
  EXPECT_THAT(
      check(wrong_when_small),
      AllOf(Ends(1, "sum 35200"), Ends(1, "MISMATCH on launch 3 (grid 8, block 16): argument 1 (to)"),
            Ends(1, "replaced 2 launches"), Ends(1, "of those left, 2: launches after the mismatch")));
  // Only the one small launch that is replaced adds its 128.
  EXPECT_THAT(check(wrong_when_small, {"--tolerance", "to=5"}), Ends(0, "sum 35328"));
}

TEST_F(CheckedSwap, AFaultOrALaunchThatCannotBeCapturedLeavesTheProgramWhole) {
  EXPECT_THAT(check("to[1L << 44] = 0;"), AllOf(Ends(1, "sum 35200"), Ends(1, "did not run to its end")));
  EXPECT_THAT(check("", {}, "gated"),
              AllOf(Ends(1, "sum 33152"), Ends(1, "CANNOT CHECK"), Ends(1, "replaced 0")));
}

TEST_F(CheckedSwap, KnowsTheDeclarationsThatOnlyTheReproducerHas) {
  Reproducer reproducer = read_reproducer(folder);
  reproducer.arguments.at(1).name = "sums";
  write_reproducer(folder, reproducer);
  EXPECT_THAT(check("to[i] += 1;"), Ends(1, "argument 1 (sums): 256 i32 elements"));
  EXPECT_THAT(check("to[i] += 1;", {"--tolerance", "sums=5"}), Ends(0, "replaced 4 launches"));
}

class ManyRanks : public OpenClLoop {
 protected:
  /// Starts `command` as each of `ranks` of a job of four, as a launcher would, and fails if any does.
  static Words job(const std::string& ranks, const Words& command) {
    Words words{"sh", "-c",
                "for rank in " + ranks + R"(; do RANK=$rank WORLD_SIZE=4 "$@" & all="$all $!"; done
                 for one in $all; do wait $one || code=$?; done; exit $code)",
                "launcher"};
    words.insert(words.end(), command.begin(), command.end());
    return words;
  }

  Words each_rank(Words words) const {
    words.insert(words.begin(), {"env", "-C", place, built("warpsmith")});
    words.insert(words.end(), {"--", built("captured_opencl"), "rank"});
    return words;
  }

  std::string files() const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(place))
      names.insert(entry.path().filename());
    return join({names.begin(), names.end()}, " ");
  }

  Path place = scratch_folder();
};

TEST_F(ManyRanks, OneTraceNamesItsRanksAndThoseThatAreMissing) {
  const Path trace = place / "job.wstrace";
  EXPECT_THAT(run({"profile", "-o", trace}, {}, job("0 3", program("rank"))), Ends(0, "from ranks 1-2 of 4"));
  EXPECT_THAT(run({"export", trace}, {}), Ends(0, "captured_opencl, rank 3 of 4 (pid"));

  ASSERT_THAT(run_program(job("1 2", each_rank({"profile", "-o", "t.wstrace"}))), Ends(0, "t-rank2.wstrace"));
  EXPECT_THAT(run({"analyze", trace, place / "t-rank1.wstrace"}, {}), Ends(0, "from rank 2 of 4"));
  const Output whole =
      run({"analyze", trace, place / "t-rank1.wstrace", place / "t-rank2.wstrace", "--format", "json"}, {});
  EXPECT_EQ(Json::parse(whole.out)["summary"]["kernel_launches"], 8);
  EXPECT_THAT(whole.out, Not(HasSubstr("nothing is recorded")));
}

TEST_F(ManyRanks, EachRanksTraceHasANameOfItsOwn) {
  ASSERT_THAT(run_program(job("0 1", each_rank({"profile", "--report", "z%r.txt"}))), Ends(0, "sum 33408"));
  EXPECT_THAT(
      files(),
      testing::MatchesRegex(
          "captured_opencl-.+-rank0-[0-9]+.wstrace captured_opencl-.+-rank1-[0-9]+.wstrace z0.txt z1.txt"));
}

TEST_F(ManyRanks, ExtractCapturesTheChosenRankOnce) {
  const Words ranks = job("0 2", program("rank"));
  EXPECT_THAT(extract("add_step", ranks, {"--rank", "1"}), Ends(2, "one that did: ranks 0, 2"));
  EXPECT_THAT(extract("add_step", program("rank"), {"--rank", "0"}), Ends(2, "leave out --rank"));
  EXPECT_THAT(extract("nccl", ranks), AllOf(Ends(2, "is a collective"), Ends(2, "sum 33408")));
  ASSERT_THAT(extract("add_step", ranks, {"--rank", "2"}), Ends(0, "bit-exact"));
  EXPECT_EQ(launch()["arguments"][2]["value"], "03000000");

  folder = place / "once";
  EXPECT_THAT(run_program(job("0 1", each_rank({"extract", "add_step", "--rank", "1", "-o", "once"}))),
              Ends(0, "this is rank 0 of 4, and leaves the capture to rank 1"));
  EXPECT_EQ(files(), "once");
  EXPECT_EQ(launch()["arguments"][2]["value"], "02000000");
  EXPECT_THAT(run_program(job("0", each_rank({"extract", "add_step", "--rank", "4"}))),
              Ends(2, "no process of rank 4"));
}

}  // namespace
}  // namespace warpsmith::test
