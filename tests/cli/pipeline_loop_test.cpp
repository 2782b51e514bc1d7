// The whole loop, on the example pipeline and on programs that others wrote.
#include "cli/loop.hpp"

namespace warpsmith::test {
namespace {

class PipelineLoop : public Loop {
 protected:
  Output make(const char* target) const {
    return run_program({"make", "-s", "-C", folder, target, "WARPSMITH=" + built("warpsmith").string(),
                        std::string_view(target) == "run" ? "ARGS=-n 8" : "ARGS="});
  }

  Words pipeline{built("pipeline_opencl"), "3"};
};

TEST_F(PipelineLoop, TakesTheSlowestKernelFromProfileToSwap) {
  const Path report = scratch_folder() / "report.json";
  const Output profiled =
      run({"profile", "-o", scratch_folder() / "run.wstrace", "--report", report}, {}, pipeline);
  const std::string slowest = Json::parse(read_file(report))["hotspots"][0]["name"];
  ASSERT_THAT(extract(slowest, pipeline, {"--dispatch", "1"}), Ends(0, "bit-exact"));
  EXPECT_GT(launch()["program_ns"], 0);

  const Path moved = scratch_folder() / "moved here";
  std::filesystem::rename(std::exchange(folder, moved), moved);
  const Path copy = folder / "src/blur_rows.cl";
  EXPECT_THAT(make("validate"), Ends(0, "bit-exact"));
  const Output untouched = make("run");
  EXPECT_THAT(untouched, Ends(0, "original"));
  EXPECT_THAT(untouched, Ends(0, "GB/s"));
  EXPECT_THAT(untouched.out, testing::Not(testing::HasSubstr("Registers")));
  EXPECT_THAT(untouched.out, testing::Not(testing::HasSubstr("variant")));

  write_file_atomically(copy, edited(copy, "i / height", "i / hight"));
  EXPECT_THAT(make("recompile"), Ends(2, "blur_rows.cl:16"));
  write_file_atomically(copy, read_file(Path(WARPSMITH_EXAMPLES) / "pipeline/blur_rows_fast.cl"));
  EXPECT_THAT(make("recompile"), Ends(0, "build/variant.bin"));
  EXPECT_THAT(make("run"), Ends(0, "Speed-up"));

  const Output timed =
      run({"replay", folder, "--variant", folder / "build/variant.bin", "--json", "-n", "8"}, {});
  const Json results = Json::parse(timed.out)["results"];
  EXPECT_LT(results[1]["median_ns"], results[0]["median_ns"]);
  for (const Path& variant : {copy, folder / "build/variant.bin"}) {
    const Output swapped = swap(variant, pipeline);
    EXPECT_THAT(swapped, Ends(0, "checked 1 launch, replaced 2 launches"));
    EXPECT_EQ(swapped.out, profiled.out);
  }

  // The output buffer is right but for the last pixel.
  write_file_atomically(copy, edited(copy, "i >= width * height", "i >= width * height - 1"));
  EXPECT_THAT(validate(copy), Ends(1, "262143"));
  EXPECT_THAT(extract(slowest, pipeline), Ends(2, "exists already"));
}

TEST_F(PipelineLoop, AnInPlaceKernelReplaysFromItsInput) {
  ASSERT_THAT(extract("adjust", pipeline), Ends(0, "bit-exact"));
  const Path copy = folder / "src/adjust_levels.cl";
  EXPECT_THAT(validate(scratch_file("idle.cl", edited(copy, "i < count", "i < 0"))), Ends(1, "image"));
}

TEST_F(PipelineLoop, AKernelWithAtomicsPassesWithinItsSpread) {
  ASSERT_THAT(extract("sum_.*", pipeline), Ends(0, "PASS"));
  const Path copy = folder / "src/sum_energy.cl";
  EXPECT_THAT(validate(copy), Ends(0, "PASS"));
  EXPECT_THAT(validate(scratch_file("short.cl", edited(copy, "first + 64", "first + 63"))),
              Ends(1, "energy"));
}

TEST_F(PipelineLoop, WorksOnClpeak) {
  if (!exists(Path("/usr/bin/clpeak"))) GTEST_SKIP() << "install clpeak";
  const Words clpeak{"clpeak", "--kernel-latency"};
  ASSERT_THAT(extract("global_bandwidth", clpeak), Ends(0, "bit-exact"));
  const Path copy = folder / "src" / (launch()["symbol"].get<std::string>() + ".cl");
  EXPECT_THAT(make("validate"), Ends(0, "bit-exact"));
  EXPECT_THAT(make("run"), Ends(0, "original"));
  EXPECT_THAT(swap(copy, clpeak), Ends(0, "and left 0"));
}

TEST_F(PipelineLoop, WorksOnClBlastAndKeepsItsPrecisionsApart) {
  const Words program{built("captured_opencl"), "clblast"};
  const Output plain = run_program(program);
  if (plain.exit_code == 77) GTEST_SKIP() << "install libclblast1";
  ASSERT_THAT(extract("Xaxpy", program), Ends(0, "bit-exact"));
  EXPECT_EQ(launch()["arguments"][2]["type"], "const float*");
  const Path copy = folder / "src/Xaxpy.cl";
  EXPECT_THAT(validate(copy), Ends(0, "bit-exact"));
  const Output swapped = swap(copy, program, {"--any-geometry", "--no-check"});
  EXPECT_THAT(swapped, Ends(0, "replaced 1 launch of"));
  EXPECT_EQ(swapped.out, plain.out);
}

}  // namespace
}  // namespace warpsmith::test
