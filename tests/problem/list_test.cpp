#include "problem/list.hpp"

#include "problem/suites.hpp"
#include "support/kinds.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

const std::string small_gemm = "gemm -t f16 -transA false -transB true -g 1 -m 8 -n 16 -k 32";
const std::string small_conv = "-n 2 -c 8 -H 9 -W 9 -k 4 -y 3 -x 3";

ListEntry entry_of(const std::string& text, const Sweep& sweep = {}) {
  const ProblemList list = parse_problem_list(text, "list", sweep);
  for (const SkippedLine& line : list.skipped) ADD_FAILURE() << line.text << ": " << line.reason;
  EXPECT_EQ(list.entries.size(), 1U) << text;
  return list.entries.at(0);
}

using test::conv_of;

TEST(ProblemList, SweepsOnlyWhatALineOmits) {
  EXPECT_EQ(entry_of("-m 8 -n 16 -k 32").cases.size(), 12U);
  EXPECT_EQ(entry_of("-m 8 -n 16 -k 32").line, "gemm -g 1 -m 8 -n 16 -k 32");
  EXPECT_EQ(entry_of("-t f16 -transA true -m 8 -n 16 -k 32").cases.size(), 2U);
  EXPECT_EQ(entry_of(small_conv).cases.size(), 14U);
  EXPECT_EQ(entry_of(small_conv + " -F 2").cases.size(), 4U);
  EXPECT_EQ(entry_of("conv " + small_conv).cases.size(), 3U);
  EXPECT_EQ(entry_of("conv -F 5 " + small_conv).cases.size(), 2U);
  EXPECT_EQ(entry_of("convint8 " + small_conv).cases.size(), 1U);
  const Sweep sweep{.types = {ElementType::f16}, .layouts = {"NT", "NHWC"}, .directions = {"wrw"}};
  EXPECT_THAT(entry_of("-m 8 -n 16 -k 32", sweep).cases, ElementsAre(parse_problem(small_gemm)));
  EXPECT_THAT(entry_of(small_conv, sweep).cases,
              ElementsAre(parse_problem("convfp16 -F 4 -f NHWC -I NHWC -O NHWC " + small_conv)));
}

TEST(ProblemList, CountsRepeatsAndKeepsGoingAfterDamage) {
  const ProblemList list = parse_problem_list(small_gemm + "\n\n-m 8 -n x -k 1\n" + small_gemm, "a.txt");
  ASSERT_EQ(list.entries.size(), 1U);
  EXPECT_EQ(list.entries[0].count, 2);
  EXPECT_EQ(list.entries[0].flops, 8192);
  ASSERT_EQ(list.skipped.size(), 1U);
  EXPECT_EQ(list.skipped[0].line_number, 3);
  EXPECT_EQ(list.skipped[0].reason, "-n takes a whole number, not 'x'");
}

TEST(ProblemList, TakesTheDriversDefaults) {
  EXPECT_EQ(
      entry_of("./bin/MIOpenDriver conv -F 1 --out_layout NHWC").line,
      "conv -F 1 -f NCHW -I NCHW -O NHWC -n 100 -c 3 -H 32 -W 32 -k 32 -y 3 -x 3 -p 0 -q 0 -u 1 -v 1 -l 1 "
      "-j 1 -m conv -g 1 -t 1");
}

TEST(ProblemList, ReadsLogs) {
  const ProblemList list = parse_problem_list(
      "Epoch 1\nMIOpen(HIP): Command [LogCmdFindConvolution] ./bin/MIOpenDriver conv -n 1 -F 2\n"
      "MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver conv -n 1 -F 2\n"
      "miopenConvolutionBackwardData: ./bin/MIOpenDriver conv -n 1\n./bin/MIOpenDriver pool -n 1\n",
      "log");
  ASSERT_EQ(list.entries.size(), 1U);
  EXPECT_EQ(list.entries[0].count, 2);
  EXPECT_THAT(list.skipped, testing::AllOf(testing::SizeIs(3),
                                           testing::Each(testing::Field(&SkippedLine::damaged, false))));
}

TEST(ProblemList, ResolvesConvolutionShapes) {
  EXPECT_EQ(conv_of("conv -F 1 -z same -H 8 -y 5 -u 2").h.pad, 1);
  EXPECT_EQ(conv_of("conv -F 1 -z valid -p 3").h.pad, 0);
  EXPECT_EQ(conv_of("conv -F 1 -f GN01C -I N01GC -O NHWGK -c 4 -g 2"),
            conv_of("conv -F 1 -f NHWC -I NHWC -O NHWC -c 4 -g 2"));
  const Conv transposed = conv_of("conv -F 1 -m trans -u 2 -Y 1 " + small_conv);
  EXPECT_EQ(transposed.output(transposed.h), 20);
  EXPECT_EQ(transposed.signature().flops, 2 * 2 * 8 * 4 * 9 * 81);
  EXPECT_EQ(parse_problem("conv -F 1 -g 2 " + small_conv).signature().flops, 2 * 2 * 4 * 4 * 9 * 49);
  EXPECT_EQ(conv_of("conv -F 1 -_ 3 -! 7 -# 2 # comment").d.stride, 2);
  EXPECT_EQ(conv_of("CONV -F 1 -N 2 -C 8 -H 9 -W 9 -K 4 -Y 3 -X 3"), conv_of("conv -F 1 " + small_conv));
}

TEST(ProblemList, TurnsColumnMajorIntoRowMajor) {
  EXPECT_EQ(
      entry_of("./rocblas-bench -f gemm --transposeA T -m 2 -n 3 -k 4 --lda 10 --ldb 4 --ldc 5 --beta 1")
          .line,
      "gemm -t f32 -transA false -transB true -g 1 -m 3 -n 2 -k 4 -beta 1 -ldb 10 -ldc 5 -ldd 5");
  EXPECT_EQ(
      entry_of("hipblaslt-bench -m 2 -n 3 -k 4 --batch_count 5 --stride_a 0 --a_type f8_r --b_type bf8_r "
               "--alpha -0.5 --activation_type none --scaleA 0")
          .line,
      "gemm -t bf8_fp8 -out_datatype f16 -transA false -transB false -g 5 -m 3 -n 2 -k 4 -alpha -0.5 "
      "-stride_b 0");
}

TEST(ProblemList, ReadsOtherToolsBiasesAndActivations) {
  const std::pair<std::string, std::string> cases[] = {
      {"--bias_type f32_r --bias_source b --activation_type none", ""},
      {"--bias_vector", " -bias true"},
      {"--bias_vector --bias_type f16_r --bias_source d --activation_type relu",
       " -bias true -activation relu"},
      {"--activation_type gelu --activation_arg1 0", " -activation gelu_tanh"},
      {"--bias_vector --bias_type default --activation_type swish", " -bias true -activation silu"},
      {"--bias_vector --bias_type f32_r", " -epilogue v1=per_column:f32,v2=add:x:v1"}};
  for (const auto& [given, flags] : cases) {
    EXPECT_EQ(entry_of("hipblaslt-bench -m 2 -n 3 -k 4 " + given).line,
              "gemm -t f16 -transA false -transB false -g 1 -m 3 -n 2 -k 4" + flags);
  }
  EXPECT_EQ(conv_of("conv -F 1 -b 1"), conv_of("conv -F 1 -bias true"));
  EXPECT_TRUE(parse_problem("conv -F 1 -b 1").has_epilogue());
  EXPECT_EQ(conv_of("conv -F 2 -b 1"), conv_of("conv -F 2"));
}

TEST(ProblemList, EqualWorkHasOneLine) {
  EXPECT_EQ(entry_of(small_gemm + " -stride_a 7 -ldc 99 -alpha 1.0 -beta -0 -out_datatype fp16").line,
            small_gemm);
}

TEST(ProblemList, NeverDropsWhatChangesTheWork) {
  const std::pair<std::string, std::string> cases[] = {
      {small_gemm + " -novel 3", "novel=3"},
      {small_gemm + " -scaledGemm", "scaledgemm"},
      {small_gemm + " -alpha 0", "no product"},
      {"hipblaslt-bench -m 8 --bias_vector --gradient", "bias_vector, gradient"},
      {"hipblaslt-bench -m 8 --bias_vector --bias_source b", "bias_source=b"},
      {"hipblaslt-bench -m 8 --bias_vector --bias_stride 8", "bias_stride=8"},
      {"hipblaslt-bench -m 8 --bias_vector -r f8_r", "bias_type=fp8"},
      {"hipblaslt-bench -m 8 --activation_type gelu --use_e", "activation_type=gelu"},
      {"hipblaslt-bench -m 8 --activation_type clamp --activation_arg2 6", "activation_arg2=6"},
      {"rocblas-bench -f gemm -m 8 --bias_vector", "bias_vector"},
      {"hipblaslt-bench -m 8 --scaleA 1", "scalea=1"},
      {"hipblaslt-bench -m 8 -m 9 --grouped_gemm", "m=8,9"},
      {"hipblaslt-bench -m 8 --batch_count 2 --stride_d 0", "overlap"},
      {"hipblaslt-bench -m 8 -r f4_r", "type=f4"},
      {"rocblas-bench -f gemm -m 8 -r h", "16-bit"},
      {"rocblas-bench -f gemm -m 8 -r f32_c", "complex"},
      {"rocblas-bench -f gemm -m 8 -r d", "f64"},
      {"conv -F 1 -I NHWCG -c 4 -g 2", "in_layout"},
      {"conv -F 1 --spatial_dim 3", "3D"},
      {"convint8 -F 2", "forward only"}};
  for (const auto& [line, reason] : cases) {
    EXPECT_THAT(parse_problem(parse_problem(line).line()).unsupported_reason(), HasSubstr(reason)) << line;
  }
  // Heads that lie side by side do not overlap.
  EXPECT_EQ(parse_problem("hipblaslt-bench -m 8 --batch_count 2 --stride_d 8 --ldd 16").unsupported_reason(),
            "");
}

TEST(ProblemList, NamesTheCauseOfDamage) {
  const std::pair<std::string, std::string> cases[] = {
      {"-m 8 -n 8", "-k is missing"},
      {"-m 8 -n 8 -k", "no value"},
      {"-m 8 -n 8 -k 0", "at least 1"},
      {"-m 8 -m 9 -n 8 -k 8", "both"},
      {"-m 8 8 -n 8 -k 8", "no flag"},
      {"-t f17 -m 8 -n 8 -k 8", "not a type"},
      {"-m 99999999999999999999 -n 8 -k 8", "overflow"},
      {"-m 4000000 -n 4000000 -k 4000000", "FLOPs overflow"},
      {"-g 4 -m 8 -n 8 -k 8 -stride_a 9000000000000000000", "bytes overflow"},
      {small_gemm + " -lda 9000000000000000000", "overflow"},
      {small_gemm + " -lda 31", "at least 32"},
      {small_gemm + " -alpha nan", "finite"},
      {"conv -n 2000000000 -H 2000000000 -W 2000000000", "overflow"},
      {"conv -H 2 -y 5", "do not fit"},
      {"conv -g 2", "do not divide"},
      {"conv -F 8", "mask"},
      {"conv -I NCHH", "layout"},
      {"MIOpenDriver conv", "no flags"},
      {"hello", "starts with"}};
  for (const auto& [line, cause] : cases) {
    const ProblemList list = parse_problem_list(line, "list");
    ASSERT_EQ(list.skipped.size(), 1U) << line;
    EXPECT_TRUE(list.skipped[0].damaged) << line;
    EXPECT_THAT(list.skipped[0].reason, HasSubstr(cause)) << line;
  }
}

TEST(ProblemList, ReadsTablesAsSpreadsheetsSaveThem) {
  const ListEntry entry = entry_of(
      "Shapes;;\n\nName;K;M;N;Data type;Layout;alpha;Calls\n\"a;\nb\";32;1 "
      "024;16,0;FP16;NT;0,5;7\n;;;\nTotal;;;;;;;7\n");
  EXPECT_EQ(entry.line, "gemm -t f16 -transA false -transB true -g 1 -m 1024 -n 16 -k 32 -alpha 0.5");
  EXPECT_EQ(entry.count, 7);
  EXPECT_EQ(parse_problem_list("M,N,K\n1,024,8,8\n1.000,8,8\n", "t").skipped.size(), 2U);
}

TEST(ProblemList, ARowWithSizesIsAProblemOrIsCountedAsSkipped) {
  const ProblemList labels = parse_problem_list("layer,M,N,K\n#7,48,8,8\nSum,8,8,8\ntotal,4,8,8\n", "t");
  EXPECT_EQ(labels.entries.size(), 3);
  EXPECT_THAT(labels.skipped, testing::IsEmpty());

  const ProblemList others = parse_problem_list(
      "M,N,K,layer\n# a note, \"with a "
      "quote\n8,8,8,a\n#16,8,8,old\n4,4,4,\"b\"\n12,12,12,Total:\n6,6,6,average\n,,,sum\n",
      "t");
  EXPECT_EQ(others.entries.size(), 2);
  const auto skips = [](std::int64_t line_number) {
    return testing::AllOf(testing::Field(&SkippedLine::line_number, line_number),
                          testing::Field(&SkippedLine::damaged, false));
  };
  EXPECT_THAT(others.skipped, testing::ElementsAre(skips(4), skips(6), skips(7)));
  EXPECT_TRUE(parse_problem_list("layer,M,N,K\n#1,8,8,8\n#2,8,8x,8\n", "t").skipped.at(0).damaged);
}

TEST(ProblemList, MarkdownsFencesAreNoDamage) {
  for (const char* text : {"```sh\n-m 8 -n 8 -k 8\n```\n", "```\nM,N,K\n8,8,8\n```\n"}) {
    const ProblemList list = parse_problem_list(text, "t");
    EXPECT_EQ(list.entries.size(), 1);
    EXPECT_THAT(list.skipped, testing::IsEmpty());
  }
}

TEST(ProblemList, FollowsEachHeaderAndNamesTheColumnsThatItLeavesOut) {
  const ProblemList list = parse_problem_list("M,N,K,name\n1,2,3,a\nK,N,M,B,a_type\n10,20,30,4,bf16\n", "t");
  ASSERT_EQ(list.entries.size(), 2);
  EXPECT_THAT(list.entries[1].line, testing::HasSubstr("-g 4 -m 30 -n 20 -k 10"));
  EXPECT_THAT(list.warnings, testing::ElementsAre("t: these columns are not read: a_type"));
  EXPECT_THAT(parse_problem_list("A,B,M,N,K\nf16,f16,1,2,3\n", "t").warnings,
              testing::ElementsAre("t: these columns are not read: A, B"));
}

TEST(Problem, DescribesItself) {
  const Problem gemm{make_gemm(ElementType::bf16, 1024, 512, 769, false, true, 64)};
  EXPECT_EQ(gemm.label(), "bf16 NT 64x1024x512x769");
  EXPECT_EQ(gemm.family(), "gemm bf16");
  EXPECT_EQ(parse_problem(small_gemm + " -beta 1").signature().moved_bytes(), 2 * (256 + 512 + 128 + 128));
  EXPECT_EQ(
      parse_problem("hipblaslt-bench -m 2 -n 3 -k 4 --batch_count 5 --stride_a 0").signature().moved_bytes(),
      2 * (8 + 60 + 30));
  EXPECT_EQ(parse_problem("convfp16 -F 2 -p 1 -q 1 " + small_conv).label(), "f16 bwd NCHW 2x8x9x9 k4 3x3 p1");
  EXPECT_THAT(test::error_of(ErrorKind::bad_input, [] { parse_problem("-m 1 -n 1 -k 1"); }),
              HasSubstr("12 problems"));
}

TEST(Suites, HoldWhatTheyName) {
  const auto cases = distinct_cases(builtin_suite("default", {}, ElementType::bf16));
  ASSERT_EQ(cases.size(), 6U);
  EXPECT_EQ(cases[4].problem, Problem{make_gemm(ElementType::bf16, 1024, 2048, 512)});
  for (const std::string& suite : suite_names())
    EXPECT_TRUE(builtin_suite(suite, {}, ElementType::f32).skipped.empty());

  std::int64_t layers = 0;
  double multiplications_per_image = 0;
  for (const ListEntry& entry : builtin_suite("resnet50", {}, ElementType::f32).entries) {
    layers += entry.count;
    multiplications_per_image += static_cast<double>(entry.count * entry.flops) / 2 / 256;
  }
  EXPECT_EQ(layers, 53);
  EXPECT_NEAR(multiplications_per_image, 4.09e9, 0.01e9);
}

TEST(Suites, ReadSizes) {
  EXPECT_THAT(sized_gemms({"8X16x32"}, {}, ElementType::f16).entries.at(0).line,
              EndsWith("-m 8 -n 16 -k 32"));
  for (const char* size : {"8x8", "0", "8 -beta 1", "9000000"}) {
    EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { sized_gemms({size}, {}, ElementType::f16); }),
                HasSubstr("--size"));
  }
}

}  // namespace
}  // namespace warpsmith
