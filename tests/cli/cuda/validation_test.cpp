// Validating edits of a CUDA kernel with 100 MB of data, and candidates, on a GPU.
#include "base/stopwatch.hpp"
#include "cli/loop.hpp"

namespace warpsmith::test {
namespace {

class GpuValidation : public Loop {
 protected:
  void SetUp() override {
    if (!exists(built("rows_cuda")) || run_program({built("rows_cuda")}).exit_code != 0)
      skip_unless_required("WARPSMITH_REQUIRE_GPU", "rows_cuda needs nvcc and a GPU");
  }

  /// Prints how long it takes, with nvcc's time.
  Output validate_edit(std::string_view from, std::string_view to) {
    const Path variant = scratch_file("edit.cu", edited(folder / "src/rows_cuda.cu", from, to));
    const Stopwatch watch;
    Output output = validate(variant);
    seconds = watch.seconds();
    std::printf("validate takes %.1f s\n%s", seconds, output.out.c_str());
    return output;
  }

  static constexpr const char* clearing = "if (threadIdx.x == 0) row[width] = 0;";
  double seconds = 0;
};

TEST_F(GpuValidation, ALargeReproducerIsJudgedInSeconds) {
  ASSERT_THAT(extract("normalise", {built("rows_cuda")}), Ends(0, "bit-exact"));
  const Output right = validate_edit("(row[i] + row[i + 1]) / norm", "row[i] / norm + row[i + 1] / norm");
  EXPECT_THAT(right, testing::AllOf(Ends(0, "sets of fresh data"), testing::Not(Ends(0, "not examined"))));
  EXPECT_LT(seconds, 10);
  // Later blocks find what earlier ones left, which differs from run to run. So no cause can be named.
  EXPECT_THAT(validate_edit(clearing, ""), Ends(1, "does not match the program"));
  EXPECT_THAT(validate_edit("__syncthreads();  //", "if (half > 32 || half == 1) __syncthreads();  //"),
              Ends(1, "compute-sanitizer finds a data race in shared memory"));
}

TEST_F(GpuValidation, AReadOfUnwrittenSharedMemoryIsNamedInOneWaveOfBlocks) {
  ASSERT_THAT(extract("normalise", {built("rows_cuda"), "64"}), Ends(0, "bit-exact"));
  EXPECT_THAT(validate_edit(clearing, ""), Ends(1, "shared memory that it has not written"));
}

TEST_F(GpuValidation, ACandidatesRaceIsFoundEvenIfItsResultsAreRight) {
  const Path sound = WARPSMITH_EXAMPLES "/candidate/my_gemm.cu";
  // With a block of one warp, the missing barrier changes no result.
  const Path racy = scratch_file("racy.cu", edited(sound, "    __syncthreads();\n  }", "  }"));
  const Output output =
      run({"bench", "--size", "512", "--dtype", "f32", "--layout", "NN", "--provider", "warpsmith"},
          {"--candidate", sound, "--candidate", racy, "-D", "TILE=4", "--format", "json"});
  const Json results = Json::parse(output.out)["results"];
  EXPECT_THAT(results.at(1).dump(), testing::Not(testing::ContainsRegex("wrong|not examined")));
  EXPECT_THAT(results.at(2).dump(), testing::HasSubstr("compute-sanitizer finds a data race"));
}

}  // namespace
}  // namespace warpsmith::test
