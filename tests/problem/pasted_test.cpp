// Commands as people paste them, and the lists of other tools.
#include <random>

#include "base/text/strings.hpp"
#include "problem/list.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

std::vector<std::string> runnable_lines(const ProblemList& list) {
  std::vector<std::string> lines;
  for (const ListEntry& entry : list.entries) {
    if (entry.cases.at(0).unsupported_reason().empty()) lines.push_back(entry.line);
  }
  return lines;
}

std::vector<std::string> runnable_lines(const std::string& text) {
  return runnable_lines(parse_problem_list(text, "list"));
}

enum class Wrapping { at_the_edge, at_the_edge_and_trimmed, between_words };

std::string wrapped(std::string_view command, std::size_t width, Wrapping how) {
  std::string text;
  while (!command.empty()) {
    std::size_t length = width;
    if (how == Wrapping::between_words && command.size() > width)
      length = std::min(command.rfind(' ', width), width - 1) + 1;
    const std::string_view line = command.substr(0, length);
    text.append(how == Wrapping::at_the_edge ? line : trim(line)).append("\n");
    command.remove_prefix(line.size());
  }
  return text;
}

/// A program and its flags, of which the order is free.
struct DriverCommand {
  std::string start;
  std::vector<std::string> flags;
};

TEST(PastedCommands, WrappedAtAnyWidthGiveTheirOwnLineOrNothingThatRuns) {
  std::vector<DriverCommand> commands{
      {"./hipblaslt-bench",
       {"-m 1024", "-n 512", "-k 768", "--transA T", "--a_type bf16_r", "--b_type bf16_r", "--c_type bf16_r",
        "--d_type bf16_r", "--batch_count 12", "--bias_vector", "--beta 0.25", "--use_gpu_timer"}},
      {"me@box:~$ rocblas-bench",
       {"-f gemm", "-r f32_r", "--transposeB T", "-m 300", "-n 200", "-k 100", "--lda 320", "--alpha -1.5"}},
      {"./bin/MIOpenDriver convfp16",
       {"-n 128", "-c 64", "-H 56", "-W 56", "-k 256", "-y 3", "-x 3", "-p 1", "-q 1", "-u 2", "-v 2", "-F 1",
        "--in_layout NHWC", "-m conv"}},
      {"miopenConvolutionBackwardData: ./bin/MIOpenDriver conv",
       {"-n 32", "--in_h 28", "--in_h 28", "-c 16", "-k 48", "-y 1", "-x 1"}},
      {"",
       {"-transQ false", "-causal true", "-g 24", "-seq_len_q 77", "-seq_len_k 196", "-head_dim_qk 32",
        "-head_dim_v 64", "-with-attn-scale False", "-with-attn-bias False"}},
      {"gemm",
       {"-t bf16", "-out_datatype f32", "-transA false", "-transB true", "-g 16", "-m 4096", "-n 1024",
        "-k 2048"}},
      {"",
       {"-t f16", "-transA true", "-transB false", "-g 10", "-m 4096", "-n 1024", "-k 2048", "-lda 8192"}}};
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  int wrappings = 0, read = 0;
  for (int turn = 0; turn < 28; ++turn) {
    DriverCommand& parts = commands[turn % commands.size()];
    std::ranges::shuffle(parts.flags, random);
    const std::string command(trim(parts.start + " " + join(parts.flags, " ")));
    const std::vector<std::string> right = runnable_lines(command);
    ASSERT_EQ(right.size(), 1) << command;
    for (std::size_t width = 20; width < command.size(); ++width) {
      for (const Wrapping how :
           {Wrapping::at_the_edge, Wrapping::at_the_edge_and_trimmed, Wrapping::between_words}) {
        const std::string text = wrapped(command, width, how);
        const std::vector<std::string> lines = runnable_lines(text);
        EXPECT_THAT(lines, testing::AnyOf(IsEmpty(), right)) << text;
        ++wrappings;
        read += lines == right ? 1 : 0;
      }
    }
  }
  EXPECT_GT(read, wrappings * 9 / 10);
}

TEST(PastedCommands, WholeLinesAreNotJoined) {
  EXPECT_EQ(
      runnable_lines(
          "-m 8 -n 8 -k 8\n-t f16 -m 9 -n 8 -k 8\nrocblas-bench -f gemm -m 4\nrocblas-bench -f gemm -n 4\n")
          .size(),
      4);
}

TEST(PastedCommands, AreNotJoinedAcrossACommentOrARedirection) {
  for (const std::string end : {"# To do.", "> log", "| tee log"})
    EXPECT_THAT(runnable_lines("gemm -t f16 " + end + "\n-m 8 -n 8 -k 8\n"),
                ElementsAre("gemm -g 1 -m 8 -n 8 -k 8"))
        << end;
}

TEST(PastedCommands, ThatCannotRunLeaveNoPartThatCan) {
  EXPECT_THAT(runnable_lines("gemm -t f16 -novel 1\n-m 8 -n 8 -k 8\n"), IsEmpty());
}

TEST(PastedCommands, LoseTheirPromptsAndMarkup) {
  const std::string command = "hipblaslt-bench -m 8 -n 4 -k 2 --use_gpu_timer";
  const std::vector<std::string> right = runnable_lines(command);
  ASSERT_EQ(right.size(), 1);
  for (const char* form : {"root@box:/opt# {}", "[me@box build]$ {}", "(venv) $ {}", "bash-5.2# {}", "`{}`",
                           "> - Run `{}`, then wait."})
    EXPECT_EQ(runnable_lines(fmt::format(fmt::runtime(form), command)), right) << form;
  EXPECT_THAT(runnable_lines("# " + command), IsEmpty());
}

TEST(OtherLists, FlagsThatChangeNoWorkChangeNoLine) {
  const std::pair<std::string, std::string> cases[] = {
      {"-t f16 -m 8 -n 4 -k 2", "-perf_priority 3 -supportsSplitK true"},
      {"convfp16 -F 1 -n 2", "--perf_config v2:1 --num_cu 304 -M 0"},
      {"conv -F 1 -n 2", "-M 1"},
      {"rocblas-bench -f gemm -m 8", "--atomics_mode atomics_allowed --flags none --workspace_size 64"},
      {"hipblaslt-bench -m 8", "--swizzleA false --unit_check 1"}};
  for (const auto& [line, flags] : cases)
    EXPECT_THAT(runnable_lines(join({line, flags}, " ")), ElementsAre(runnable_lines(line).at(0)));
  EXPECT_THAT(runnable_lines("MIOpenDriver conv -F 1 -n 2 -M 0"), ElementsAre(StartsWith("convtf32 ")));
}

TEST(OtherLists, RocblasTakesItsOldBatchFlagAndRaisesAShortPitch) {
  const std::string shape = " -m 160 -n 144 -k 192";
  EXPECT_THAT(runnable_lines("rocblas-bench -f gemm_strided_batched --batch 5" + shape),
              ElementsAre("gemm -t f32 -transA false -transB false -g 5 -m 144 -n 160 -k 192"));
  const ListEntry entry = parse_problem_list("rocblas-bench -f gemm --ldb 16" + shape, "list").entries.at(0);
  EXPECT_EQ(entry.line, "gemm -t f32 -transA false -transB false -g 1 -m 144 -n 160 -k 192");
  EXPECT_THAT(entry.notes, ElementsAre(HasSubstr("ldb is raised to 192")));
}

TEST(OtherLists, AnAxisOfOneElementMayBeAnywhereInALayout) {
  const std::string shape = "conv -F 1 -c 8 -H 9 -W 9 ";
  EXPECT_THAT(runnable_lines(shape + "-n 1 -I 01NGC"), ElementsAre(HasSubstr("-I NHWC")));
  EXPECT_THAT(runnable_lines(shape + "-n 1 -I CNHW"), ElementsAre(HasSubstr("-I NCHW")));
  EXPECT_THAT(runnable_lines(shape + "-n 2 -I 01NGC"), IsEmpty());
}

TEST(OtherLists, TunableOpsRowsAreColumnMajor) {
  const ProblemList list = parse_problem_list(
      "Validator,PT_VERSION,2.6.0\n"
      "GemmTunableOp_BFloat16_TN,tn_96_16_64_ld_64_64_96,Gemm_Hipblaslt_7,0.01\n"
      "GemmStridedBatchedTunableOp_float_NN,nn_8_4_2_B_3\n"
      "GemmAndBiasTunableOp_Half_TN;tn_96_16_64;Default;0,02\n"
      "ScaledGemmTunableOp_Float8_e4m3fn_TN,tn_96_16_64,Default,0.01\n",
      "list");
  EXPECT_THAT(runnable_lines(list),
              ElementsAre("gemm -t bf16 -transA false -transB true -g 1 -m 16 -n 96 -k 64",
                          "gemm -t f32 -transA false -transB false -g 3 -m 4 -n 8 -k 2",
                          "gemm -t f16 -transA false -transB true -g 1 -m 16 -n 96 -k 64 -bias true"));
  EXPECT_THAT(list.skipped, ElementsAre(testing::Field(&SkippedLine::damaged, false)));
  EXPECT_THAT(parse_problem_list("Tuned on Monday\n,,\nGemmTunableOp_Half_TN,tn_96_16_64", "list").skipped,
              testing::Each(testing::Field(&SkippedLine::damaged, false)));
  EXPECT_TRUE(parse_problem_list("GemmTunableOp_Half_TN,tn_96_16", "list").skipped.at(0).damaged);
}

TEST(OtherLists, ASpreadsheetsErrorIsNoComment) {
  EXPECT_TRUE(parse_problem_list("M,N,K\n#REF!,3,4\n8,8,8\n", "list").skipped.at(0).damaged);
}

TEST(OtherLists, TablesTakePyTorchsTypesAndAQuantisedType) {
  EXPECT_THAT(
      runnable_lines(
          "M,N,K,dtype,outdtype\n8,4,2,torch.bfloat16,torch.bfloat16\n8,4,2,torch.float16,torch.float32\n"),
      ElementsAre(StartsWith("gemm -t bf16 -g"), StartsWith("gemm -t f16 -out_datatype f32 -g")));
  EXPECT_THAT(runnable_lines("M,N,K,q_dtype_w\n8,4,2,torch.int8\n8,4,2,torch.float8_e4m3fn\n"),
              ElementsAre(StartsWith("gemm -t i8 "), StartsWith("gemm -t fp8 ")));
  EXPECT_THAT(runnable_lines("M,N,K,dtype,q_dtype_a\n8,4,2,torch.bfloat16,torch.float8_e4m3fn\n"),
              ElementsAre(StartsWith("gemm -t fp8 -out_datatype bf16 ")));
}

}  // namespace
}  // namespace warpsmith
