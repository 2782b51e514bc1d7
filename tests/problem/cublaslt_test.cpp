#include "problem/list.hpp"
#include "support/kinds.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

std::string logged(const std::string& a, const std::string& b, const std::string& d,
                   const std::string& compute, int beta = 0) {
  return fmt::format(
      "[2026-01-02 03:04:05][cublasLt][7][Trace][cublasLtHSHMatmul] A=0X1 Adesc=[{0}] B=0X2 Bdesc=[{1}] "
      "C=0X3 "
      "Cdesc=[{2}] D=0X3 Ddesc=[{2}] computeDesc=[{3}] algo=[algoId=6] beta={4} outOfPlace=0\n",
      a, b, d, compute, beta);
}

const std::string linear =
    logged("type=R_16BF rows=64 cols=32 ld=64", "type=R_16BF rows=64 cols=8 ld=64",
           "type=R_16BF rows=32 cols=8 ld=32", "computeType=COMPUTE_32F transa=OP_T epilogue=EPILOGUE_BIAS");

TEST(CublasLtLog, ColumnMajorMatmulsExchangeTheirOperands) {
  const ProblemList list =
      parse_problem_list("loading\n[x][cublasLt][7][Api][cublasLtMatmul] A=0X1\n" + linear + linear, "log");
  ASSERT_EQ(list.entries.size(), 1);
  EXPECT_EQ(list.entries[0].line, "gemm -t bf16 -transA false -transB true -g 1 -m 8 -n 32 -k 64 -bias true");
  EXPECT_EQ(list.entries[0].count, 2);
  EXPECT_THAT(list.entries[0].notes, testing::IsEmpty());
  EXPECT_THAT(list.skipped, testing::Each(testing::Field(&SkippedLine::damaged, false)));
}

/// The entry of a bf16 matmul whose D has 32 rows and 8 columns.
ListEntry entry_with(const std::string& epilogue, const std::string& more_of_d = "") {
  const std::string log =
      logged("type=R_16BF rows=32 cols=64 ld=32", "type=R_16BF rows=64 cols=8 ld=64",
             "type=R_16BF rows=32 cols=8 ld=32" + more_of_d, "epilogue=EPILOGUE_" + epilogue);
  return parse_problem_list(log, "log").entries.at(0);
}

TEST(CublasLtLog, AnEpilogueBecomesTheProgramThatDoesTheSame) {
  const std::string derivative = "-epilogue a=tensor:bf16,b=gelu_tanh_derivative:a,c=mul:x:b";
  const std::pair<std::string, std::string> cases[] = {
      {"DEFAULT", ""},
      {"RELU", "-activation relu"},
      {"RELU_BIAS biasPointer=0x100", "-bias true -activation relu"},
      {"GELU", "-activation gelu_tanh"},
      {"GELU_BIAS", "-bias true -activation gelu_tanh"},
      {"BIAS biasDataType=R_32F", "-epilogue b=per_column:f32,add:x:b"},
      {"GELU_AUX epilogueAuxLd=32", "-epilogue store:x:bf16,gelu_tanh:x"},
      {"GELU_AUX_BIAS epilogueAuxLd=32", "-epilogue b=per_column:bf16,s=add:x:b,store:s:bf16,gelu_tanh:s"},
      {"DGELU epilogueAuxLd=32", derivative},
      {"DGELU_BGRAD epilogueAuxLd=32 biasDataType=R_32F", derivative + ",column_sums:c"}};
  for (const auto& [epilogue, flags] : cases) {
    const ListEntry entry = entry_with(epilogue);
    EXPECT_EQ(entry.line,
              parse_problem("-t bf16 -transA false -transB false -m 8 -n 32 -k 64 " + flags).line());
    EXPECT_THAT(entry.notes, testing::IsEmpty()) << epilogue;
  }
}

TEST(CublasLtLog, AnEpilogueThatNoProgramMatchesIsANote) {
  const std::array<std::string, 3> cases[] = {
      {"RELU_AUX epilogueAuxLd=128", "", "applies an activation"},
      {"GELU_AUX epilogueAuxLd=40", "", "applies an activation"},
      {"DGELU_BGRAD epilogueAuxLd=32", "", "sums a bias's gradient"},
      {"BGRADB", "", "sums a bias's gradient"},
      {"BIAS biasBatchStride=32", " batchCount=2 stridedBatchOffset=256", "adds a bias"},
      {"BIAS", " order=ORDER_ROW", "adds a bias"}};
  for (const auto& [epilogue, more_of_d, note] : cases) {
    const ListEntry entry = entry_with(epilogue, more_of_d);
    EXPECT_FALSE(parse_problem(entry.line).has_epilogue()) << epilogue;
    EXPECT_THAT(entry.notes, testing::Contains(note)) << epilogue;
  }
}

TEST(CublasLtLog, RowMajorMatmulsKeepThem) {
  const std::string log =
      logged("type=R_32F rows=8 cols=64 ld=72 order=ORDER_ROW batchCount=3 stridedBatchOffset=576",
             "type=R_32F rows=64 cols=32 ld=64 batchCount=3",
             "type=R_32F rows=8 cols=32 ld=32 order=ORDER_ROW batchCount=3 stridedBatchOffset=256",
             "computeType=COMPUTE_32F_FAST_TF32", 1);
  Gemm expected = make_gemm(tf32, 8, 32, 64, false, true, 3);
  expected.lda = 72;
  expected.stride_a = 576;
  expected.stride_b = 0;
  expected.epilogue.beta = 1;
  EXPECT_EQ(parse_problem_list(log, "log").entries.at(0).line, expected.line());
}

TEST(CublasLtLog, ACutLineIsDamaged) {
  for (const std::string_view end : {"Bdesc", "transa", "algo=", " beta"}) {
    const ProblemList list = parse_problem_list(linear.substr(0, linear.find(end)), "log");
    EXPECT_TRUE(list.entries.empty()) << end;
    EXPECT_TRUE(list.skipped.at(0).damaged) << end;
  }
}

}  // namespace
}  // namespace warpsmith
