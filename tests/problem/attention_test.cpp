#include "problem/attention/attention.hpp"

#include "problem/list.hpp"
#include "problem/suites.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using testing::HasSubstr;

const std::string sizes = " -seq_len_q 5 -seq_len_k 7 -head_dim_qk 3 -head_dim_v 2";

Problem with(const std::string& flags) { return parse_problem("attention -t f16 " + flags + sizes); }

std::vector<std::int64_t> strides_of(const Problem& problem, Attention::Operand operand) {
  const Signature signature = problem.signature();
  std::vector<std::int64_t> strides(4);
  std::ranges::transform(signature.tensors[operand].axes, strides.begin(), &Axis::stride);
  return strides;
}

TEST(AttentionLine, ReadsBackAsTheSameProblem) {
  for (const char* flags :
       {"", "-transQ true -transK true -transV true -transO true -return_lse true",
        "-g 2 -num_heads_q 6 -num_heads_kv 2 -layout bshd -scale 0.1 -backward true",
        "-g 2 -backward true -strides_grad_q 100,0,9 -with-attn-bias true -strides_bias 0,0,7",
        "-causal true -window 2 -with-attn-bias True -with-lengths true -dropout 0.1"})
    EXPECT_EQ(parse_problem(with(flags).line()), with(flags)) << flags;
  EXPECT_EQ(with("-window 7 -layout bshd -split_kv 1 -with-attn-scale False"), with("-transK true"));
}

TEST(AttentionLine, NeedsNoVerbAndSweepsItsType) {
  const ListEntry entry = parse_problem_list(sizes, "", {.operation = "attention"}).entries.at(0);
  ASSERT_EQ(entry.cases.size(), 3U);
  EXPECT_EQ(entry.cases[1], with(""));
  EXPECT_EQ(parse_problem_list(entry.line, "").entries.at(0).cases, entry.cases);
  EXPECT_THAT(parse_problem_list(sizes, "", {.operation = "gemm"}).skipped.at(0).reason,
              HasSubstr("those of attention, but --op is gemm"));
}

TEST(AttentionLine, HasKByChannelUnlessItIsTransposed) {
  const std::string heads = "-num_heads_q 4 -num_heads_kv 2";
  EXPECT_THAT(strides_of(with(heads), Attention::k), testing::ElementsAre(42, 21, 1, 7));
  EXPECT_THAT(strides_of(with(heads + " -transK true"), Attention::k), testing::ElementsAre(42, 21, 3, 1));
  EXPECT_THAT(strides_of(with(heads + " -transO true"), Attention::o), testing::ElementsAre(40, 10, 1, 5));
  EXPECT_THAT(strides_of(with(heads + " -layout bshd"), Attention::q), testing::ElementsAre(60, 3, 12, 1));
}

TEST(AttentionLine, KeepsOnlyStridesThatChangeAnAddress) {
  EXPECT_THAT(strides_of(with("-g 2 -strides_q 100,0,9"), Attention::q), testing::ElementsAre(100, 15, 9, 1));
  EXPECT_THAT(strides_of(with("-strides_q 0,0,9 -backward true"), Attention::d_q),
              testing::ElementsAre(15, 15, 3, 1));
  EXPECT_EQ(with("-strides_q 77,88,3 -strides_grad_v 1,1,1 -strides_bias 0,0,0"), with(""));
}

TEST(AttentionLine, NamesWhatIsWrongOrUnsupported) {
  for (const auto& [flags, cause] : {std::pair{"-num_heads_q 3 -num_heads_kv 2", "a multiple of"},
                                     {"-scale 0", "above 0"},
                                     {"-scale 1e60", "range of f32"},
                                     {"-window -1", "at least 0"},
                                     {"-layout bshd -transV true", "no other transpose"},
                                     {"-strides_q 4,4", "the batch, the head and the position"},
                                     {"-g 2 -strides_o 9,0,2", "two elements of O"},
                                     {"-g 2 -strides_v 0,0,2", "two elements of V"},
                                     {"-strides_k 0,0,3", "position by channel"},
                                     {"-g 2 -strides_q -1,0,3", "at least 0"},
                                     {"-layout nhwc", "bhsd or bshd"},
                                     {"-g 500000000 -num_heads_q 500000000", "too large"}})
    EXPECT_THAT(test::error_of(ErrorKind::bad_input, [given = flags] { with(given); }), HasSubstr(cause));
  for (const std::string feature : {"dropout", "split_kv", "with-attn-scale", "sliding_window_look_back"})
    EXPECT_THAT(with("-" + feature + " 2").unsupported_reason(), HasSubstr(feature + "=2"));
}

TEST(AttentionFlops, CountThePairsThatTheMaskLeaves) {
  for (int each = 0; each < 2 * 6 * 6 * 8; ++each) {
    const Attention attention{.queries = 1 + each % 6,
                              .keys = 1 + each / 6 % 6,
                              .is_causal = each / 36 % 2 == 1,
                              .window = each / 72};
    std::int64_t pairs = 0;
    for (std::int64_t i = 0; i < attention.queries * attention.keys; ++i) {
      const std::int64_t back = i / attention.keys - i % attention.keys;
      if ((back >= 0 || !attention.is_causal) && (attention.window == 0 || std::abs(back) < attention.window))
        ++pairs;
    }
    EXPECT_EQ(canonical(attention).signature().flops, 4 * pairs) << attention.line();
  }
  EXPECT_EQ(with("-backward true").signature().flops, 2 * 5 * 7 * (3 * 3 + 2 * 2));
}

TEST(AttentionBytes, LeaveOutWhatAMaskHidesAltogether) {
  const auto elements = [](const std::string& flags) { return with(flags).signature().moved_bytes() / 2; };
  EXPECT_EQ(elements(""), (5 + 7) * (3 + 2));
  EXPECT_EQ(elements("-causal true"), (5 + 5) * (3 + 2));
  EXPECT_EQ(elements("-window 2 -with-attn-bias true"), (5 + 6) * (3 + 2) + 14);
}

TEST(AttentionLine, TakesItsDirectionFromTheSweepUnlessItHasOne) {
  const auto cases = [](const std::string& flags) {
    return parse_problem_list("attention -t f16 " + flags + sizes, "", {.directions = {"bwd", "fwd"}})
        .entries.at(0)
        .cases;
  };
  EXPECT_THAT(cases(""), testing::ElementsAre(with(""), with("-backward true")));
  EXPECT_THAT(cases("-backward false"), testing::ElementsAre(with("")));
}

TEST(AttentionSuite, HasOnlyLinesThatRun) {
  const ProblemList list = builtin_suite("attention", {}, ElementType::bf16);
  EXPECT_TRUE(list.skipped.empty());
  EXPECT_EQ(list.entries.at(0).cases.at(0).label(), "bf16 attention fwd b16 h12 1024x1024 d64 causal");
  for (const CountedProblem& each : distinct_cases(list)) EXPECT_EQ(each.problem.unsupported_reason(), "");
}

}  // namespace
}  // namespace warpsmith
