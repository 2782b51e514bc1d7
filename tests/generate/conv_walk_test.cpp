#include "generate/conv/conv_walk.hpp"

#include <set>

#include "conv_configs.hpp"
#include "generate/conv/pointwise_conv.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using test::conv_of, test::hopper;
using testing::HasSubstr;

TEST(Divisor, IsExactForEvery31BitDividendThatIsHard) {
  std::mt19937 random(1);
  for (int i = 0; i < 20000; ++i) {
    const std::uint32_t value = i < 4000 ? i + 1 : 1 + (random() >> (1 + random() % 31));
    const Divisor by = divisor(value);
    const std::uint32_t last_multiple = INT32_MAX / value * value;
    for (const std::uint32_t dividend :
         {0U, value - 1, last_multiple - (last_multiple > 0 ? 1 : 0), last_multiple, 0x7fffffffU})
      ASSERT_EQ(std::uint64_t{dividend} * 2 * by.multiplier >> 32 >> by.shift, dividend / value) << value;
  }
}

TEST(ConvWalk, BackwardPhasesMakeExactlyTheForwardProducts) {
  std::mt19937 random(2);
  for (int i = 0; i < 500; ++i) {
    Conv conv = plain(test::random_conv(ElementType::f16, random));
    conv.direction = Direction::bwd;
    const ConvAxis& axis = conv.h;
    // Each is a position of x, a tap and a position of y.
    std::multiset<std::array<std::int64_t, 3>> forward, walked;
    for (std::int64_t y = 0; y < conv.output(axis); ++y) {
      for (std::int64_t tap = 0; tap < axis.filter; ++tap) {
        const std::int64_t x = y * axis.stride - axis.pad + tap * axis.dilation;
        if (x >= 0 && x < axis.input) forward.insert({x, tap, y});
      }
    }
    const WalkAxis down = walk_of(conv).down;
    for (std::int64_t x = 0; x < axis.input; ++x) {
      const auto phase = static_cast<std::size_t>(x % axis.stride);
      ASSERT_GE(down.first_offset[phase], 0);
      for (std::int64_t j = 0; j < down.taps[phase]; ++j) {
        const std::int64_t y =
            down.start + x / axis.stride + down.first_offset[phase] + j * down.tap_distance;
        if (y >= 0 && y < conv.output(axis)) walked.insert({x, down.first_tap[phase] + j * down.tap_step, y});
      }
    }
    ASSERT_EQ(walked, forward) << conv.line();
  }
}

TEST(ConvConfigs, EveryOneConsideredIsValidAndKeepsItsName) {
  std::mt19937 random(3);
  std::size_t seen = 0;
  for (int i = 0; i < 30; ++i) {
    const Conv conv = plain(test::random_conv(i % 2 == 0 ? ElementType::f16 : tf32, random, 4));
    for (const ConvConfig& config : im2col_configs(conv, hopper)) {
      ASSERT_EQ(im2col_obstacle(config, conv, hopper), "") << name(config);
      ASSERT_EQ(parse_conv_config(name(config)), config);
      ++seen;
    }
    for (const GatherConfig& config : gather_configs(conv, hopper))
      ASSERT_EQ(parse_gather_config(name(config)), config);
  }
  EXPECT_GT(seen, 1000U);
}

TEST(ConvConfigs, EveryRefusalSaysWhy) {
  const auto refusal = [](const std::string& config, const std::string& flags) {
    const Conv conv = conv_of("convfp16 -n 2 -H 8 -W 8 -c 64 -k 64 " + flags);
    return test::error_of(ErrorKind::unsupported, [&] { plan_problem({conv}, hopper, config); });
  };
  const std::string tile = "im2col_64x64_solo_s4_c1x1";
  EXPECT_THAT(refusal(tile, "-F 1 -g 2"), HasSubstr("one group"));
  EXPECT_THAT(refusal(tile, "-F 1 -u 9"), HasSubstr("strides up to 8"));
  EXPECT_THAT(refusal(tile, "-F 1 -p 129"), HasSubstr("reach"));
  EXPECT_THAT(refusal(tile + "_fold", "-F 1"), HasSubstr("64 bytes"));
  EXPECT_THAT(refusal(tile + "_swap", "-F 4"), HasSubstr("no swap"));
  EXPECT_THAT(refusal(tile + "_r2", "-F 2"), HasSubstr("only backward-weight"));
  EXPECT_THAT(refusal(tile + "_r99", "-F 4"), HasSubstr("too few"));
  EXPECT_THAT(refusal(tile + "_k2", "-F 1"), HasSubstr("not a name"));
  EXPECT_THAT(refusal(tile + "_pick", "-F 1 -I NHWC"), HasSubstr("channels-first"));
  EXPECT_THAT(refusal(tile + "_b4x1", "-F 1"), HasSubstr("must divide"));
  EXPECT_THAT(refusal(tile + "_b0x1", "-F 1"), HasSubstr("must divide"));
  EXPECT_THAT(refusal(tile + "_b2x1", "-F 1 -l 2"), HasSubstr("dilation"));
  EXPECT_THAT(refusal(tile + "_b2x1", "-F 2 -u 4"), HasSubstr("multiple of the stride"));
  EXPECT_THAT(refusal(tile + "_b2x1", "-F 4"), HasSubstr("no blocks"));
  const std::string gather = "gather_mma_64x64x32_w2x2_s4";
  EXPECT_THAT(refusal(gather, "-F 2 -u 9"), HasSubstr("strides up to 8"));
  EXPECT_THAT(refusal(gather, "-F 1 -y 30 -p 15"), HasSubstr("at most 30"));
  EXPECT_THAT(refusal(gather + "_r2", "-F 1"), HasSubstr("only backward-weight"));
  EXPECT_THAT(refusal(gather + "_r99", "-F 4"), HasSubstr("too few"));
  EXPECT_THAT(refusal(gather + "_k2", "-F 1"), HasSubstr("not a name"));
  EXPECT_THAT(refusal("gather_fma_64x64x16_w2x2_s4", "-F 1"), HasSubstr("takes f32"));
  EXPECT_THAT(refusal("gemm_wgmma_64x64_solo_s4_c1x1", "-F 1 -y 3 -x 3"), HasSubstr("1x1"));
  EXPECT_THAT(refusal("gemm_wgmma_64x64_solo_s4_c1x1", "-F 4 -y 1 -x 1"), HasSubstr("each image"));
}

TEST(ConvConfigs, StrictF32CanBeOneLaunchInEitherLayout) {
  for (const char* flags : {"-F 1", "-F 2", "-F 1 -I NHWC -f NHWC -O NHWC", "-F 2 -g 4 -I NHWC"}) {
    const Conv conv =
        conv_of(fmt::format("conv {} -n 64 -c 128 -k 128 -H 28 -W 28 -p 1 -q 1 -u 2 -v 2", flags));
    for (const char* config : {"gather_fma_64x64x16_w2x2_s4", "gather_mma_64x64x32_w2x2_s3"})
      EXPECT_EQ(plan_problem({conv}, hopper, config).launches.size(), 1U) << config;
    EXPECT_THAT(plan_problem({conv}, hopper).config,
                testing::StartsWith(conv.groups == 1 ? "im2col" : "gather"));
  }
}

TEST(ConvConfigs, AStridedPointwiseLayerCopiesOnlyThePixelsThatItReads) {
  const Conv conv = conv_of("convfp16 -F 1 -n 64 -c 256 -k 512 -H 56 -W 56 -y 1 -x 1 -u 2 -v 2");
  const std::string config = im2col_estimates(conv, hopper).front().config;
  EXPECT_EQ(plan_problem({conv}, hopper, config).workspace_bytes, conv.input_elements() * 2 / 4);
}

TEST(ConvConfigs, ChannelsLastLayersAreReadInPlace) {
  for (const char* direction : {"1", "2"}) {
    const Conv conv =
        conv_of(fmt::format("convfp16 -F {} -I NHWC -f NHWC -O NHWC -n 64 -c 128 -k 128 -H 28 -W 28 -y 3 -x "
                            "3 -p 1 -q 1 -u 2 -v 2",
                            direction));
    const KernelPlan plan = plan_problem({conv}, hopper);
    EXPECT_THAT(plan.config, testing::StartsWith("im2col"));
    EXPECT_EQ(plan.launches.size(), 1U);
    EXPECT_EQ(plan.workspace_bytes, 0);
  }
}

}  // namespace
}  // namespace warpsmith
