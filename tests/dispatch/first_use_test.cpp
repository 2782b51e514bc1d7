// The check of a kernel before its first use.
#include "dispatch/check_samples.hpp"
#include "dispatch/first_use_check.hpp"
#include "fixture.hpp"
#include "generate/generator.hpp"
#include "support/miscompile.hpp"

namespace warpsmith {
namespace {

using enum ElementType;
using test::as_request;
using testing::HasSubstr;

TEST(FirstUseCheck, OnlyWhatWeHaveRunOnIsFamiliar) {
  EXPECT_TRUE(is_familiar({.arch = "sm_90"}, "NVRTC 13.0"));
  EXPECT_FALSE(is_familiar({.arch = "sm_90"}, "NVRTC 12.8"));
  EXPECT_FALSE(is_familiar({.arch = "sm_100"}, "NVRTC 13.0"));
  EXPECT_FALSE(is_familiar({.arch = "gfx942"}, "hiprtc 6.3"));
  EXPECT_TRUE(is_familiar({.driver = "Portable Computing Language 3.1", .is_cpu = true}, ""));
  EXPECT_FALSE(is_familiar({.driver = "Portable Computing Language 3.1"}, ""));
  EXPECT_FALSE(is_familiar({.driver = "Intel(R) OpenCL", .is_cpu = true}, ""));
}

TEST(CheckSamples, AreSmallAndRunTheCallersKernel) {
  const DeviceInfo hopper{.arch = "sm_90",
                          .compute_units = 132,
                          .max_clock_mhz = 1980,
                          .max_block_threads = 1024,
                          .cache_bytes = 50 << 20,
                          .shared_bytes = 227 << 10};
  for (const char* line : {
           "gemm -t bf16 -transA false -transB true -m 65536 -n 50257 -k 8192",
           "gemm -t f16 -transA true -transB false -m 256 -n 256 -k 4000000",
           "gemm -t f32 -transA false -transB false -g 4097 -m 300 -n 200 -k 100 -lda 100003 -stride_b 0",
           "convfp16 -F 4 -n 2048 -c 64 -k 64 -H 56 -W 56 -y 3 -x 3 -p 1 -q 1 -I NCHW -f NCHW -O NCHW",
           "convbfp16 -F 1 -n 1 -c 64 -k 64 -H 4096 -W 4096 -y 3 -x 3 -p 1 -q 1 -I NHWC -f NHWC -O NHWC",
       }) {
    SCOPED_TRACE(line);
    const Problem problem = parse_problem(line);
    const KernelPlan plan = plan_problem(problem, hopper);
    const std::vector<CheckSample> samples = check_samples(problem, plan, hopper);
    ASSERT_GT(samples.size(), 1U);
    EXPECT_LE(samples.front().problem.signature().moved_bytes(), 128 << 20);
    EXPECT_LT(samples.back().problem.signature().moved_bytes(),
              samples.front().problem.signature().moved_bytes());
    for (const CheckSample& sample : samples) EXPECT_TRUE(sample.plan.source.text == plan.source.text);
  }
}

class FirstUse : public test::DispatchTest {
 protected:
  /// Makes the cost model's choice for `gemm` scale its sums wrongly, and returns its name.
  std::string plant_fault() {
    const KernelPlan best = plan_problem({gemm}, device().info());
    test::miscompile(device().compiler(), best, "return terms.reads_c ? sum",
                     "return terms.alpha == 2 ? sum : terms.reads_c ? sum");
    return best.config;
  }

  static std::vector<Path> verdicts() {
    std::error_code ignored;
    return {std::filesystem::directory_iterator(cache_folder() / "verdicts", ignored), {}};
  }

  const Gemm gemm = [] {
    Gemm scaled = make_gemm(bf16, 200, 136, 72, false, true);
    scaled.epilogue.alpha = 2;
    return scaled;
  }();

 private:
  test::OwnKernelCache cache_;
  test::ScopedVariable always_{"WARPSMITH_CHECK_KERNELS", "always"};
};

TEST_P(FirstUse, AWrongKernelIsPassedOverAndItsVerdictIsRemembered) {
  const std::string wrong = plant_fault();
  {
    const test::ScopedVariable never("WARPSMITH_CHECK_KERNELS", "never");
    ASSERT_NE(fault_of(Dispatcher(options()), gemm), "");
    EXPECT_THAT(verdicts(), testing::IsEmpty());
  }
  const Dispatcher dispatcher(options());
  const auto prepare = [&] { return dispatcher.prepare(as_request(gemm)); };
  std::future<Operation> rival = std::async(std::launch::async, prepare);
  const Operation operation = prepare();
  EXPECT_NE(operation.config(), wrong);
  EXPECT_EQ(rival.get().config(), operation.config());
  EXPECT_THAT(operation.note(),
              testing::AllOf(HasSubstr(wrong + " failed its check"), HasSubstr("elements wrong")));
  EXPECT_EQ(fault_of(dispatcher, gemm), "");
  const Dispatcher named = dispatcher.with_config({.dtype_a = "bf16", .trans_b = true, .name = wrong});
  EXPECT_THAT(test::error_of(ErrorKind::unsupported, [&] { named.prepare(as_request(gemm)); }),
              HasSubstr("failed its check"));

  // A new dispatcher believes the files, and checks anew where one is damaged.
  const auto note_with_failures_as = [&](std::string_view replacement) {
    for (const Path& path : verdicts()) {
      if (read_file(path).find("failed") != std::string::npos) write_file_atomically(path, replacement);
    }
    return Dispatcher(options()).prepare(as_request(gemm)).note();
  };
  EXPECT_THAT(note_with_failures_as("warpsmith verdict 1: failed\nas remembered"),
              HasSubstr("as remembered"));
  EXPECT_THAT(note_with_failures_as("warpsmith verdict 1: pass"), HasSubstr("elements wrong"));
}

TEST_P(FirstUse, AShortSumDoesNotClearAKernelWhoseLoopIsWrong) {
  const Gemm shallow = make_gemm(f32, 64, 64, 4);
  const KernelPlan plan = plan_problem({shallow}, device().info(), "tiled_64x64x16");
  test::miscompile(device().compiler(), plan, "while (remaining > 0)", "while (remaining > TILE_K)");
  const Dispatcher named = Dispatcher(options()).with_config({.dtype_a = "f32", .name = plan.config});
  EXPECT_THAT(test::error_of(ErrorKind::unsupported, [&] { named.prepare(as_request(shallow)); }),
              HasSubstr("failed its check"));
}

TEST_P(FirstUse, AProblemLargerThanTheDeviceIsCheckedOnASmallerOne) {
  const Gemm vast = make_gemm(f32, 200'000'001, 16, 520);
  EXPECT_EQ(Dispatcher(options()).prepare(as_request(vast)).note(), "");
  ASSERT_EQ(verdicts().size(), 1U);
  EXPECT_THAT(read_file(verdicts().front()), HasSubstr("passed"));
}

TEST_P(FirstUse, AnUnknownSettingIsRefused) {
  const test::ScopedVariable unknown("WARPSMITH_CHECK_KERNELS", "1");
  EXPECT_THAT(test::error_of(ErrorKind::bad_input, [&] { return Dispatcher(options()); }),
              HasSubstr("always or never"));
}

ON_CPU(FirstUse);
ON_GPU(FirstUse);

}  // namespace
}  // namespace warpsmith
