#include "problem/epilogue/program.hpp"
#include "problem/list.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

std::string reason_against(const std::string& flags) {
  const ProblemList list = parse_problem_list("gemm -t f16 -m 8 -n 16 -k 32 " + flags, "list");
  return list.skipped.empty() ? "" : list.skipped.front().reason;
}

TEST(EpilogueText, IsTheSameWhateverItsValuesAreCalled) {
  const std::string canonical = "v1=per_column:f32,v2=add:x:v1,store:v2:bf16,v3=mul:v2:0.5";
  EXPECT_EQ(parse_epilogue("b=per_column:f32,s=add:x:b,store:s:bf16,h=copy:5e-1,mul:s:h").text(), canonical);
  EXPECT_EQ(parse_epilogue(canonical).text(), canonical);
  EXPECT_EQ(parse_epilogue("y=relu:x,store:y:f16,copy:x").text(), "v1=relu:x,store:v1:f16,copy:x");
  EXPECT_TRUE(parse_epilogue("copy:x").empty());
}

TEST(EpilogueText, OfABiasAndAnActivationIsTheProblemOfTheirFlags) {
  const std::string gemm = "gemm -t f16 -transA false -transB true -g 1 -m 8 -n 16 -k 32";
  EXPECT_EQ(parse_problem(gemm + " -epilogue b=per_column:f16,s=add:x:b,gelu:s"),
            parse_problem(gemm + " -bias true -activation gelu"));
  EXPECT_NE(parse_problem(gemm + " -epilogue b=per_column:f32,s=add:x:b,gelu:s"),
            parse_problem(gemm + " -bias true -activation gelu"));
}

TEST(EpilogueText, StaysWithEveryDirectionOfAConvolution) {
  const ProblemList list =
      parse_problem_list("conv -F 0 -n 2 -c 8 -H 9 -W 9 -k 4 -y 3 -x 3 -epilogue relu:x", "list");
  ASSERT_EQ(list.entries.size(), 1U);
  ASSERT_EQ(list.entries[0].cases.size(), 3U);
  for (const Problem& problem : list.entries[0].cases)
    EXPECT_EQ(problem.signature().epilogue, parse_epilogue("relu:x"));
  EXPECT_EQ(parse_problem_list(list.entries[0].line, "again").entries.at(0).cases, list.entries[0].cases);
}

TEST(EpilogueText, SaysWhatIsWrongWithIt) {
  std::string many = "s0=copy:x";
  for (int i = 0; i < 13; ++i) many += fmt::format(",t{0}=scalar:f32,s{1}=add:s{0}:t{0}", i, i + 1);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"softmax:x", "a step is one of copy, scalar"},
      {"add:x", "write it as add:VALUE:VALUE"},
      {"add:x:y", "'y' is not x, a number or the name of an earlier step"},
      {"mul:x:1e39", "a number must be finite in f32"},
      {"a=relu:x,a=neg:a", "that name is taken"},
      {"1=relu:x", "is not a number"},
      {"b=tensor:f64,add:x:b", "its type is f32, f16"},
      {"b=scalar:f32,relu:x", "never uses the value of its scalar"},
      {"scalar:f32", "never uses x"},
      {"relu:x -bias true", "-epilogue is the whole program"},
      {many, "has 13 tensors, and can have 12"},
  };
  for (const auto& [text, reason] : cases)
    EXPECT_THAT(reason_against("-epilogue " + text), testing::HasSubstr(reason)) << text;
}

}  // namespace
}  // namespace warpsmith
