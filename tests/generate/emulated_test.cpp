// The CUDA kernels' own source, run by the emulator and judged by the checker.
#include "conv_configs.hpp"
#include "cuda_cases.hpp"
#include "emulator/emulator.hpp"
#include "support/checks.hpp"
#include "support/devices.hpp"

namespace warpsmith {
namespace {

using testing::HasSubstr;

/// So few SMs that a persistent block gets several tiles of a small problem.
const DeviceInfo small_hopper{
    .arch = "sm_90", .compute_units = 4, .max_block_threads = 1024, .shared_bytes = 227 << 10};
const DeviceInfo small_ampere{
    .arch = "sm_80", .compute_units = 4, .max_block_threads = 1024, .shared_bytes = 163 << 10};

class EmulatedKernels : public test::DeviceTest {
 protected:
  template <typename Check>
  std::string fault_of(const KernelPlan& plan, const DeviceInfo& target, Check check) {
    try {
      return check(*emulator::bind_plan(plan, target, device())).fault;
    } catch (const Error& error) {
      return error.what();
    }
  }

  void expect_correct(const Conv& conv, const std::string& config, const DeviceInfo& target = small_hopper) {
    const KernelPlan plan = plan_problem({conv}, target, config);
    EXPECT_EQ(fault_of(plan, target,
                       [&](Launchable& kernel) { return test::check_problem(device(), conv, kernel); }),
              "")
        << plan.config << " for " << conv.line();
  }

  void expect_sweep_correct(test::DrawCase draw) {
    const auto [part, parts] = test::sweep_part();
    for (int index = part; index < test::sweep_length(6); index += parts) {
      const auto [conv, config] = draw(index, small_hopper);
      expect_correct(conv, config);
    }
  }

  std::string fault_of(const KernelPlan& plan, const Gemm& gemm) {
    return fault_of(plan, small_hopper,
                    [&](Launchable& kernel) { return test::check_problem(device(), gemm, kernel); });
  }
};

TEST_P(EmulatedKernels, ASweepOfGemmsIsRight) {
  const auto [part, parts] = test::sweep_part();
  for (int index = part; index < test::sweep_length(12); index += parts) {
    std::mt19937 random(index);
    const test::CudaVariant variant = test::cuda_variant(random);
    Gemm gemm;
    do {
      gemm = test::sized_gemm(variant, random);
    } while (gemm.batch * std::max<std::int64_t>(gemm.m, 64) * std::max<std::int64_t>(gemm.n, 64) * gemm.k >
             1 << 23);
    const std::vector<std::string> configs = test::considered_configs(gemm, small_hopper, index % 2 == 0);
    const KernelPlan plan = plan_problem({gemm}, small_hopper, configs.at(random() % configs.size()));
    EXPECT_EQ(fault_of(plan, gemm), "") << plan.config << " on " << test::describe(gemm);
  }
}

TEST_P(EmulatedKernels, StaggeredConsumersAreRightOverSeveralTiles) {
  // Blocks take two tiles or one, whose steps just miss the ring's length, fill it, or go round it.
  for (const int k : {128, 192, 320}) {
    const Gemm gemm = make_gemm(ElementType::bf16, 260, 250, k, false, true);
    for (const char* config : {"wgmma_128x128_coop_s3_c1x1_p2", "wgmma_128x128_coop_s3_c2x1_p9"})
      EXPECT_EQ(fault_of(plan_problem({gemm}, small_hopper, config), gemm), "") << config << " with k " << k;
  }
}

TEST_P(EmulatedKernels, ASweepOfConvolutionsIsRight) {
  const auto [part, parts] = test::sweep_part();
  for (int index = part; index < test::sweep_length(12); index += parts) {
    const Conv conv = test::sweep_case(index, true);
    for (const std::string& config : test::unlikely_configs(conv, index, small_hopper))
      expect_correct(conv, config);
  }
}

TEST_P(EmulatedKernels, ASweepOfPlanesIsRight) { expect_sweep_correct(test::planes_case); }
TEST_P(EmulatedKernels, ASweepOfStemsIsRight) { expect_sweep_correct(test::stem_case); }

TEST_P(EmulatedKernels, EachArrangementIsRight) {
  for (const auto& [line, config] : test::arrangement_cases()) expect_correct(test::conv_of(line), config);
}

TEST_P(EmulatedKernels, AmperesChoiceForALongSumIsRight) {
  for (const char* verb : {"convfp16 -F 1", "conv -F 4"}) {
    const Conv conv = test::conv_of(fmt::format("{} -n 4 -c 264 -k 16 -H 9 -W 9 -y 3 -x 3 -p 1 -q 1", verb));
    EXPECT_THAT(ranked_configs({conv}, small_ampere).front(), testing::StartsWith("gather"));
    expect_correct(conv, {}, small_ampere);
  }
}

TEST_P(EmulatedKernels, PlantedFaultsAreFound) {
  const Gemm gemm = make_gemm(ElementType::f16, 60, 64, 256);
  const auto fault_with = [&](const std::string& config, std::string_view right, std::string_view wrong) {
    KernelPlan plan = plan_problem({gemm}, small_hopper, config);
    plan.source.text.replace(plan.source.text.rfind(right), right.size(), wrong);
    return fault_of(plan, gemm);
  };
  const std::string mma = "mma_64x64x32_w2x2_s4";
  EXPECT_NE(fault_with(mma, "wait_for_copies<Config::stages - 2>", "wait_for_copies<Config::stages - 1>"),
            "");
  EXPECT_NE(fault_with(mma, "__syncthreads();\n        reading", "reading"), "");
  EXPECT_THAT(fault_with(mma, "from + byte,", "from + byte + 2,"), HasSubstr("not a multiple of 16"));
  EXPECT_THAT(fault_with(mma, "row >= rows_left || ", ""), HasSubstr("outside every operand"));
  EXPECT_THAT(fault_with("wgmma_64x64_solo_s2_c1x1", "if (step > 0) shared.release(previous_stage);", ""),
              HasSubstr("waits for ever"));
}

ON_CPU(EmulatedKernels);

}  // namespace
}  // namespace warpsmith
