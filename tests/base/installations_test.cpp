// Finding, and installing, the libraries and programs that suit a machine.
#include "base/process/library.hpp"
#include "base/process/rocm_programs.hpp"
#include "support/scoped_variable.hpp"
#include "support/support.hpp"
#include "support/tests_folder.hpp"

namespace warpsmith {
namespace {

using testing::HasSubstr;

class Installations : public testing::Test {
 protected:
  static Path link(const Path& target, const Path& name) {
    create_directories(name.parent_path());
    create_symlink(target, name);
    return name;
  }

  /// A library that nothing else loads, so that it keeps the path by which it was opened.
  static Path put_library(const Path& name) {
    create_directories(name.parent_path());
    copy_file(Library({"libdl.so.2"}, "").path(), name);
    return name;
  }

  const Path root = test::scratch_folder();
  const Path packages = root / "lib/python3.12/site-packages";
  const test::ScopedVariable active{"VIRTUAL_ENV", root};
};

TEST_F(Installations, ALibraryThatMeetsAnObjectionIsPassedOverAndNamed) {
  const Path first = put_library(packages / "nvidia/a/lib/libwanted.so.1");
  const auto too_old = [&](const Library& library) { return library.path() == first ? "is too old" : ""; };
  EXPECT_THAT(test::error_of(ErrorKind::missing, [&] { Library({"libwanted.so.1"}, "upgrade", too_old); }),
              HasSubstr(first.string() + " is too old; upgrade"));
  const Path second = put_library(packages / "nvidia/b/lib/libwanted.so.1");
  EXPECT_EQ(Library({"libwanted.so.1"}, "", too_old).path(), second);
}

TEST_F(Installations, RocmsLibrariesAreFoundInItsWheelsAndInPyTorchs) {
  const Path from_wheel = put_library(packages / "_rocm_sdk_core/lib/libcore.so.7");
  EXPECT_EQ(Library({"libcore.so.7"}, "").path(), from_wheel);
  const Path bundled = put_library(packages / "torch/lib/libbundled.so");
  test::error_of(ErrorKind::missing, [] { Library({"libbundled.so.7"}, ""); });
  put_library(packages / "torch/lib/libamdhip64.so");
  EXPECT_EQ(Library({"libbundled.so.7", "libbundled.so.6"}, "").path(), bundled);
}

TEST_F(Installations, RocmsProgramsAreFoundInItsWheels) {
  const Path inside = link("/bin/true", packages / "_rocm_sdk_core/bin/some-rocm-tool");
  EXPECT_EQ(find_rocm_program("some-rocm-tool"), inside);
  const Path script = link("/bin/true", root / "bin/some-rocm-tool");
  EXPECT_EQ(find_rocm_program("some-rocm-tool"), script);
  EXPECT_EQ(find_rocm_program_beside(root / "bin/python", "some-rocm-tool"), script);
  EXPECT_EQ(find_rocm_program_beside(root / "other/bin/python", "some-rocm-tool"), "");
}

TEST_F(Installations, DevInstallsTheWheelsThatTheDriverAndTheGpusCanRun) {
  const auto wheels_for = [](const char* gpus) {
    const char* const script =
        R"(source "$1"; gpus_listed=$2; nvidia-smi() { echo "$gpus_listed"; }; wheels_for_this_machine)";
    return test::run_program(
               {"bash", "-euc", script, "bash", test::tests_folder() / "../scripts/install.sh", gpus},
               "nvidia-cudnn-cu13==9\n")
        .out;
  };
  for (const char* gpus : {"580.65.06, 9.0", "595.1, 12.0", "No devices were found"})
    EXPECT_EQ(wheels_for(gpus), "nvidia-cudnn-cu13==9\n") << gpus;
  for (const char* gpus : {"550.54.15, 9.0", "580.65.06, 9.0\n580.65.06, 7.0"})
    EXPECT_THAT(wheels_for(gpus), testing::StartsWith("nvidia-cudnn-cu12==9\nnvidia-cublas-cu12==")) << gpus;
}

}  // namespace
}  // namespace warpsmith
