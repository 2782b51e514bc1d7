// `bench --candidate`, on the CPU.
#include <nlohmann/json.hpp>

#include "support/support.hpp"

namespace warpsmith {
namespace {

using nlohmann::json;
using test::scratch_file;
using testing::HasSubstr;

const std::string opencl_template = WARPSMITH_EXAMPLES "/candidate/my_gemm.cl";
const std::string library = executable_path().parent_path().parent_path() / "lib/mock/libhost_candidate.so";

std::string line_of_size(int m, const std::string& more = "-t f32 -transA false -transB false") {
  return fmt::format("gemm {} -m {} -n 19 -k 33\n", more, m);
}

test::Output bench(std::vector<std::string> arguments, const std::string& list = line_of_size(16)) {
  arguments.insert(arguments.begin(), {"bench", "-c", "-", "--device", "opencl", "--provider", "warpsmith",
                                       "--warm", "--iterations", "3", "--retries", "0", "--format", "json"});
  return test::run_warpsmith(arguments, list);
}

/// "status: reason" for each of a provider's results. Tests share the machine, so a disturbed one is "ok".
std::vector<std::string> outcomes(const test::Output& output, const std::string& provider) {
  const json report = json::parse(output.out);
  std::vector<std::string> found;
  for (const json& result : report["results"]) {
    if (result["provider"] != provider) continue;
    const std::string status = result["status"];
    const bool timed = (status == "ok" || status == "disturbed") && result["samples_ns"].size() == 3;
    found.push_back(timed ? "ok" : status + ": " + result["reason"].get<std::string>());
  }
  return found;
}

TEST(Candidate, ASweepIsNotResumedOnceAHeaderHasChanged) {
  const Path source = scratch_file("mine.cl", "#include \"tile.h\"\n" + read_file(opencl_template));
  const Path header = source.parent_path() / "tile.h";
  const std::vector<std::string> arguments{"--candidate", source, "--resume", "--store",
                                           source.parent_path() / "run.sqlite"};
  write_file_atomically(header, "#define TILE 4\n");
  ASSERT_EQ(bench(arguments).exit_code, 0);
  EXPECT_EQ(bench(arguments).exit_code, 0);
  write_file_atomically(header, "#define TILE 8\n");
  const test::Output changed = bench(arguments);
  EXPECT_EQ(changed.exit_code, 2);
  EXPECT_THAT(changed.err, HasSubstr("mine.cl"));
}

TEST(Candidate, TheOpenClTemplateIsRightAndMayRefuse) {
  const test::Output output = bench(
      {"--candidate", opencl_template, "-D", "TILE=4"},
      line_of_size(37) + line_of_size(5, "-t f32 -transA true -transB true -g 3 -alpha 2 -beta -1 -ldd 23") +
          line_of_size(8, "-t f16 -transA false -transB false"));
  ASSERT_EQ(output.exit_code, 0) << output.err;
  EXPECT_THAT(outcomes(output, "my_gemm.cl"),
              testing::ElementsAre("ok", "ok", "unsupported: it has only f32"));
  EXPECT_EQ(json::parse(output.out)["results"][1]["config"], "TILE=4");
}

const std::string attention_template = WARPSMITH_EXAMPLES "/candidate/my_attention.cl";

std::string attention_line(const std::string& more = "") {
  return fmt::format("attention -t f32 -seq_len_q 37 -seq_len_k 70 -head_dim_qk 5 -head_dim_v 8 {}\n", more);
}

TEST(Candidate, TheAttentionTemplateIsRightWithEveryMaskAndLayout) {
  const test::Output output = bench(
      {"--candidate", attention_template},
      attention_line("-transQ true -transO true -window 20 -return_lse true") +
          attention_line(
              "-layout bshd -g 3 -num_heads_q 4 -num_heads_kv 2 -causal true -scale 0.4 -with-lengths true "
              "-with-attn-bias true -strides_bias 0,0,72 -return_lse true") +
          attention_line("-backward true") + line_of_size(8));
  ASSERT_EQ(output.exit_code, 0) << output.err;
  EXPECT_THAT(outcomes(output, "my_attention.cl"),
              testing::ElementsAre("ok", "ok", "unsupported: it has only the forward pass in f32",
                                   HasSubstr("it does not define warpsmith_candidate")));
  EXPECT_THAT(output.out, testing::Not(HasSubstr("races were not examined")));
}

TEST(Candidate, AttentionThatDropsAKeyOrHasARaceIsWrong) {
  const auto outcome = [](const std::string& right, const std::string& wrong) {
    std::string text = read_file(attention_template);
    text.replace(text.find(right), right.size(), wrong);
    return outcomes(bench({"--candidate", scratch_file("mine.cl", text)}, attention_line()), "mine.cl").at(0);
  };
  EXPECT_THAT(outcome("key < end", "key < end - 1"), HasSubstr("elements wrong on integer data"));
  EXPECT_THAT(outcome("long end =", "local long s[1]; ((volatile local long*)s)[0] = query; long end ="),
              testing::StartsWith("wrong: Oclgrind finds a data race"));
}

TEST(Candidate, OneForGemmsIsNotCalledWithAttention) {
  const test::Output output =
      bench({"--candidate", library, "--candidate", opencl_template}, attention_line() + line_of_size(16));
  ASSERT_EQ(output.exit_code, 0) << output.err;
  for (const char* name : {"libhost_candidate.so", "my_gemm.cl"}) {
    EXPECT_THAT(
        outcomes(output, name),
        testing::ElementsAre(
            "unsupported: it takes no attention: it does not define warpsmith_attention_candidate", "ok"));
  }
}

TEST(Candidate, IsNotGivenAProblemWithAnEpilogue) {
  const test::Output output = bench({"--candidate", opencl_template},
                                    line_of_size(8, "-t f32 -transA false -transB false -bias true"));
  EXPECT_THAT(outcomes(output, "my_gemm.cl"),
              testing::ElementsAre(testing::StartsWith("unsupported: candidates are not given a bias")));
}

TEST(Candidate, EachOfSeveralIsJudgedAlone) {
  std::string text = read_file(opencl_template);
  text.replace(text.find("sum = 0"), 7, "sum = START");
  const Path wrong = scratch_file("my_gemm.cl", "#include \"it's $(here).h\"\n" + text);
  write_file_atomically(wrong.parent_path() / "it's $(here).h", "#define START OFFSET\n");
  const test::Output output = bench({"--candidate", opencl_template, "--candidate", wrong, "-D", "OFFSET=1"});
  EXPECT_EQ(output.exit_code, 1) << output.err;
  EXPECT_THAT(outcomes(output, opencl_template), testing::ElementsAre("ok"));
  EXPECT_THAT(outcomes(output, wrong), testing::ElementsAre(testing::StartsWith("wrong")));
}

TEST(Candidate, ARaceOrAReadOfUnwrittenLocalMemoryIsWrong) {
  const auto outcome = [](const std::string& before_return, const std::string& after_sum) {
    std::string text = read_file(opencl_template);
    text.insert(text.find("  if (row >= g.m"), "local float s[2];" + before_return);
    text.insert(text.find("  sum *= g.alpha"), after_sum);
    return outcomes(bench({"--candidate", scratch_file("mine.cl", text)}, line_of_size(300)), "mine.cl")
        .at(0);
  };
  EXPECT_THAT(outcome("", "((volatile local float*)s)[0] = sum;"),
              testing::StartsWith("wrong: Oclgrind finds a data race in local memory"));
  EXPECT_THAT(outcome("if (g.m == 0) s[1] = row;", "sum += 0 * ((volatile local float*)s)[1];"),
              testing::StartsWith("wrong: with other bytes in shared memory"));
}

TEST(Candidate, ACrashOrAHangCostsOnlyItsOwnCase) {
  // With the cache filled, nothing but the hang comes near the limit.
  bench({}, line_of_size(11) + line_of_size(12) + line_of_size(13) + line_of_size(14) + line_of_size(15) +
                line_of_size(16));
  const test::Output output = bench({"--candidate", library, "--timeout", "5"},
                                    line_of_size(11) + line_of_size(12) + line_of_size(13) +
                                        line_of_size(14) + line_of_size(15) + line_of_size(16));
  EXPECT_EQ(output.exit_code, 1) << output.err;
  EXPECT_THAT(
      outcomes(output, "libhost_candidate.so"),
      testing::ElementsAre("unsupported: M is unlucky", HasSubstr("signal 11"), HasSubstr("timeout"),
                           HasSubstr("wrong"), "failed: warpsmith_candidate answered 2: M is unlucky", "ok"));
  EXPECT_EQ(outcomes(output, "warpsmith"), std::vector<std::string>(6, "ok"));
}

TEST(Candidate, ABadPlanFailsWithTheReason) {
  const Path file = scratch_file("plans.cl", R"(#include <warpsmith/candidate.h>
    __kernel void warpsmith_candidate(warpsmith_gemm g, __global warpsmith_plan* plan) {
      if (g.m == 2) warpsmith_add_launch(plan, "absent", (long3)(1), (long3)(1));
      if (g.m == 3) warpsmith_add_launch(plan, "warpsmith_candidate", (long3)(0), (long3)(1));
    })");
  EXPECT_THAT(
      outcomes(bench({"--candidate", file}, line_of_size(1) + line_of_size(2) + line_of_size(3)), "plans.cl"),
      testing::ElementsAre(HasSubstr("adds 0 launches"), HasSubstr("'absent'"), HasSubstr("below 1")));
}

TEST(Candidate, BadFilesAreRefusedBeforeAnythingRuns) {
  const auto refusal = [](const std::vector<std::string>& arguments) {
    const test::Output output = bench(arguments);
    EXPECT_EQ(output.exit_code, 2) << output.err;
    EXPECT_EQ(output.out, "");
    return output.err;
  };
  const auto of_file = [&](const std::string& name, std::string_view text) {
    return refusal({"--candidate", scratch_file(name, text)});
  };
  EXPECT_THAT(refusal({"--candidate", "absent.cl"}), HasSubstr("absent.cl"));
  EXPECT_THAT(of_file("typo.cl", "\n\n__kernel void f() { oops; }"), HasSubstr("typo.cl:3"));
  EXPECT_THAT(of_file("other.cl", "__kernel void f() {}"), HasSubstr("no kernel named warpsmith_candidate"));
  EXPECT_THAT(of_file("mine.cu", ""), HasSubstr("--device cuda"));
  EXPECT_THAT(of_file("mine.py", ""), HasSubstr("not a .cu file"));
  EXPECT_THAT(of_file("cut.so", "\177ELF"), HasSubstr("cannot load cut.so"));
  EXPECT_THAT(refusal({"--candidate", library, "--candidate", library}), HasSubstr("twice"));
  EXPECT_THAT(refusal({"--candidate", library, "-D", "X"}), HasSubstr("source code"));
  EXPECT_THAT(refusal({"--candidate", opencl_template, "-D", "1;x"}), HasSubstr("NAME=VALUE"));
}

TEST(CandidateSource, IsNeverReplacedByTheReport) {
  const std::string text = "__kernel void warpsmith_candidate() {}\n";
  const Path source = test::scratch_file("mine.cl", text);
  const test::Output output = test::run_warpsmith(
      {"bench", "--device", "opencl", "--size", "8", "--candidate", source, "--format", "csv", "-o", source});
  EXPECT_EQ(output.exit_code, 2);
  EXPECT_THAT(output.err, testing::HasSubstr("--candidate"));
  EXPECT_EQ(read_file(source), text);
}

}  // namespace
}  // namespace warpsmith
