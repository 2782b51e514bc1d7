#include "dispatch/selection.hpp"

#include "base/arithmetic.hpp"
#include "dispatch/operation.hpp"
#include "generate/generator.hpp"
#include "generate/wgmma/wgmma_config.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using testing::HasSubstr;

const DeviceInfo hopper{.arch = "sm_90",
                        .compute_units = 132,
                        .max_clock_mhz = 1980,
                        .max_block_threads = 1024,
                        .cache_bytes = 50 * mebibyte,
                        .shared_bytes = 227 * kibibyte};
const Problem problem{make_gemm(ElementType::f16, 2048, 2048, 2048)};

Selection choose(int alignment_bytes, std::optional<KernelConfig> config = {}) {
  return Selector{hopper, std::make_shared<TuningTable>(), std::move(config)}.select(problem,
                                                                                     alignment_bytes);
}

TEST(Selection, GivesUpOnAFamilyWhoseKernelsKeepFailing) {
  const Selector selector{hopper, std::make_shared<TuningTable>(), {}};
  std::vector<std::string> tried;
  const Selection selection = selector.select(problem, full_alignment_bytes, [&](const KernelPlan& plan) {
    tried.push_back(plan.config);
    return plan.config.starts_with("wgmma") ? Clearance{false, plan.config + " is wrong"} : Clearance{};
  });
  EXPECT_EQ(tried.size(), 9U);
  EXPECT_EQ(selection.plan.config, tried.back());
  EXPECT_EQ(selection.note, tried.front() + " is wrong; 8 kernels failed in all");
}

TEST(Selection, FallsBackToTheBestKernelThatTheAlignmentAllows) {
  const Selection best = choose(full_alignment_bytes);
  EXPECT_EQ(best.plan.config, ranked_configs(problem, hopper).front());
  EXPECT_EQ(best.note, "");
  ASSERT_GT(best.plan.alignment_bytes, 2);
  EXPECT_EQ(choose(best.plan.alignment_bytes).plan.config, best.plan.config);

  const Selection fallback = choose(2);
  EXPECT_LE(fallback.plan.alignment_bytes, 2);
  EXPECT_LE(fallback.better_alignment_bytes, best.plan.alignment_bytes);
  EXPECT_THAT(fallback.note, HasSubstr(best.plan.config));
  for (const std::string& config : ranked_configs(problem, hopper)) {
    if (config == fallback.plan.config) break;
    EXPECT_GT(plan_problem(problem, hopper, config).alignment_bytes, 2) << config;
  }
}

TEST(Selection, ANamedConfigurationIsNeverReplaced) {
  const KernelConfig named{.name = choose(full_alignment_bytes).plan.config};
  EXPECT_EQ(choose(full_alignment_bytes, named).plan.config, named.name);
  EXPECT_THAT(test::error_of(ErrorKind::unsupported, [&] { choose(2, named); }), HasSubstr("multiples of"));
}

TEST(Selection, ATileSteersTheChoiceWithinTheBestFamily) {
  const std::string best = choose(full_alignment_bytes).plan.config;
  for (const int side : {64, 128}) {
    const std::string chosen =
        choose(full_alignment_bytes, KernelConfig{.tile_m = side, .tile_n = side, .tile_k = 16}).plan.config;
    EXPECT_THAT(chosen, testing::StartsWith(best.substr(0, best.find('_'))));
    EXPECT_THAT(chosen, HasSubstr(fmt::format("_{0}x{0}", side)));
  }
}

TEST(Selection, ComposableKernelsExampleGetsItsTileInEachType) {
  for (const ElementType type : {ElementType::f16, ElementType::bf16, ElementType::f32}) {
    const KernelConfig config{.dtype_a = std::string(name(type)),
                              .tile_m = 128,
                              .tile_n = 128,
                              .tile_k = 32,
                              .pipeline = "compv4",
                              .scheduler = "intrawave"};
    const Selector selector{hopper, std::make_shared<TuningTable>(), config};
    for (const std::int64_t side : {1024, 2048}) {
      EXPECT_THAT(selector.select({make_gemm(type, side, side, side)}, full_alignment_bytes).plan.config,
                  HasSubstr("mma_128x128"));
    }
  }
}

TEST(Selection, ASchedulerChoosesHowWarpgroupsShareTiles) {
  const auto chosen = [](const char* scheduler) {
    return choose(full_alignment_bytes, KernelConfig{.tile_m = 128, .tile_n = 128, .scheduler = scheduler})
        .plan.config;
  };
  EXPECT_THAT(chosen("intrawave"), testing::StartsWith("wgmma_128x128_coop_"));
  EXPECT_THAT(chosen("interwave"), testing::StartsWith("wgmma_128x128_ping_"));
}

TEST(Selection, APipelineChoosesAmongTheRingsOfOneKernel) {
  const Problem small{make_gemm(ElementType::f16, 512, 512, 512)};
  const auto chosen = [&](const char* pipeline) {
    const KernelConfig config{.tile_m = 64, .tile_n = 64, .pipeline = pipeline};
    return Selector{hopper, std::make_shared<TuningTable>(), config}
        .select(small, full_alignment_bytes)
        .plan.config;
  };
  const WgmmaConfig deep = parse_wgmma_config(chosen("mem")).value();
  WgmmaConfig shallow = parse_wgmma_config(chosen("compv3")).value();
  EXPECT_GT(deep.stages, shallow.stages);
  std::tie(shallow.stages, shallow.prefetches) = std::tie(deep.stages, deep.prefetches);
  EXPECT_EQ(name(shallow), name(deep));
  EXPECT_EQ(chosen("compv4"), chosen(""));
}

TEST(Selection, AlignmentIsThatOfTheWorstOperandInUse) {
  const auto at = [](std::uintptr_t address) { return reinterpret_cast<void*>(address); };
  Gemm gemm = make_gemm(ElementType::f16, 8, 8, 8);
  const Tensors tensors{at(4096), at(4096 + 48), at(2), at(8192)};
  EXPECT_EQ(alignment_of({}, gemm.signature()), full_alignment_bytes);
  EXPECT_EQ(alignment_of(tensors, gemm.signature()), 16);
  gemm.epilogue.beta = 1;
  EXPECT_EQ(alignment_of(tensors, gemm.signature()), 2);
}

}  // namespace
}  // namespace warpsmith
