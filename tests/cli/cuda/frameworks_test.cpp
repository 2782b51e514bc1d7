// Extracting from a program that builds its kernels with NVRTC and pools its memory, on the stand-in driver.
// That driver cannot replay, so each extraction ends with 1 and keeps its folder.
#include "base/gpu/elf.hpp"
#include "cli/loop.hpp"

namespace warpsmith::test {
namespace {

class Frameworks : public Loop {
 protected:
  void SetUp() override {
    if (!exists(built("framework_mock_cuda")))
      return skip_unless_required("WARPSMITH_REQUIRE_NVRTC", "the build has no CUPTI, or no NVRTC to link");
    create_directory(work / "my headers");
    write_file_atomically(work / "my headers/offset.h", "#define OFFSET (SHIFT + 0.5f)\n");
  }

  /// The program runs in `work`, and `extract` does not.
  Output extract_from(const char* way, const Words& variables = {}) const {
    Words words{"env", "WARPSMITH_LIBRARY_PATH=" + built("../lib/mock").string()};
    words.insert(words.end(), variables.begin(), variables.end());
    words.insert(words.end(),
                 {built("warpsmith"), "extract", "scale", "-o", folder, "--max-size", "100M", "--", "env",
                  "-C", work, built("framework_mock_cuda"), way, "-arch=sm_90", "-I", "my headers",
                  "-D SHIFT=2", "--device-as-default-execution-space", "-ftz=true"});
    return run_program(words);
  }

  static std::string code_in(const Path& cubin) {
    const std::string image = read_file(cubin);
    return std::string(elf::sections_of(image)[".text._Z5scaleIfEvPT_"]);
  }

  void expect_the_copy_to_build_the_same_kernel() const {
    std::filesystem::remove_all(work);
    ASSERT_THAT(run({"recompile", folder}, {}), Ends(0, "variant.cubin"));
    EXPECT_NE(code_in(folder / "capture/kernel.bin"), "");
    EXPECT_TRUE(code_in(folder / "build/variant.cubin") == code_in(folder / "capture/kernel.bin"));
  }

  Path work = scratch_folder();
};

TEST_F(Frameworks, AProgramThatLinksNvrtcGivesItsSource) {
  ASSERT_THAT(extract_from("linked"), Ends(1, "src/scale.cu"));
  EXPECT_EQ(read_file(folder / "src/given/factor.h"), "constexpr float factor = 3;");
  expect_the_copy_to_build_the_same_kernel();
}

TEST_F(Frameworks, SoDoesOneThatOpensItAlsoBesideThePreloadedOpenClAgent) {
  ASSERT_THAT(extract_from("opened", {"WARPSMITH_OPENCL_HOOK=preload"}), Ends(1, "src/scale.cu"));
  expect_the_copy_to_build_the_same_kernel();
}

TEST_F(Frameworks, EditsAreBuiltWithNvrtc) {
  ASSERT_THAT(extract_from("opened"), Ends(1, "src/scale.cu"));
  ASSERT_THAT(run({"recompile", folder}, {"-D", "SHIFT=7"}), Ends(0, "variant.cubin"));
  EXPECT_FALSE(code_in(folder / "build/variant.cubin") == code_in(folder / "capture/kernel.bin"));
  const Path broken = scratch_file("broken.cu", edited(folder / "src/scale.cu", "x * factor", "x * fator"));
  EXPECT_THAT(run({"recompile", folder}, {"--variant", broken}), Ends(2, "broken.cu(3)"));
  const Path recipe = folder / "src/flags.txt";
  write_file_atomically(recipe, edited(recipe, "nvrtc: ", "nvrtc: v"));
  EXPECT_THAT(run({"recompile", folder}, {}), Ends(2, "names no major version"));
}

TEST_F(Frameworks, JaxsPoolIsNotMadeUnlessTheUserAsksForIt) {
  EXPECT_THAT(extract_from("linked", {"XLA_PYTHON_CLIENT_PREALLOCATE=true"}), Ends(2, "--max-size allows"));
  EXPECT_THAT(extract_from("linked"), Ends(1, "2.0 MiB of memory"));
}

TEST_F(Frameworks, TheAgentIsNotMistakenForNvrtcAndLeavesOpenClAlone) {
  const std::string agent = built("../lib/warpsmith/libwarpsmith_nvrtc.so");
  const std::string image = read_file(agent);
  for (const elf::Symbol& symbol : elf::exported_symbols_of(image)) {
    if (!symbol.is_function || symbol.section.empty()) continue;
    EXPECT_THAT(std::string(symbol.name), testing::MatchesRegex("dlsym|nvrtc.*"));
  }
  const char* const asks = "import ctypes; print(hasattr(ctypes.CDLL(None), 'nvrtcCreateProgram'))";
  EXPECT_EQ(run_program({"env", "LD_PRELOAD=" + agent, "python3", "-c", asks}).out, "False\n");
  EXPECT_THAT(run_program({"env", "WARPSMITH_LIBRARY_PATH=" + built("../lib/mock").string(),
                           "WARPSMITH_OPENCL_HOOK=preload", built("warpsmith"), "extract", "a", "-o", folder,
                           "--", built("traced_opencl_dlopen"), "a"}),
              Ends(0, "bit-exact"));
}

}  // namespace
}  // namespace warpsmith::test
