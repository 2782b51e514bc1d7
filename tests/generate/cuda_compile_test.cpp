#include <set>

#include "cuda_cases.hpp"
#include "generate/core/resources.hpp"
#include "generate/wgmma/wgmma_source.hpp"
#include "support/devices.hpp"
#include "support/offline_hopper.hpp"

namespace warpsmith {
namespace {

using enum ElementType;

TEST(Resources, ReadsTheLargestOfEach) {
  const KernelResources resources = parse_resources(
      "    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
      "ptxas info    : Used 168 registers, used 1 barriers, 16384 bytes smem\n"
      "    24 bytes stack frame, 20 bytes spill stores, 36 bytes spill loads\nptxas info    : Used 32 "
      "registers\n");
  EXPECT_EQ(
      std::tuple(resources.registers, resources.shared_bytes, resources.spill_bytes, resources.stack_bytes),
      std::tuple(168, 16384, 20, 24));
  test::error_of(ErrorKind::failed, [] { parse_resources(""); });
}

/// The parameter is a quarter of the work, so that these can run side by side.
class CudaCompile : public testing::TestWithParam<int> {
 protected:
  void SetUp() override { test::offline_hopper(); }

  static void expect_clean(const Target& target, const Gemm& gemm, const std::string& config) {
    const KernelBinary binary =
        compile_cached(*target.compiler, plan_problem({gemm}, target.device, config).source);
    const KernelResources resources = parse_resources(binary.log);
    const std::string what = config + " on " + target.device.arch + " for " + test::describe(gemm);
    EXPECT_EQ(resources.spill_bytes + resources.stack_bytes, 0) << what;
    // These remarks mean that ptxas had to move or serialise a wgmma's registers.
    EXPECT_FALSE(binary.log.find("(C75") != std::string::npos) << what << '\n' << binary.log;
  }

  static Gemm transposed(InputType type, std::int64_t size, int transposes) {
    return make_gemm(type, size, size, size, (transposes & 1) != 0, (transposes & 2) != 0);
  }
  static Target other_target() {
    return offline_target(std::array{"sm_80", "sm_89", "sm_100", "sm_120"}.at(GetParam()));
  }
};

TEST_P(CudaCompile, TheSweepIsFreeOfSpills) {
  const Target target = offline_target("sm_90");
  for (int group = GetParam(); group < test::sweep_length(320) / test::cases_per_group; group += 4) {
    for (const auto& [gemm, config] : test::cuda_group(group, target.device))
      expect_clean(target, gemm, config);
  }
}

TEST_P(CudaCompile, EveryTileIsFreeOfSpills) {
  const Target target = offline_target("sm_90");
  std::set<std::string> tiles;
  for (const auto& [type, wgmma] : {std::pair{f16, true}, {bf16, false}, {f32, false}, {f32, true}}) {
    for (const std::string& config :
         test::considered_configs(transposed(type, 4096, 0), target.device, wgmma)) {
      const std::string tile = config.substr(0, config.find("_s", config.find("_solo") + 2));
      if (tiles.insert(std::string(name(type)) + tile).second && std::ssize(tiles) % 4 == GetParam())
        expect_clean(target, transposed(type, 4096, static_cast<int>(tiles.size() / 4)), config);
    }
  }
  EXPECT_GT(tiles.size(), 40U);
}

TEST_P(CudaCompile, OtherArchitecturesGetTensorCoresWithoutSpills) {
  const Target target = other_target();
  int transposes = GetParam();
  for (const InputType type : test::Types{f32, tf32, f16, bf16, fp8, i8}) {
    for (const std::int64_t size : {65, 4096}) {
      const Gemm gemm = transposed(type, size, ++transposes);
      const std::string config = ranked_configs({gemm}, target.device).front();
      const bool too_old = type == fp8 && target.device.arch == "sm_80";
      // Only on these are six bf16 products faster than an FMA.
      const bool pieces_pay =
          size == 4096 && (target.device.arch == "sm_80" || target.device.arch == "sm_100");
      EXPECT_THAT(config, testing::StartsWith(too_old                      ? "tiled"
                                              : type == f32 && !pieces_pay ? "fma"
                                                                           : "mma"));
      expect_clean(target, gemm, config);
    }
  }
}

TEST_P(CudaCompile, ThePlainKernelIsFreeOfSpills) {
  const Target target = other_target();
  for (const ElementType type : {f32, f16, bf16, fp8, bf8, i8}) {
    for (const char* config : {"tiled_128x128x8", "tiled_64x64x16"})
      expect_clean(target, transposed(type, 65, GetParam()), config);
  }
}

TEST_P(CudaCompile, OneKernelCanHoldTwoProducts) {
  const Target target = offline_target("sm_90");
  const auto product = [&](const Gemm& gemm, std::string_view name) {
    const WgmmaConfig config = parse_wgmma_config(name).value();
    return wgmma_settings(config, gemm, lay_out(config, gemm, target.device));
  };
  KernelSource source =
      Settings()
          .nest("First", product(transposed(f16, 512, GetParam()), "wgmma_64x128_solo_s3_c1x1"))
          .nest("Second", product(transposed(tf32, 512, 3), "wgmma_128x64_solo_s2_c1x1"))
          .source("cuda/wgmma_multiply.cuh");
  source.text += R"(
    template <typename Product>
    FUNCTION void multiply(u32 memory, int steps, float* out) {
      typename Ring<Product>::Sums sums = {};
      typename Ring<Product>::Position position;
      multiply_tile(sums, Ring<Product>{memory}, position, steps, 0, [](int) {}, [] {});
      *out = sums[0][0];
    }
    extern "C" __global__ void both(int steps, float* out) {
      multiply<Config::First>(0, steps, out);
      multiply<Config::Second>(Config::First::shared_bytes, steps, out + 1);
    })";
  const KernelResources resources = parse_resources(compile_cached(*target.compiler, source).log);
  EXPECT_GT(resources.registers, 64);
  EXPECT_EQ(resources.spill_bytes, 0);
}

INSTANTIATE_TEST_SUITE_P(Nvrtc, CudaCompile, testing::Range(0, 4));

}  // namespace
}  // namespace warpsmith
