// A program's arguments and memory stay with its owner, and no output replaces an input.
#include <csignal>

#include "base/process/subprocess.hpp"
#include "base/text/strings.hpp"
#include "cli/loop.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;
using test::Ends;
using testing::HasSubstr;
using testing::Not;

class Privacy : public test::Loop {
 protected:
  static bool is_private(const Path& path) {
    return (fs::status(path).permissions() & (fs::perms::group_all | fs::perms::others_all)) ==
           fs::perms::none;
  }

  Path trace = test::scratch_folder() / "run.wstrace";
  Words with_token{"env", "KEY=s3cret", built("pipeline_opencl"), "3"};
  Words pipeline{built("pipeline_opencl"), "1"};
};

TEST_F(Privacy, OnlyProfilesOwnTextShowsTheArguments) {
  EXPECT_THAT(run({"profile", "-o", trace}, {}, with_token), Ends(0, "-- env KEY=s3cret"));
  EXPECT_FALSE(contains(read_file(trace), "s3cret"));
  EXPECT_THAT(run({"analyze", trace}, {}), Ends(0, "-- env YOUR_ARGUMENTS"));
  const Path report = test::scratch_folder() / "report.txt";
  ASSERT_EQ(run({"profile", "-o", trace, "--report", report}, {}, with_token).exit_code, 0);
  EXPECT_THAT(read_file(report), Not(HasSubstr("s3cret")));
  EXPECT_THAT(run({"profile", "-o", trace, "--format", "json"}, {}, with_token).out,
              Not(HasSubstr("s3cret")));
}

TEST_F(Privacy, ATraceThatHoldsArgumentsShowsThemOnlyIfAsked) {
  ASSERT_EQ(run({"profile", "-o", trace, "--with-arguments"}, {}, with_token).exit_code, 0);
  for (const char* format : {"text", "json", "markdown", "html"}) {
    EXPECT_FALSE(contains(run({"analyze", trace}, {"--format", format}).out, "s3cret")) << format;
    EXPECT_TRUE(contains(run({"analyze", trace, "--with-arguments"}, {"--format", format}).out, "s3cret"))
        << format;
  }
  EXPECT_FALSE(contains(run({"export", trace}, {}).out, "s3cret"));
}

TEST_F(Privacy, CapturedMemoryIsItsOwnersAlone) {
  ASSERT_EQ(extract("blur_rows", pipeline).exit_code, 0);
  EXPECT_TRUE(is_private(folder / "capture"));
  for (const auto& entry : fs::directory_iterator(folder / "capture"))
    EXPECT_TRUE(is_private(entry)) << entry;
}

TEST_F(Privacy, TheNextExtractRemovesWhatAKilledOneLeftButNotWhatALiveOneHas) {
  const Path temporary = test::scratch_folder();
  const Path elsewhere = test::scratch_folder();
  const Path ready = test::scratch_folder() / "ready";
  const auto extract_into = [&](const Path& output, const Words& program) {
    Words words{
        "env", "TMPDIR=" + temporary.string(), built("warpsmith"), "extract", "blur_rows", "-o", output,
        "--"};
    words.insert(words.end(), program.begin(), program.end());
    return words;
  };
  Process slow({.command = extract_into(elsewhere / "first",
                                        {"sh", "-c", R"("$0" 1; touch "$1"; sleep 300)", pipeline[0], ready}),
                .own_group = true});
  while (!exists(ready)) ASSERT_FALSE(slow.wait_for(0.02));
  ASSERT_EQ(test::run_program(extract_into(folder, pipeline)).exit_code, 0);
  slow.signal(SIGKILL);
  slow.wait();
  ASSERT_FALSE(fs::is_empty(elsewhere));

  ASSERT_EQ(test::run_program(extract_into(folder += "2", pipeline)).exit_code, 0);
  EXPECT_TRUE(fs::is_empty(elsewhere));
  for (const auto& entry : fs::directory_iterator(temporary))
    EXPECT_THAT(entry.path().filename().string(), Not(HasSubstr("warpsmith")));
}

TEST_F(Privacy, RecompileReplacesABinaryButNoHeaderOfTheVariant) {
  ASSERT_EQ(extract("blur_rows", pipeline).exit_code, 0);
  const std::string source = read_file(folder / "src/blur_rows.cl");
  const Path header = test::scratch_file("kernel.inc", source);
  const Path variant = header.parent_path() / "variant.cl";
  write_file_atomically(variant, "#include \"kernel.inc\"\n");
  const Words recompile{"recompile", folder, "--variant", variant, "-o"};
  EXPECT_THAT(run(recompile, {header}), Ends(2, "would replace"));
  EXPECT_EQ(read_file(header), source);
  for (int time = 0; time < 2; ++time)
    EXPECT_THAT(run(recompile, {header.parent_path() / "variant.bin"}), Ends(0, "built"));
}

}  // namespace
}  // namespace warpsmith
