#include "support/support.hpp"

namespace warpsmith {
namespace {

using test::run_warpsmith;
using testing::HasSubstr;
using testing::StartsWith;

const std::string one_line = "gemm -t f16 -transA false -transB true -g 1 -m 8 -n 16 -k 32";

TEST(ProblemsCommand, ItsTextIsAList) {
  const test::Output first = run_warpsmith({"problems", "-"}, one_line + "\n" + one_line + "\n");
  EXPECT_EQ(first.exit_code, 0);
  EXPECT_THAT(first.out, StartsWith(one_line + "  # 2 times\n"));
  EXPECT_THAT(run_warpsmith({"problems", "-"}, first.out).out, StartsWith(one_line + "\n"));
}

TEST(ProblemsCommand, AppliesTheSweep) {
  EXPECT_THAT(
      run_warpsmith({"problems", "--dtype", "fp16", "--layout", "nt", "--", "-m", "8", "-n 16 -k 32"}).out,
      StartsWith(one_line + "\n#"));
  EXPECT_THAT(run_warpsmith({"problems", "--dtype", "f17", "-"}).err, HasSubstr("--dtype takes f32"));
}

TEST(ProblemsCommand, ExitCodesTellDamageFromOtherOperations) {
  const test::Output damaged = run_warpsmith({"problems", "-"}, one_line + "\n-m 1 -n \x1b -k 1\n");
  EXPECT_EQ(damaged.exit_code, 1);
  EXPECT_EQ(run_warpsmith({"problems", "--strict", "-"}, one_line + "\n-m x -n 1 -k 1\n").exit_code, 1);
  EXPECT_THAT(damaged.err, StartsWith("warpsmith: standard input:2: -n takes a whole number, not '\\x1b'\n"));
  const test::Output others = run_warpsmith({"problems", "-"}, "pool -n 1\npool -n 2\n");
  EXPECT_EQ(others.exit_code, 0);
  EXPECT_THAT(others.err, HasSubstr("(pool) (2 lines)"));
  EXPECT_EQ(run_warpsmith({"problems", "-"}, "hello\n").exit_code, 2);
  EXPECT_EQ(run_warpsmith({"problems", "-"}, "").exit_code, 2);
  EXPECT_EQ(run_warpsmith({"problems", test::scratch_folder() / "absent"}).exit_code, 2);
}

TEST(ProblemsCommand, WritesAFileAndNeverLosesOne) {
  const Path output = test::scratch_file("a.json", "old");
  EXPECT_EQ(run_warpsmith({"problems", "-o", output, "--", "hello"}).exit_code, 2);
  EXPECT_THAT(run_warpsmith({"problems", output, "-o", output}).err, HasSubstr("replace the input"));
  EXPECT_EQ(read_file(output), "old");
  EXPECT_EQ(run_warpsmith({"problems", "-o", output, "--", one_line}).out, "");
  EXPECT_THAT(read_file(output), HasSubstr(R"("flops": 8192)"));
}

TEST(ReportCommand, RendersAStoredRunAndExitsWithItsFindings) {
  const std::string head = R"({"schema_version": 1, "results": [{"problem": "p", "provider": "q", )";
  const test::Output fine =
      run_warpsmith({"report", "-", "--format", "csv"}, head + R"("status": "ok", "samples_ns": [1, 3]}]})");
  EXPECT_EQ(fine.exit_code, 0);
  EXPECT_THAT(fine.out, HasSubstr("\np,q,ok,2.0,1.0,2.0,"));
  EXPECT_EQ(run_warpsmith({"report", "-"}, head + R"("status": "wrong"}]})").exit_code, 1);
  EXPECT_EQ(run_warpsmith({"report", "-"}, head).exit_code, 2);
  EXPECT_THAT(run_warpsmith({"report", "-", "--format", "pdf"}).err, HasSubstr("--format takes text"));
}

}  // namespace
}  // namespace warpsmith
