// An infinity or a NaN reaches only the outputs that depend on it, in the kernels that pad with zeros.
#include <algorithm>
#include <cmath>

#include "base/stopwatch.hpp"
#include "conv_configs.hpp"
#include "hopper_kernels.hpp"
#include "measure/conv/conv_reference.hpp"
#include "support/checks.hpp"
#include "support/devices.hpp"

namespace warpsmith {
namespace {

using test::conv_of;

constexpr std::uint16_t f16_infinity = 0x7c00;
constexpr std::string_view stem = "-n 2 -c 3 -k 16 -H 16 -W 32 -y 7 -x 7 -p 3 -q 3 -u 2 -v 2";
constexpr std::string_view channels_last = "-I NHWC -f NHWC -O NHWC";

class NonFiniteInputs : public test::HopperKernels {
 protected:
  /// The elements of an f16 output that are finite where the reference is not, or the reverse.
  std::int64_t misplaced_outputs(const Conv& conv, const BufferSet& buffers) {
    const std::int64_t count = conv_operands(conv).d.elements();
    std::vector<double> expected(count);
    std::vector<std::uint16_t> actual(count);
    device().read(expected.data(), *conv_reference(device(), conv, buffers), 0, 8 * count);
    device().read(actual.data(), *buffers[operand_d], 0, 2 * count);
    std::int64_t misplaced = 0;
    for (std::int64_t i = 0; i < count; ++i)
      misplaced += std::isfinite(expected[i]) == ((actual[i] & f16_infinity) == f16_infinity) ? 1 : 0;
    return misplaced;
  }
};

/// The checker's pattern has so many that any one of them would raise the alarm for all.
TEST_P(NonFiniteInputs, OneInfinityAnywhereIsRepaired) {
  std::mt19937 random(1);
  const std::pair<std::string, const char*> cases[] = {
      {fmt::format("-F 1 {} {}", channels_last, stem), "im2col_64x64_solo_s4_c1x1_fold"},
      {fmt::format("-F 1 {}", stem), "im2col_64x64_solo_s4_c1x1_swap_fold_b4x1"},
      {fmt::format("-F 2 {} {}", channels_last, stem), "im2col_256x32_coop_s2_c1x1_b2x2"},
      {fmt::format("-F 2 {}", stem), "im2col_64x128_ping_s2_c1x1_swap_b1x2"}};
  for (const auto& [shape, config] : cases) {
    const Conv conv = conv_of("convfp16 " + shape);
    const auto launchable = bind(plan_of(conv, config));
    Checker checker(device(), conv);
    const BufferSet& buffers = checker.sets().front();
    for (int trial = 0; trial < 6; ++trial) {
      checker.load(Pattern::exact);
      const auto element = static_cast<std::int64_t>(random() % conv_operands(conv).a.elements());
      device().write(*buffers[operand_a], 2 * element, &f16_infinity, 2);
      launchable->enqueue(buffers);
      EXPECT_EQ(misplaced_outputs(conv, buffers), 0) << config << " with an infinity at " << element;
    }
  }
}

TEST_P(NonFiniteInputs, TheCheckerFindsEachSafeguardMissing) {
  const auto expect_needed = [&](const std::string& shape, const std::string& config, std::string_view right,
                                 std::string_view wrong) {
    const Conv conv = conv_of("convbfp16 " + shape);
    KernelPlan plan = plan_of(conv, config);
    EXPECT_EQ(test::check_problem(device(), conv, *bind(plan)).fault, "") << config << " for " << shape;
    plan.source.text.replace(plan.source.text.rfind(right), right.size(), wrong);
    EXPECT_THAT(test::check_problem(device(), conv, *bind(plan)).fault, testing::HasSubstr("non-finite data"))
        << config << " for " << shape;
  };
  const std::string forward = fmt::format("-F 1 {} {}", channels_last, stem);
  expect_needed(forward, "stem_s2_b2", "weighted != 0xff", "false");
  expect_needed(fmt::format("-F 4 {}", stem), "stem_s2_b2", "slice < Config::whole_slices", "true");
  expect_needed(forward, "im2col_64x64_solo_s4_c1x1_fold", "*alarm = 1", "*alarm = 0");
  expect_needed(fmt::format("-F 2 {}", stem), "im2col_64x64_solo_s4_c1x1_b4x8", "*alarm = 1", "*alarm = 0");
  expect_needed("-F 4 -n 2 -c 8 -k 8 -g 8 -H 9 -W 9 -y 3 -x 3", "depthwise_t4", "i < TAPS ||", "true ||");
}

ON_CPU(NonFiniteInputs);
ON_GPU(NonFiniteInputs);

using RepairSpeed = NonFiniteInputs;

TEST_P(RepairSpeed, AnInputOfNansTakesFarLessThanADirectConvolution) {
  const std::pair<const char*, const char*> cases[] = {
      {"-F 2 -c 3 -H 224 -W 224 -y 7 -x 7 -p 3 -q 3 -u 2 -v 2", "im2col_256x192_coop_s3_c1x1_b8x8"},
      {"-F 1 -c 64 -H 56 -W 56 -y 3 -x 3 -p 1 -q 1", "im2col_256x128_coop_s4_c1x1_b1x2"}};
  for (const auto& [shape, config] : cases) {
    const Conv conv = conv_of(fmt::format("convfp16 -n 64 -k 64 {} {}", channels_last, shape));
    const auto launchable = bind(plan_problem({conv}, device().info(), config));
    Checker checker(device(), conv);
    checker.load(Pattern::random);
    const BufferSet& buffers = checker.sets().front();
    const auto fastest_us = [&] {
      std::array<double, 10> times_us{};
      for (double& time_us : times_us) {
        const Stopwatch watch;
        launchable->enqueue(buffers);
        device().synchronize();
        time_us = watch.nanoseconds() / 1000;
      }
      return std::ranges::min(times_us);
    };
    const double finite_us = fastest_us();
    device().fill(*buffers[operand_a], 0xff);
    const double nans_us = fastest_us();
    fmt::print("{}: {:.0f} us on finite data, {:.0f} us on NaNs\n", config, finite_us, nans_us);
    // Recomputing every output would take several hundred times as long.
    EXPECT_LT(nans_us, 30 * finite_us) << config;
  }
}

ON_GPU(RepairSpeed);

TEST(Repair, FollowsOnlyAProductWhoseFilterIsPadded) {
  const auto repairs = [](const std::string& line, const std::string& ending) {
    const KernelPlan plan = plan_problem({conv_of(line)}, test::hopper, "im2col_64x64_solo_s4_c1x1" + ending);
    return plan.launches.back().kernel == "repair";
  };
  const std::string layer = " -n 2 -c 8 -k 16 -H 16 -W 16 -y 3 -x 3 -p 1 -q 1";
  EXPECT_TRUE(repairs("convfp16 -F 1" + layer, "_b2x1"));
  EXPECT_TRUE(repairs("convfp16 -F 1 -u 2" + layer, "_fold"));
  EXPECT_FALSE(repairs("convfp16 -F 1" + layer, ""));
  EXPECT_FALSE(repairs("convfp16 -F 1" + layer, "_fold"));
  EXPECT_FALSE(repairs("convfp16 -F 4 -u 2" + layer, "_fold"));
  EXPECT_FALSE(repairs("convint8 -F 1" + layer, "_b2x1"));
}

}  // namespace
}  // namespace warpsmith
