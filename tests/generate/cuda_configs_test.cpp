#include "cuda_cases.hpp"
#include "support/kinds.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using enum ElementType;
using testing::HasSubstr;

using test::hopper;
const DeviceInfo ampere{
    .arch = "sm_80", .compute_units = 108, .max_block_threads = 1024, .shared_bytes = 163 * kibibyte};

std::string refusal(const std::string& config, const Gemm& gemm = make_gemm(f16, 512, 512, 512),
                    const DeviceInfo& device = hopper) {
  return test::error_of(ErrorKind::unsupported, [&] { plan_problem({gemm}, device, config); });
}

TEST(CudaConfigs, NamesRoundTrip) {
  const Gemm gemm = make_gemm(bf16, 128, 512, 4096);
  for (const WgmmaConfig& config : wgmma_configs(gemm, hopper))
    EXPECT_EQ(parse_wgmma_config(name(config)), config);
  for (const AsyncConfig& config : async_configs(true, gemm, hopper))
    EXPECT_EQ(parse_async_config(name(config)), config);
}

TEST(CudaConfigs, AMalformedNameIsNeverReadAsAnother) {
  for (const char* bad :
       {"", "wgmma", "wgmma_128_coop_s4_c1x1", "wgmma_128x256_both_s4_c1x1", "x_128x256_coop_s4_c1x1",
        "wgmma_128x256_coop_s4_c1x1_", "wgmma_128x256_coop_s4_c1x1_k1", "wgmma_128x256_coop_s04_c1x1",
        "wgmma_128x256_coop_s4294967300_c1x1", "wgmma_128x256_coop_s4_c1x1_p-1", "mma_128x128_w2x2_s4",
        "mma_128x128x32_w2x2_s4_k2_k2"}) {
    EXPECT_FALSE(parse_wgmma_config(bad) || parse_async_config(bad)) << bad;
  }
}

TEST(CudaConfigs, EveryWgmmaRefusalSaysWhy) {
  EXPECT_THAT(refusal("wgmma_64x64_coop_s4_c1x1"), HasSubstr("multiple of 128"));
  EXPECT_THAT(refusal("wgmma_64x24_solo_s4_c1x1"), HasSubstr("multiple of 16"));
  EXPECT_THAT(refusal("wgmma_256x256_coop_s2_c1x1"), HasSubstr("registers"));
  EXPECT_THAT(refusal("wgmma_128x256_coop_s4_c1x1", make_gemm(fp8, 512, 512, 512)), HasSubstr("registers"));
  EXPECT_THAT(refusal("wgmma_128x256_coop_s5_c1x1"), HasSubstr("shared memory"));
  EXPECT_THAT(refusal("wgmma_128x256_coop_s4_c3x1"), HasSubstr("cluster"));
  EXPECT_THAT(refusal("wgmma_64x64_solo_s4_c2x1_k2"), HasSubstr("needs c1x1"));
  EXPECT_THAT(refusal("wgmma_64x64_solo_s4_c1x1_k0"), HasSubstr("2 to 8"));
  EXPECT_THAT(refusal("wgmma_64x64_solo_s4_c1x1_k4", make_gemm(f16, 512, 512, 192)), HasSubstr("3 steps"));
  EXPECT_THAT(refusal("wgmma_64x64_ping_s4_c1x1", make_gemm(f32, 512, 512, 512)), HasSubstr("solo or coop"));
  EXPECT_THAT(refusal("wgmma_64x64_solo_s4_c1x1", make_gemm(f16, 512, 512, 512), ampere),
              HasSubstr("Hopper"));
  EXPECT_THAT(refusal("fastest"), HasSubstr("not a configuration"));
}

TEST(CudaConfigs, EveryAsyncRefusalSaysWhy) {
  EXPECT_THAT(refusal("mma_128x128x32_w3x2_s4"), HasSubstr("warps"));
  EXPECT_THAT(refusal("mma_96x128x32_w2x2_s4"), HasSubstr("powers of two"));
  EXPECT_THAT(refusal("mma_128x128x16_w2x2_s4"), HasSubstr("32, 64 or 128"));
  EXPECT_THAT(refusal("mma_256x256x32_w2x2_s4"), HasSubstr("registers"));
  EXPECT_THAT(refusal("mma_128x128x128_w2x2_s8"), HasSubstr("shared memory"));
  EXPECT_THAT(refusal("mma_64x64x32_w2x2_s4_k2", make_gemm(f16, 512, 512, 512), ampere), HasSubstr("sm_90"));
  EXPECT_THAT(refusal("mma_64x64x64_w2x2_s4", make_gemm(fp8, 512, 512, 512), ampere), HasSubstr("sm_89"));
  EXPECT_THAT(refusal("fma_128x128x8_w2x2_s4"), HasSubstr("f32 inputs"));
  EXPECT_THAT(refusal("mma_16x32x32_w1x2_s2_k8", make_gemm(f16, 1, 1, 256, false, true, 400'000'000)),
              HasSubstr("31 bits"));
}

TEST(CudaConfigs, EachProblemGetsTheFastestFamilyThatCanRunIt) {
  const auto family = [](InputType type, const DeviceInfo& device) {
    const std::string config = plan_problem({make_gemm(type, 4095, 4097, 4099)}, device).config;
    return config.substr(0, config.find('_'));
  };
  for (const InputType type : test::Types{f32, f16x3, f16, bf16, tf32, i8, fp8})
    EXPECT_EQ(family(type, hopper), "wgmma");
  EXPECT_EQ(family(bf16, ampere), "mma");
  EXPECT_EQ(family(fp8, ampere), "tiled");
}

TEST(CudaConfigs, OnlyOperandsThatWgmmaCannotReadAreRepacked) {
  const auto workspace = [](const Gemm& gemm, const std::string& suffix = {}) {
    const KernelPlan plan = plan_problem({gemm}, hopper, "wgmma_128x128_coop_s4_c1x1" + suffix);
    EXPECT_EQ(plan.launches.size(), plan.workspace_bytes > 0 ? 2U : 1U);
    return plan.workspace_bytes;
  };
  EXPECT_EQ(workspace(make_gemm(bf16, 1024, 512, 769, true)), 0) << "769 is no pitch here";
  EXPECT_EQ(workspace(make_gemm(bf16, 1024, 512, 769)), 1024 * 832 * 2) << "A, in rows of whole cache lines";
  EXPECT_EQ(workspace(make_gemm(i8, 1024, 512, 768, true, true)), 0) << "A goes through registers";
  EXPECT_EQ(workspace(make_gemm(i8, 1024, 512, 768)), 512 * 768) << "B, transposed";
  EXPECT_EQ(workspace(make_gemm(i8, 1024, 512, 768), "_swap"), 0) << "B goes through registers";
  Gemm shared = make_gemm(i8, 1024, 512, 768, false, false, 5);
  shared.stride_b = 0;
  EXPECT_EQ(workspace(shared), 512 * 768) << "one B for the batch";
}

TEST(CudaConfigs, EveryFamilyHasOneForOperandsAtAnyAddress) {
  for (const auto& [type, device] :
       {std::pair<InputType, DeviceInfo>{bf16, hopper}, {i8, hopper}, {f32, hopper}, {tf32, ampere}}) {
    const Problem problem{make_gemm(type, 4096, 4096, 4096)};
    const std::vector<std::string> ranked = ranked_configs(problem, device);
    const auto first =
        std::ranges::find_if(ranked, [&, &target = device, bytes = size_bytes(type)](const auto& config) {
          return plan_problem(problem, target, config).alignment_bytes <= bytes;
        });
    ASSERT_NE(first, ranked.end());
    EXPECT_THAT(*first, testing::EndsWith("_any"));
  }
}

TEST(CudaConfigs, SourceDoesNotDependOnSizes) {
  for (const char* config : {"wgmma_128x128_coop_s4_c1x1", "mma_128x128x32_w2x2_s4"}) {
    EXPECT_EQ(plan_problem({make_gemm(f16, 64, 64, 64)}, hopper, config).source.text,
              plan_problem({make_gemm(f16, 999, 4096, 128, false, false, 7)}, hopper, config).source.text);
  }
}

}  // namespace
}  // namespace warpsmith
