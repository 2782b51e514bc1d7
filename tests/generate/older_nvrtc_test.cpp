// What the NVRTC versions that PyTorch's wheels pin make of our Hopper kernels. ./dev installs them.
#include <utility>

#include "base/text/strings.hpp"
#include "device/runtimes.hpp"
#include "generate/core/resources.hpp"
#include "generate/generator.hpp"
#include "support/inspection_wheels.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Representative {
  const char* family;  ///< How its configurations' names begin.
  std::string line;
};

std::string layer(const char* layout, const char* words) {
  return fmt::format("{0} -n 32 -I {1} -f {1} -O {1}", words, layout);
}

/// One for each source file that multiplies with wgmma, and for each of the GEMM's schedules.
std::vector<Representative> representatives() {
  return {{"wgmma_128x256_coop", "gemm -t bf16 -transA false -transB true -m 4096 -n 4096 -k 4096"},
          {"wgmma_64x256_ping", "gemm -t f16 -transA true -transB false -m 4096 -n 4096 -k 512"},
          {"wgmma_64x64_solo", "gemm -t tf32 -transA false -transB true -m 512 -n 512 -k 512"},
          {"wgmma_128x128_coop", "gemm -t f32 -transA false -transB true -m 4096 -n 4096 -k 4096"},
          {"im2col", layer("NHWC", "convfp16 -F 1 -c 128 -k 128 -H 28 -W 28 -y 3 -x 3 -p 1 -q 1")},
          {"planes", layer("NCHW", "convfp16 -F 1 -c 256 -k 256 -H 14 -W 14 -y 3 -x 3 -p 1 -q 1")},
          {"planes", layer("NCHW", "convbfp16 -F 4 -c 256 -k 256 -H 14 -W 14 -y 3 -x 3 -p 1 -q 1")},
          {"stem", layer("NHWC", "convfp16 -F 1 -c 3 -k 64 -H 224 -W 224 -y 7 -x 7 -p 3 -q 3 -u 2 -v 2")},
          {"stem", layer("NCHW", "convbfp16 -F 4 -c 3 -k 64 -H 224 -W 224 -y 7 -x 7 -p 3 -q 3 -u 2 -v 2")}};
}

/// The parameter is NVRTC's version.
class OlderNvrtc : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const Path libraries = test::older_nvrtc(GetParam());
    disassembler_ = test::inspection_wheel("nvidia-cuda-nvdisasm") / "nvidia/cu13/bin/nvdisasm";
    if (!exists(libraries) || !exists(disassembler_)) {
      return test::skip_unless_required(
          "WARPSMITH_REQUIRE_NVRTC", "NVRTC " + GetParam() + " needs WARPSMITH_REQUIRE_NVRTC=1 ./dev test");
    }
    const std::string usual = environment("WARPSMITH_LIBRARY_PATH");
    setenv("WARPSMITH_LIBRARY_PATH", libraries.c_str(), 1);
    target_ = offline_target("sm_90");
    setenv("WARPSMITH_LIBRARY_PATH", usual.c_str(), 1);
    ASSERT_EQ(target_.compiler->version(), "NVRTC " + GetParam());
  }

  KernelPlan plan_of(const Representative& one) const {
    const Problem problem = parse_problem(one.line);
    for (const std::string& config : ranked_configs(problem, target_.device)) {
      if (config.starts_with(one.family)) return plan_problem(problem, target_.device, config);
    }
    fail(ErrorKind::failed, "no configuration of '{}' begins with {}", one.line, one.family);
  }

  KernelBinary compile(const KernelPlan& plan) const {
    return compile_cached(*target_.compiler, plan.source);
  }

  std::string assembly_of(const KernelBinary& binary) const {
    return test::run_program(
               {disassembler_, "--print-code", test::scratch_file("kernel.cubin", binary.image)})
        .out;
  }

  /// Whether some wgmma, which is HGMMA or the like, is still running when the next one starts. Where they
  /// are serialised, each is followed by a wait for all.
  static bool has_overlapping_wgmma(const std::string& assembly) {
    bool is_running = false;
    for (const std::string_view line : split(assembly, '\n')) {
      if (contains(line, "WARPGROUP.DEPBAR.LE gsb0, 0x0")) is_running = false;
      if (contains(line, "GMMA.") && std::exchange(is_running, true)) return true;
    }
    return false;
  }

 private:
  Path disassembler_;
  Target target_;
};

TEST_P(OlderNvrtc, NoFamilyIsSerialisedOrSpills) {
  for (const Representative& one : representatives()) {
    const KernelPlan plan = plan_of(one);
    SCOPED_TRACE(plan.config + " for " + one.line);
    const KernelBinary binary = compile(plan);
    const KernelResources resources = parse_resources(binary.log);
    EXPECT_EQ(resources.spill_bytes + resources.stack_bytes, 0);
    EXPECT_THAT(binary.log, Not(HasSubstr("(C75")));
    const std::string assembly = assembly_of(binary);
    EXPECT_TRUE(has_overlapping_wgmma(assembly));
    EXPECT_FALSE(contains(assembly, " STL") || contains(assembly, " LDL")) << "it uses local memory";
  }
}

TEST_P(OlderNvrtc, SumsWithNoInitialValueAreSerialised) {
  const std::string_view initialised = "Sums sums = {};";
  for (const std::size_t index : {0, 4}) {
    KernelPlan plan = plan_of(representatives().at(index));
    SCOPED_TRACE(plan.config);
    plan.source.text.replace(plan.source.text.rfind(initialised), initialised.size(), "Sums sums;");
    const KernelBinary binary = compile(plan);
    EXPECT_THAT(binary.log, HasSubstr("(C75"));
    const std::string assembly = assembly_of(binary);
    EXPECT_TRUE(contains(assembly, "GMMA."));
    EXPECT_FALSE(has_overlapping_wgmma(assembly));
  }
}

INSTANTIATE_TEST_SUITE_P(Cuda12, OlderNvrtc, testing::Values("12.4", "12.8"));

}  // namespace
}  // namespace warpsmith
