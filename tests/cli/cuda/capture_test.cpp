// Extracting, editing and swapping CUDA kernels, on a GPU.
#include <nlohmann/json.hpp>

#include "base/stopwatch.hpp"
#include "base/text/strings.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using test::run_warpsmith;
using testing::HasSubstr;

std::string built(const std::string& program) { return executable_path().parent_path() / program; }

class GpuCapture : public testing::Test {
 protected:
  void SetUp() override {
    const bool can_run =
        exists(Path(built("captured_cuda"))) && test::run_program({built("captured_cuda")}).exit_code == 0;
    if (!can_run) test::skip_unless_required("WARPSMITH_REQUIRE_GPU", "captured_cuda needs nvcc and a GPU");
  }

  test::Output extract(const std::string& kernel, const std::vector<std::string>& program,
                       const std::string& dispatch = "0") {
    folder = test::scratch_folder() / "reproducer";
    std::vector<std::string> words{"extract", kernel, "--dispatch", dispatch, "-o", folder, "--"};
    words.insert(words.end(), program.begin(), program.end());
    return run_warpsmith(words);
  }

  void expect_bit_exact(const std::string& kernel, const std::string& mode) {
    const test::Output output = extract(kernel, {built("captured_cuda"), mode});
    EXPECT_EQ(output.exit_code, 0) << mode << ": " << output.err;
    EXPECT_THAT(output.out, HasSubstr("(bit-exact)")) << mode;
    EXPECT_EQ(contains(output.err, "--all-memory"), mode == "hidden") << mode << ": " << output.err;
  }

  /// Edits the folder's copy of `file`, and returns its path.
  std::string edit(const std::string& file, const std::string& from, const std::string& to) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder / "src")) {
      if (entry.path().filename() != file) continue;
      std::string text = read_file(entry.path());
      write_file_atomically(entry.path(), text.replace(text.find(from), from.size(), to));
      return entry.path();
    }
    throw std::runtime_error("the reproducer has no copy of " + file);
  }

  Path folder;
};

TEST_F(GpuCapture, FollowsPointersWhereverTheyAre) {
  expect_bit_exact("in_struct", "in_struct");
  expect_bit_exact("in_memory", "in_memory");
  expect_bit_exact("hidden", "hidden");
}

TEST_F(GpuCapture, TakesHostAndManagedMemoryAndForkedWorkers) {
  for (const char* mode : {"managed", "pinned", "fork"}) expect_bit_exact("in_struct", mode);
}

TEST_F(GpuCapture, KeepsLaunchAttributes) {
  expect_bit_exact("cooperative", "cooperative");
  expect_bit_exact("cluster", "cluster");
  const std::string variant =
      edit("captured_cuda.cu", "staged[threadIdx.x] = in", "staged[threadIdx.x] = 2 * in");
  const test::Output swapped = run_warpsmith(
      {"swap", folder, "--no-check", "--variant", variant, "--", built("captured_cuda"), "cluster"});
  EXPECT_EQ(swapped.out, "last 4096, calls 0\n") << swapped.err;
}

TEST_F(GpuCapture, RefusesTexturesByName) {
  const test::Output texture = extract("texture", {built("captured_cuda"), "texture"});
  EXPECT_EQ(texture.exit_code, 2);
  EXPECT_THAT(texture.err, HasSubstr("argument 0 holds a texture object"));
  EXPECT_FALSE(exists(folder));
}

TEST_F(GpuCapture, TakesANodeFromTheMiddleOfAGraph) {
  for (const char* dispatch : {"0", "1", "4", "5"}) {
    const test::Output graph = extract("variables", {built("captured_cuda"), "chain"}, dispatch);
    EXPECT_THAT(graph.out, testing::AllOf(HasSubstr("last 131198, calls 6\n"), HasSubstr("(bit-exact)")))
        << graph.err;
  }
}

TEST_F(GpuCapture, ASwappedKernelSharesTheProgramsVariables) {
  expect_bit_exact("variables", "variables");
  const std::string variant = edit("captured_cuda.cu", "] + bias;", "] - bias;");
  const test::Output validation = run_warpsmith({"validate", folder, "--variant", variant});
  EXPECT_EQ(validation.exit_code, 1);
  EXPECT_THAT(validation.out, HasSubstr("argument 1: 4096 f32 elements off"));

  const auto swap = [&](const std::string& mode) {
    return run_warpsmith(
        {"swap", folder, "--no-check", "--variant", variant, "--", built("captured_cuda"), mode});
  };
  const test::Output swapped = swap("variables");
  EXPECT_EQ(swapped.out, "last 4094, calls 3\n");
  EXPECT_THAT(swapped.err, HasSubstr("replaced 2 launches of variables, and left 1"));
  EXPECT_EQ(swap("in_struct").exit_code, 1);
  const test::Output refused = swap("graph");
  EXPECT_EQ(refused.exit_code, 1);
  EXPECT_EQ(refused.out, "last 4098, calls 2\n");
  EXPECT_THAT(refused.err, HasSubstr("cannot safely share"));

  // A variant that shares only the constant can enter a graph. Its own bias is 0.
  edit("captured_cuda.cu", "struct Operands",
       "#define bias own_bias\n#define calls own_calls\nstruct Operands");
  EXPECT_EQ(swap("graph").out, "last 4096, calls 0\n");
  EXPECT_EQ(swap("edited_node").out, "last 4096, calls 0\n");
}

TEST_F(GpuCapture, ACheckedSwapReplacesOnlyWhatPassed) {
  expect_bit_exact("variables", "variables");
  const auto swap = [&](const std::string& variant, const std::string& mode) {
    return run_warpsmith(
        {"swap", folder, "--any-geometry", "--variant", variant, "--", built("captured_cuda"), mode});
  };
  const std::string right = edit("captured_cuda.cu", "++calls", "calls += 1");
  const test::Output passed = swap(right, "variables");
  EXPECT_EQ(passed.exit_code, 0) << passed.err;
  EXPECT_EQ(passed.out, "last 4098, calls 3\n");
  EXPECT_THAT(passed.err, testing::AllOf(HasSubstr("replaced 1 launch "), HasSubstr("checked 2 launches")));
  EXPECT_THAT(swap(right, "graph").err, HasSubstr("of those left, 1: launches recorded into a graph"));

  const test::Output failed = swap(edit("captured_cuda.cu", "] + bias;", "] - bias;"), "variables");
  EXPECT_EQ(failed.exit_code, 1);
  EXPECT_EQ(failed.out, "last 4098, calls 3\n");
  EXPECT_THAT(failed.err, testing::AllOf(HasSubstr("MISMATCH on launch 0"), HasSubstr("replaced 0")));
}

TEST_F(GpuCapture, ADefaultSwapAddsLittleToTenThousandChangingLaunches) {
  expect_bit_exact("descend", "decaying");
  edit("captured_cuda.cu", "rate * in[thread_index()]", "in[thread_index()] * rate");
  const std::string cubin = folder / "edited.cubin";
  ASSERT_EQ(run_warpsmith({"recompile", folder, "-o", cubin}).exit_code, 0);
  // A changing float is replaced after a few checks. A changing integer may be a size, and never is.
  for (const auto& [mode, replaced] :
       {std::pair("decaying", "replaced 99"), std::pair("counting", "replaced 0 ")}) {
    const Stopwatch alone;
    const test::Output plain = test::run_program({built("captured_cuda"), mode});
    const double alone_s = alone.seconds();
    const Stopwatch swapping;
    const test::Output swapped =
        run_warpsmith({"swap", folder, "--variant", cubin, "--", built("captured_cuda"), mode});
    const double added_s = swapping.seconds() - alone_s;
    std::printf("%s: swap adds %.1f s to %.1f s\n%s", mode, added_s, alone_s, swapped.err.c_str());
    EXPECT_EQ(swapped.exit_code, 0);
    EXPECT_EQ(swapped.out, plain.out);
    EXPECT_THAT(swapped.err, testing::AllOf(HasSubstr(replaced), HasSubstr("(10000 in all)")));
    EXPECT_LT(added_s, 15);
  }
}

TEST_F(GpuCapture, TrimsAnAllocationThatIsMostlyUnread) {
  folder = test::scratch_folder() / "reproducer";
  const test::Output output =
      run_warpsmith({"extract", "in_struct", "--trim", "-o", folder, "--", built("captured_cuda")});
  EXPECT_THAT(output.out, testing::AllOf(HasSubstr("trimmed to 1.1 MiB"), HasSubstr("(bit-exact)")))
      << output.err;
}

TEST_F(GpuCapture, AtomicsValidateWithinTheirOwnSpread) {
  const test::Output output = extract("sum_energy", {built("pipeline_cuda")});
  EXPECT_EQ(output.exit_code, 0) << output.out << output.err;
}

TEST_F(GpuCapture, AnEditedKernelGoesThroughTheWholeLoop) {
  const std::string program = built("pipeline_cuda");
  ASSERT_EQ(extract("blur_rows", {program}, "3").exit_code, 0);
  edit("pipeline.cu", "x = i / height", "x = i % width");
  const std::string source = edit("pipeline.cu", "y = i % height", "y = i / width");
  const std::string cubin = folder / "edited.cubin";
  ASSERT_EQ(run_warpsmith({"recompile", folder, "-o", cubin}).exit_code, 0);
  EXPECT_THAT(run_warpsmith({"validate", folder, "--variant", cubin}).out,
              HasSubstr("PASS: the variant matches the program (bit-exact)"));

  const test::Output replayed =
      run_warpsmith({"replay", folder, "--variant", source, "--block", "128", "--retries", "0", "--json"});
  ASSERT_EQ(replayed.exit_code, 0) << replayed.out << replayed.err;
  const auto report = nlohmann::json::parse(replayed.out);
  EXPECT_GT(report["results"][0]["median_ns"].get<double>(),
            1.5 * report["results"][1]["median_ns"].get<double>());
  EXPECT_GT(report["program_ns"], 0);

  const test::Output swapped =
      run_warpsmith({"swap", folder, "--variant", cubin, "--block", "128", "--", program, "4"});
  EXPECT_EQ(swapped.exit_code, 0);
  EXPECT_THAT(swapped.err, HasSubstr("checked 1 launch, replaced 3 launches"));
  EXPECT_EQ(swapped.out, test::run_program({program, "4"}).out);

  edit("pipeline.cu", "output, int width, int height)", "output, long width, int height)");
  const test::Output changed = run_warpsmith({"validate", folder, "--variant", source});
  EXPECT_EQ(changed.exit_code, 2);
  EXPECT_THAT(changed.err, HasSubstr("argument 2 is long, and was int"));
}

}  // namespace
}  // namespace warpsmith
