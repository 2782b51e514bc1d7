// Every family of convolution kernels, on whatever it says that it can run.
#include <map>

#include "conv_configs.hpp"
#include "generate/core/resources.hpp"
#include "measure/check/checker.hpp"
#include "support/checks.hpp"
#include "support/devices.hpp"
#include "support/offline_hopper.hpp"
#include "support/sweep.hpp"

namespace warpsmith {
namespace {

using test::conv_of, test::first_of_each_family, test::sweep_case, test::sweep_configs;
using testing::HasSubstr;

class ConvKernels : public test::DeviceTest {
 protected:
  void expect_correct(const Conv& conv, const std::vector<std::string>& configs) {
    SCOPED_TRACE(conv.line());
    Checker checker(device(), conv);
    for (const Pattern pattern : checker.patterns()) {
      checker.load(pattern);
      for (const std::string& config : configs) {
        try {
          const auto launchable = bind_plan(plan_problem({conv}, device().info(), config), device());
          EXPECT_EQ(checker.check(*launchable).fault, "") << config;
        } catch (const Error& error) {
          ADD_FAILURE() << config << ": " << error.what();
          throw;
        }
      }
    }
  }

  void expect_families_correct(std::string_view line) {
    expect_correct(conv_of(line), first_of_each_family(conv_of(line), device().info()));
  }
};

TEST_P(ConvKernels, ASweepOfEveryFamilyIsRight) {
  const auto [part, parts] = test::sweep_part();
  std::map<std::string, int> checked;
  for (int index = part; index < test::sweep_length(200); index += parts) {
    const Conv conv = sweep_case(index, device().info().is_cpu);
    const std::vector<std::string> configs = sweep_configs(conv, index, device().info());
    expect_correct(conv, configs);
    for (const std::string& config : configs) ++checked[config.substr(0, config.find('_'))];
  }
  for (const auto& [family, count] : checked) fmt::print("{}: {} cases checked\n", family, count);
}

TEST_P(ConvKernels, StridesThatSkipInputsOrPassTheImageAreRight) {
  for (const char* direction : {"1", "2", "4"}) {
    for (const char* shape : {"-H 9 -W 10 -y 1 -x 2 -u 3 -v 5", "-H 3 -W 2 -y 3 -x 2 -p 4 -q 1 -u 7 -v 1000",
                              "-H 20 -W 20 -y 4 -x 5 -u 4 -v 6 -l 2 -j 4", "-H 1 -W 1 -y 1 -x 1"})
      expect_families_correct(fmt::format("convfp16 -F {} -n 2 -c 8 -k 8 {}", direction, shape));
  }
}

TEST_P(ConvKernels, ALongSumOfWeightsIsSplitAndRight) {
  for (const char* verb : {"conv", "convfp16"}) {
    const std::string line = fmt::format("{} -F 4 -n 8 -c 3 -k 8 -H 100 -W 100 -y 3 -x 3 -p 1 -q 1", verb);
    EXPECT_GT(plan_problem({conv_of(line)}, device().info(), "tiled_64x64x16").workspace_bytes, 0);
    expect_families_correct(line);
  }
}

TEST_P(ConvKernels, TheOtherTilesAreRight) {
  // Each takes PoCL ten seconds to build.
  std::vector<std::string> configs{"tiled_128x128x8"};
  if (!device().info().is_cpu)
    configs.insert(configs.end(), {"tiled_128x128x16", "tiled_64x64x4", "tiled_64x64x32"});
  for (const char* direction : {"1", "2", "4"})
    expect_correct(conv_of(fmt::format("convfp16 -F {} -n 5 -c 130 -k 140 -H 17 -W 13 -u 2", direction)),
                   configs);
}

TEST_P(ConvKernels, APointwiseLayerIsRightAsAGemm) {
  for (const char* layout : {"NCHW", "NHWC"}) {
    for (const char* direction : {"1", "2"}) {
      const Conv conv = conv_of(fmt::format(
          "convfp16 -F {0} -I {1} -f {1} -O {1} -n 3 -c 20 -k 72 -H 5 -W 7 -y 1 -x 1", direction, layout));
      expect_correct(conv, {"gemm_tiled_64x64x16"});
    }
  }
}

TEST_P(ConvKernels, DepthwiseLayersAreRight) {
  for (const char* direction : {"1", "2", "4"}) {
    for (const char* shape : {"-k 40 -p 1 -q 1 -u 2 -v 2", "-k 80 -p 0 -q 2 -j 2 -I NHWC -f NHWC -O NHWC"})
      expect_correct(
          conv_of(fmt::format("convfp16 -F {} -n 20 -c 40 -g 40 -H 30 -W 27 -y 3 -x 3 {}", direction, shape)),
          {"depthwise_t4"});
  }
}

TEST_P(ConvKernels, EightBitFloatsAreRight) {
  const Conv conv = conv_of("convfp8 -F 1 -I NHWC -f NHWC -O NHWC -n 2 -c 16 -k 16 -H 9 -W 9");
  expect_correct(conv, {ranked_configs({conv}, device().info()).front()});
}

TEST_P(ConvKernels, WindowsThatSpanSeveralStepsAreRight) {
  for (const char* shape :
       {"-c 100 -k 40 -y 3 -x 5 -p 2 -q 3", "-c 600 -k 6 -g 2 -y 2 -x 2 -q 1",
        "-c 70 -k 70 -y 3 -x 3 -p 2 -q 2 -j 2 -u 2", "-c 3 -k 64 -y 7 -x 7 -p 3 -q 3 -v 2"})
    expect_families_correct(fmt::format("conv -F 1 -I NHWC -f NHWC -O NHWC -n 3 -H 9 -W 11 {}", shape));
}

class HopperConvKernels : public ConvKernels {
 protected:
  void SetUp() override {
    ConvKernels::SetUp();
    if (!IsSkipped() && !HasFailure() && device().info().arch != "sm_90")
      GTEST_SKIP() << "these configurations are for Hopper";
  }

  void expect_sweep_correct(test::DrawCase draw) {
    const auto [part, parts] = test::sweep_part();
    for (int index = part; index < test::sweep_length(40); index += parts) {
      // With few SMs, each block gets several tiles.
      DeviceInfo target = device().info();
      if (index % 2 == 0) target.compute_units = 4;
      const auto [conv, config] = draw(index, target);
      const auto launchable = bind_plan(plan_problem({conv}, target, config), device());
      EXPECT_EQ(test::check_problem(device(), conv, *launchable).fault, "")
          << config << " for " << conv.line();
    }
  }
};

TEST_P(HopperConvKernels, EachArrangementIsRight) {
  for (const auto& [line, config] : test::arrangement_cases()) expect_correct(conv_of(line), {config});
}

TEST_P(HopperConvKernels, ASweepOfPlanesIsRight) { expect_sweep_correct(test::planes_case); }
TEST_P(HopperConvKernels, ASweepOfStemsIsRight) { expect_sweep_correct(test::stem_case); }

ON_GPU(HopperConvKernels);
ON_CPU(ConvKernels);
ON_GPU(ConvKernels);

TEST(ConvPlans, SayWhatIsUnsupported) {
  const auto refusal = [](std::string_view line) {
    const DeviceInfo device{.shared_bytes = 1 << 16};
    return test::error_of(ErrorKind::unsupported, [&] { plan_problem(parse_problem(line), device); });
  };
  EXPECT_THAT(refusal("conv -F 1 --spatial_dim 3"), HasSubstr("3D"));
  EXPECT_THAT(refusal("convint8 -F 2"), HasSubstr("forward only"));
  EXPECT_THAT(refusal("conv -F 1 -m trans -Y 1 -l 2"), HasSubstr("output padding"));
  EXPECT_THAT(refusal("conv -F 1 -n 1 -c 1 -k 1 -H 3 -W 600000000"), HasSubstr("side"));
}

class ConvCompile : public testing::Test {
 protected:
  void SetUp() override { test::offline_hopper(); }

  static KernelResources expect_clean(const Target& target, const Conv& conv, const std::string& config) {
    const KernelPlan plan = plan_problem({conv}, target.device, config);
    const KernelBinary binary = compile_cached(*target.compiler, plan.source);
    const KernelResources resources = parse_resources(binary.log);
    const std::string what = plan.config + " on " + target.device.arch + " for " + conv.line();
    EXPECT_EQ(resources.spill_bytes + resources.stack_bytes, 0) << what;
    EXPECT_THAT(binary.log, testing::Not(HasSubstr("(C75"))) << what;
    return resources;
  }
};

TEST_F(ConvCompile, TheSweepIsFreeOfSpills) {
  const Target target = offline_target("sm_90");
  const auto [part, parts] = test::sweep_part();
  for (int index = part; index < test::sweep_length(16); index += parts) {
    const Conv conv = sweep_case(index, false);
    for (const std::string& config : sweep_configs(conv, index, target.device))
      expect_clean(target, conv, config);
  }
}

TEST_F(ConvCompile, EachArrangementIsFreeOfSpills) {
  const Target target = offline_target("sm_90");
  for (const auto& [line, config] : test::arrangement_cases()) expect_clean(target, conv_of(line), config);
}

TEST_F(ConvCompile, TheSweepOfPlanesIsFreeOfSpills) {
  const Target target = offline_target("sm_90");
  const auto [part, parts] = test::sweep_part();
  for (int index = part; index < test::sweep_length(16); index += parts) {
    const auto [conv, config] = test::planes_case(index, target.device);
    // Its warpgroups trade registers on the assumption that each thread starts with this many.
    EXPECT_EQ(expect_clean(target, conv, config).registers, 168) << config;
  }
}

TEST_F(ConvCompile, TheSweepOfStemsIsFreeOfSpills) {
  const Target target = offline_target("sm_90");
  const auto [part, parts] = test::sweep_part();
  for (int index = part; index < test::sweep_length(16); index += parts) {
    const auto [conv, config] = test::stem_case(index, target.device);
    expect_clean(target, conv, config);
  }
}

TEST_F(ConvCompile, OtherArchitecturesGetTensorCoresWithoutSpills) {
  for (const auto& [arch, head] : {std::pair{"sm_80", "convfp16 -F 1"},
                                   {"sm_89", "convint8 -F 1"},
                                   {"sm_100", "convtf32 -F 2"},
                                   {"sm_120", "convbfp16 -F 4"}}) {
    const Target target = offline_target(arch);
    const Conv conv = conv_of(fmt::format("{} -n 64 -c 128 -k 128 -H 28 -W 28 -y 3 -x 3 -p 1 -q 1", head));
    EXPECT_THAT(ranked_configs({conv}, target.device).front(), testing::StartsWith("gather_mma"));
    expect_clean(target, conv, {});
  }
}

}  // namespace
}  // namespace warpsmith
