#include "workflow/lists/blas_profile.hpp"

#include "support/support.hpp"

namespace warpsmith {
namespace {

const std::string profiled_gemm = "gemm -t f32 -transA false -transB true -g 1 -m 16 -n 160 -k 192";

TEST(BlasProfile, GivesEachItemsLineAndCountInEitherStyleOfYaml) {
  for (
      const char* text :
      {R"(- { rocblas_function: "rocblas_sgemm", atomics_mode: atomics_allowed, transA: 'T', transB: 'N', M: 160, N: 16, K: 192, alpha: 1.0, beta: 0.0, call_count: 5 })",
       "---\n- rocblas_function: rocblas_sgemm\n  transA: T\n  M: 160\n  N: 16\n  K: 192\n  call_count: 5\n",
       "- {function: matmul, M: 160, N: 16, K: 192, transA: T, a_type: f32_r, b_type: f32_r,\n"
       "   c_type: f32_r, d_type: f32_r, compute_type: c_f32_r, call_count: 5}\n"}) {
    SCOPED_TRACE(text);
    const ProblemList list = parse_list_or_profile(text, "log", {});
    EXPECT_THAT(list.skipped, testing::IsEmpty());
    ASSERT_EQ(list.entries.size(), 1);
    EXPECT_EQ(std::pair(list.entries[0].line, list.entries[0].count), std::pair(profiled_gemm, 5L));
  }
}

TEST(BlasProfile, CountsALoggedCommandOnceAndNamesWhatItSkipsByLine) {
  const ProblemList list = parse_list_or_profile(
      "./rocblas-bench -f gemm -r f32_r --transposeA T -m 160 -n 16 -k 192\n"
      "- { rocblas_function: rocblas_sgemm, transA: T, M: 160, N: 16, K: 192, call_count: 1 }\n"
      "- { rocblas_function: rocblas_saxpy, N: 16, call_count: 2 }\n"
      "- { rocblas_function: rocblas_sgemm, M: [1 }\n",
      "log", {});
  ASSERT_EQ(list.entries.size(), 1);
  EXPECT_EQ(list.entries[0].count, 1);
  ASSERT_EQ(list.skipped.size(), 2);
  EXPECT_EQ(std::pair(list.skipped[0].line_number, list.skipped[0].damaged), std::pair(3L, false));
  EXPECT_EQ(std::pair(list.skipped[1].line_number, list.skipped[1].damaged), std::pair(4L, true));
}

}  // namespace
}  // namespace warpsmith
