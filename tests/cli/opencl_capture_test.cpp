// The ways in which an OpenCL program can build, pass and launch, each extracted and swapped.
#include "cli/loop.hpp"

namespace warpsmith::test {
namespace {

class OpenClCapture : public Loop {
 protected:
  static Words program(const std::string& way) { return {built("captured_opencl"), way}; }
  Path copy() const { return folder / "src/add_step.cl"; }
};

class OpenClWay : public OpenClCapture,
                  public testing::WithParamInterface<std::pair<const char*, const char*>> {};

TEST_P(OpenClWay, ReplaysExactlyAndSwapsWithoutChangingTheProgram) {
  const auto [way, kernel] = GetParam();
  const std::string sum = run_program(program(way)).out;
  const Output extracted = extract(kernel, program(way));
  ASSERT_THAT(extracted, Ends(0, "bit-exact"));
  EXPECT_THAT(extracted.out + extracted.err, testing::HasSubstr(sum));
  const Path source = folder / "src" / (std::string(kernel) + ".cl");
  EXPECT_THAT(validate(source), Ends(0, "bit-exact"));
  EXPECT_THAT(swap(source, program(way)), Ends(0, sum));
  EXPECT_THAT(swap(source, program(way), {"--no-check"}), Ends(0, sum));
}

INSTANTIATE_TEST_SUITE_P(, OpenClWay,
                         testing::Values(std::pair{"parts", "add_step"}, std::pair{"hidden", "add_step"},
                                         std::pair{"forked", "add_step"}, std::pair{"clone", "add_step"},
                                         std::pair{"linked", "add_step"}, std::pair{"local", "add_reversed"},
                                         std::pair{"offsets", "mark"}),
                         [](const auto& one) { return std::string(one.param.first); });

TEST_F(OpenClCapture, AnEditThatIsNotNamedIsPointedOut) {
  ASSERT_THAT(extract("add_step", program("steps")), Ends(0, "bit-exact"));
  EXPECT_THAT(run({"validate", folder}, {}), testing::Not(Ends(0, "edited")));
  write_file_atomically(copy(), read_file(copy()) + "\n");
  EXPECT_THAT(run({"validate", folder}, {}),
              Ends(0, "add_step.cl has been edited, but this is the captured kernel"));
}

TEST_F(OpenClCapture, AliasesShareARegionAndDispatchPicksTheLaunch) {
  EXPECT_THAT(extract("add_step", program("steps"), {"--dispatch", "4"}), Ends(2, "from 0 to 3"));
  ASSERT_THAT(extract("add_step", program("steps"), {"--dispatch", "2"}), Ends(0, "bit-exact"));
  EXPECT_EQ(launch()["regions"].size(), 1);
  EXPECT_EQ(launch()["arguments"][0]["type"], "const int*");
  EXPECT_EQ(launch()["arguments"][2]["name"], "step");
  EXPECT_EQ(launch()["arguments"][2]["value"], "03000000");
}

TEST_F(OpenClCapture, AnotherThreadsWritesStayOutOfTheCapture) {
  EXPECT_THAT(extract("add_step", program("threads")), Ends(0, "bit-exact"));
}

TEST_F(OpenClCapture, WorksWhereTheLoaderHasNoLayers) {
  EXPECT_THAT(run_program({"env", "WARPSMITH_OPENCL_HOOK=preload", built("warpsmith"), "extract", "add_step",
                           "-o", folder, "--", built("captured_opencl"), "parts"}),
              Ends(0, "bit-exact"));
}

TEST_F(OpenClCapture, ABinaryHasNoSourceButTakesAVariant) {
  ASSERT_THAT(extract("add_step", program("binary")), Ends(0, "bit-exact"));
  EXPECT_THAT(read_file(folder / "README.md"), testing::HasSubstr("no source"));
  EXPECT_THAT(run({"recompile", folder}, {}), Ends(2, "has no source"));
  const Path variant = scratch_file(
      "own.cl",
      "kernel void add_step(global int* a, global int* b, int c) { b[get_global_id(0)] += 2 * c; }");
  EXPECT_THAT(validate(variant), Ends(0, "bit-exact"));
}

TEST_F(OpenClCapture, HeadersAreCopiedFromTheProgramsOwnWorkingFolder) {
  const Path project = scratch_folder();
  create_directory(project / "include");
  write_file_atomically(project / "include/scale.h", "#define SCALE 2\n");
  ASSERT_THAT(extract("add_step", {"env", "-C", project, built("captured_opencl"), "header"}),
              Ends(0, "bit-exact"));
  remove_all(project);
  EXPECT_THAT(validate(copy()), Ends(0, "bit-exact"));
  write_file_atomically(folder / "src/scale.h", "#define SCALE 3\n");
  EXPECT_THAT(validate(copy()), Ends(1, "FAIL"));
}

TEST_F(OpenClCapture, WhatCannotBeCapturedIsNamedAndStillRuns) {
  const Output image = extract("width_of", program("image"));
  EXPECT_THAT(image, Ends(2, "argument 1 (picture) of width_of is an image"));
  EXPECT_THAT(image, Ends(2, "sum 32644"));
  EXPECT_THAT(extract("mark", program("svm")), Ends(2, "SVM"));
  const Output gated = extract("add_step", program("gated"));
  EXPECT_THAT(gated, Ends(2, "user event"));
  EXPECT_THAT(gated, Ends(2, "sum 33152"));
  EXPECT_FALSE(exists(folder));
}

TEST_F(OpenClCapture, AnAmbiguousOrUnknownNameListsTheKernels) {
  for (const char* name : {"add_", "absent"}) {
    EXPECT_THAT(extract(name, program("local")), Ends(2, "add_reversed\n  add_step"));
  }
}

TEST_F(OpenClCapture, AChangedSignatureIsAnErrorButARespelledOneIsNot) {
  ASSERT_THAT(extract("add_step", program("steps")), Ends(0, "bit-exact"));
  const auto with = [&](const char* from, const char* to) {
    return scratch_file("v.cl", edited(copy(), from, to));
  };
  EXPECT_THAT(validate(with("number step", "number step, int more")), Ends(2, "signature has changed"));
  EXPECT_THAT(validate(with("typedef int", "typedef float")), Ends(2, "signature has changed"));
  EXPECT_THAT(swap(with("__global number* to", "__local number* to"), program("steps")),
              Ends(2, "argument 1"));
  EXPECT_THAT(validate(with("__global number* to", "__global int* to")), Ends(0, "bit-exact"));
}

TEST_F(OpenClCapture, SwapHonoursGeometry) {
  ASSERT_THAT(extract("add_step", program("steps")), Ends(0, "bit-exact"));
  // 0 + ... + 255, then 256 elements gain SCALE * (1 + 2 + 3), and 128 gain SCALE * 3.
  const Output captured_only = swap(copy(), program("steps"), {"-D", "SCALE=10", "--no-check"});
  EXPECT_THAT(captured_only, Ends(0, "replaced 3 launches of add_step, and left 1"));
  EXPECT_EQ(captured_only.out, "sum 48768\n");
  EXPECT_EQ(swap(copy(), program("steps"), {"-D", "SCALE=10", "--any-geometry", "--no-check"}).out,
            "sum 51840\n");
  EXPECT_THAT(swap(copy(), program("parts")), Ends(1, "replaced 0"));
  EXPECT_THAT(swap(copy(), {"true"}), Ends(1, "did not launch that kernel"));

  const Path pairs =
      scratch_file("pairs.cl", R"(kernel void add_step(global int* from, global int* to, int by) {
      vstore2(vload2(get_global_id(0), from) + by * SCALE, get_global_id(0), to); })");
  EXPECT_THAT(validate(pairs, {"--grid", "4", "--block", "32"}), Ends(0, "bit-exact"));
  EXPECT_THAT(validate(pairs, {"--grid", "3", "--block", "32"}), Ends(1, "FAIL"));
  EXPECT_THAT(validate(pairs, {"--grid", "wide"}), Ends(2, "one to three positive numbers"));
  EXPECT_THAT(swap(pairs, program("steps"), {"--grid", "4", "--block", "32", "--no-check"}),
              Ends(0, "sum 36480"));
}

}  // namespace
}  // namespace warpsmith::test
