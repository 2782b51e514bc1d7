// The real Triton compiles, with no GPU, and the stand-in driver takes the launch. Nothing is replayed.
#include "base/text/strings.hpp"
#include "replay/source.hpp"
#include "support/support.hpp"
#include "support/tests_folder.hpp"
#include "workflow/reproducer/replay.hpp"

namespace warpsmith {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Triton : public testing::Test {
 protected:
  void SetUp() override {
    const Path build = executable_path().parent_path().parent_path();
    const Path python = build / "venv/bin/python";
    const Path mock = build / "lib/mock";
    if (!exists(mock / "libcupti_mock.so"))
      return test::skip_unless_required("WARPSMITH_REQUIRE_NVRTC", "the build has no CUPTI");
    if (!exists(python) || test::run_program({python, "-c", "import triton"}).exit_code != 0)
      return test::skip_unless_required("WARPSMITH_REQUIRE_TORCH", "build/venv has no Triton");
    setenv("WARPSMITH_PYTHON", python.c_str(), 1);
    setenv("TRITON_CACHE_DIR", (build / "test-cache/triton").c_str(), 1);
    extracted =
        test::run_program({"env", "WARPSMITH_LIBRARY_PATH=" + mock.string(), build / "bin/warpsmith",
                           "extract", "row_sums", "-o", folder, "--", python, "-B",
                           test::tests_folder() / "programs/triton/program.py", mock / "libcupti_mock.so"});
    ASSERT_TRUE(has_reproducer(folder)) << extracted.err;
    reproducer = read_reproducer(folder);
  }

  std::string build(const Path& file, const std::vector<std::string>& defines = {}) const {
    return build_variant(folder, reproducer, file, defines).binary;
  }
  bool is_original(const std::string& binary) const {
    return code_identity(binary, "row_sums") == code_identity(reproducer.binary, "row_sums");
  }
  static std::string edited(const Path& file, std::string_view from, std::string_view to) {
    std::string text = read_file(file);
    return text.replace(text.find(from), from.size(), to);
  }
  std::string complaint(std::string_view from, std::string_view to) const {
    const Path variant = test::scratch_file("variant.py", edited(kernel, from, to));
    return test::error_of(ErrorKind::bad_input, [&] { build(variant); });
  }

  const Path folder = test::scratch_folder() / "it's here";
  const Path kernel = folder / "src/kernel.py";
  test::Output extracted;
  Reproducer reproducer;
};

TEST_F(Triton, TheCopyBuildsTheLaunchedCodeAndEditsChangeIt) {
  EXPECT_THAT(read_file(kernel), Not(HasSubstr("NoGpu"))) << extracted.out;
  EXPECT_THAT(read_file(folder / "src/pinned.py"),
              AllOf(HasSubstr("'BLOCK': 2048"), HasSubstr("'num_warps': 8")));
  EXPECT_THAT(read_file(folder / "README.md"),
              AllOf(HasSubstr("0: float* out"), HasSubstr("1: half* values"), HasSubstr("3: float factor")));
  const std::string same = build(kernel);
  EXPECT_TRUE(is_original(same));
  EXPECT_EQ(variant_shape(reproducer.shape, {}, same), reproducer.shape);

  const Path helpers = folder / "src/blocks.py";
  write_file_atomically(helpers, edited(helpers, "0.125", "0.25"));
  EXPECT_FALSE(is_original(build(helpers)));
  EXPECT_FALSE(exists(folder / "src/__pycache__"));
}

TEST_F(Triton, AVariantBringsItsOwnBlockAndSharedMemory) {
  ASSERT_EQ(test::run_warpsmith({"recompile", folder, "-D", "num_warps=16", "-D", "BLOCK=4096"}).exit_code,
            0);
  const LaunchShape shape = variant_shape(reproducer.shape, {}, build(folder / "build/variant.cubin"));
  EXPECT_EQ(shape.block, (Dim3{512, 1, 1}));
  EXPECT_EQ(shape.grid, reproducer.shape.grid);
  EXPECT_EQ(shape.shared_bytes, 2 * reproducer.shape.shared_bytes);
}

TEST_F(Triton, MistakesAreExplained) {
  EXPECT_THAT(complaint("tl.sum(", "tl.some("), HasSubstr("some"));
  EXPECT_THAT(complaint("out, values,", "values, out,"), HasSubstr("signature has changed"));
  EXPECT_THAT(complaint("def row_sums", "def sums"), HasSubstr("keep the kernel's name"));
  EXPECT_THAT(complaint("row = ", "row = = "), AllOf(HasSubstr("variant.py"), HasSubstr("SyntaxError")));
  EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { build(kernel, {"BLOK=1"}); }), HasSubstr("BLOCK"));
  setenv("WARPSMITH_PYTHON", "/no/python", 1);
  test::error_of(ErrorKind::missing, [&] { build(kernel); });
}

TEST(TritonHook, TheProgramsOwnSitecustomizeStillRuns) {
  const Path theirs = test::scratch_file("sitecustomize.py", "print('theirs')").parent_path();
  setenv("PYTHONPATH", theirs.c_str(), 1);
  const auto variables = install_triton_hook(test::scratch_folder(), false);
  unsetenv("PYTHONPATH");
  const test::Output output = test::run_program(
      {"env", "PYTHONPATH=" + variables.at("PYTHONPATH"), "python3", "-c", "print('program')"});
  EXPECT_EQ(output.out + output.err, "theirs\nprogram\n");
}

}  // namespace
}  // namespace warpsmith
