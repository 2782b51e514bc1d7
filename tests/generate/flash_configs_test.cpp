// The names of attention's tensor-core configurations, which of them are chosen, and how they compile.
#include "attention_cases.hpp"
#include "generate/generator.hpp"
#include "support/kinds.hpp"
#include "support/offline_hopper.hpp"

namespace warpsmith {
namespace flash_configs_test {
namespace {

using enum ElementType;
using testing::HasSubstr;

const DeviceInfo ampere{
    .arch = "sm_80", .compute_units = 108, .max_block_threads = 1024, .shared_bytes = 163 << 10};

Attention layer(ElementType type, std::int64_t depth, bool is_backward) {
  return {.type = type,
          .batch = 8,
          .query_heads = 16,
          .key_heads = 16,
          .queries = 2048,
          .keys = 2048,
          .key_depth = depth,
          .value_depth = depth,
          .is_backward = is_backward};
}

std::string refusal(const Attention& attention, const DeviceInfo& device, const std::string& config) {
  try {
    plan_problem(attention, device, config);
    return "";
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::unsupported);
    return error.what();
  }
}

TEST(FlashConfigs, ANameReadsBackAsItsConfiguration) {
  for (int seed = 0; seed < 40; ++seed) {
    test::AttentionDraws draws(seed);
    const FlashConfig config = draws.config(draws.variant(), test::hopper, seed % 4 == 0);
    const FlashConfig read = parse_flash_config(name(config)).value_or(FlashConfig{});
    EXPECT_EQ(read.passes, config.passes) << name(config);
    EXPECT_EQ(read.any_address, config.any_address) << name(config);
  }
}

TEST(FlashConfigs, OneThatCannotRunSaysWhy) {
  const Attention forward = layer(bf16, 128, false);
  EXPECT_EQ(refusal(forward, test::hopper, "flash_128x128_s2x1_turns"), "");
  for (const auto& [config, reason] : {std::pair{"flash_128x128", "is not a configuration's name"},
                                       {"flash_128x128_s2x1_pack_turns", "is not a configuration's name"},
                                       {"flash_128x128_s2x1_and_128x64_s2x1", "has one pass"},
                                       {"flash_96x128_s2x1", "64, 128, 192 or 256 rows"},
                                       {"flash_128x120_s2x1", "a multiple of 16"},
                                       {"flash_128x128_s2x1_b0", "at most 256 rows"},
                                       {"flash_128x128_s2x1_r0", "at least one part"},
                                       {"flash_128x128_s8x1", "bytes of shared memory"},
                                       {"flash_256x128_s2x1", "registers"},
                                       {"flash_64x128_s2x1_turns", "cannot take turns"}})
    EXPECT_THAT(refusal(forward, test::hopper, config), HasSubstr(reason)) << config;
  EXPECT_THAT(refusal(layer(bf16, 256, false), test::hopper, "flash_192x16_s2x1"),
              HasSubstr("that a thread starts with"));
  EXPECT_THAT(refusal(forward, ampere, "flash_128x128_s2x1"), HasSubstr("needs Hopper"));
}

TEST(FlashConfigs, EveryListedConfigurationRunsAndTheFirstUsesTheTensorCores) {
  for (int seed = 0; seed < 60; ++seed) {
    test::AttentionDraws draws(seed);
    const Attention attention = draws.sized(draws.variant(), 5000);
    const DeviceInfo& device = seed % 3 == 0 ? ampere : test::hopper;
    const std::vector<std::string> configs = ranked_configs(attention, device);
    // The pieces of deeper heads need more shared memory than sm_80 has.
    if (&device != &ampere || attention.type != f32 ||
        std::max(attention.key_depth, attention.value_depth) <= 128) {
      EXPECT_THAT(configs.at(0), testing::StartsWith("flash")) << device.arch << ' ' << attention.line();
    }
    for (const std::string& config : configs)
      EXPECT_EQ(refusal(attention, device, config), "") << attention.line();
  }
}

TEST(FlashConfigs, SizesAndMasksAreArgumentsAndNotSource) {
  Attention attention = layer(bf16, 64, false);
  const std::string source = plan_problem(attention, test::hopper, "flash_192x128_s2x1").source.text;
  attention.batch = attention.key_heads = 1;
  attention.queries = 77;
  attention.keys = 1001;
  attention.scale = 0.3F;
  attention.window = 100;
  attention.is_causal = attention.heads_inside = attention.returns_lse = true;
  EXPECT_TRUE(plan_problem(attention, test::hopper, "flash_192x128_s2x1").source.text == source);
}

/// The largest tiles leave ptxas a few words short, which it spills outside the products.
TEST(FlashConfigs, TheChosenKernelsHaveNoSerialisedProductsAndFewSpills) {
  if (!test::offline_hopper()) return;
  for (const auto& [arch, type, depth] : {std::tuple{"sm_90", bf16, 64},
                                          {"sm_90", f16, 128},
                                          {"sm_90", bf16, 256},
                                          {"sm_90", f32, 64},
                                          {"sm_90", f32, 128},
                                          {"sm_80", bf16, 128},
                                          {"sm_120", f32, 64}}) {
    const Target target = offline_target(arch);
    for (const bool is_backward : {false, true}) {
      const KernelPlan plan = plan_problem(layer(type, depth, is_backward), target.device);
      const KernelBinary binary = compile_cached(*target.compiler, plan.source);
      EXPECT_LE(parse_resources(binary.log).spill_bytes, 64)
          << plan.config << " on " << arch << " at " << depth;
      EXPECT_THAT(binary.log, testing::Not(HasSubstr("(C75"))) << plan.config;
    }
  }
}

}  // namespace
}  // namespace flash_configs_test
}  // namespace warpsmith
