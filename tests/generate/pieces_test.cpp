// f32 products that the tensor cores make from 16-bit pieces.
#include <bit>
#include <cfloat>
#include <cmath>

#include "conv_configs.hpp"
#include "generate/strict_f32.hpp"
#include "hopper_kernels.hpp"
#include "support/checks.hpp"

namespace warpsmith {
namespace {

constexpr auto piece_configs = std::to_array({"wgmma_128x64_coop_s3_c2x1", "mma_64x64x32_w2x2_s3"});

class Pieces : public test::HopperKernels {
 protected:
  static constexpr std::size_t side = 80;
  using Square = std::vector<float>;

  void expect_correct(const Problem& problem, const std::string& config) {
    EXPECT_EQ(test::check_problem(device(), problem, *bind(plan_of(problem, config))).fault, "")
        << config << " for " << problem.line();
  }

  Square product(InputType type, const std::string& config, const Square& a, const Square& b) {
    constexpr std::int64_t bytes = 4 * side * side;
    const BufferSet buffers{device().allocate(bytes), device().allocate(bytes), nullptr,
                            device().allocate(bytes)};
    device().write(*buffers[operand_a], 0, a.data(), bytes);
    device().write(*buffers[operand_b], 0, b.data(), bytes);
    const auto kernel = bind(plan_of(make_gemm(type, side, side, side), config));
    kernel->enqueue(buffers);
    Square d(side * side);
    device().read(d.data(), *buffers[operand_d], 0, bytes);
    return d;
  }

  template <typename Draw>
  static Square square_of(Draw draw) {
    Square values(side * side);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = draw(i / side, i % side);
    return values;
  }

  float uniform() { return std::uniform_real_distribution<float>(-1, 1)(random); }

  std::mt19937 random{1};
};

TEST_P(Pieces, EachWayOfReadingAGemmIsRight) {
  const std::pair<const char*, Gemm> cases[] = {
      {"wgmma_128x64_coop_s3_c2x1", make_gemm(ElementType::f32, 300, 72, 132, false, true)},
      {"wgmma_256x32_coop_s2_c1x2_swap", make_gemm(ElementType::f32, 40, 132, 70, true, false, 2)},
      {"wgmma_64x80_solo_s2_c1x1_k2_any", make_gemm(ElementType::f32, 65, 81, 131, true, true)},
      {"mma_64x64x32_w2x2_s3", make_gemm(ElementType::f32, 68, 72, 100, true, false)},
      {"wgmma_128x64_coop_s3_c2x1", make_gemm(f16x3, 300, 72, 132, false, false, 2)},
      {"mma_64x64x32_w2x2_s3", make_gemm(f16x3, 68, 72, 100, false, true, 2)},
      {"mma_32x64x32_w2x2_s4_k2_any", make_gemm(f16x3, 35, 70, 131, true, false)},
      {"wgmma_128x16_coop_s3_c1x1", make_gemm(ElementType::f32, 130, 16, 3100, false, true)},
      {"wgmma_64x32_solo_s2_c1x1_k2_swap", make_gemm(f16x3, 33, 100, 200, false, false)}};
  for (const auto& [config, gemm] : cases) expect_correct(gemm, config);
}

TEST_P(Pieces, EachDirectionOfAConvolutionIsRight) {
  const std::string last = "-I NHWC -f NHWC -O NHWC ";
  const std::string layer = "-n 3 -c 24 -k 40 -H 7 -W 10 -y 3 -x 3 -p 1 -q 1";
  const std::string tile = "im2col_128x48_coop_s3_c1x1";
  const std::pair<std::string, std::string> cases[] = {
      {"conv -F 1 " + layer, tile},
      {"conv -F 2 -u 2 -v 2 " + last + layer, tile},
      {"conv -F 4 " + layer, tile + "_r2"},
      {"conv -F 4 -n 3 -c 40 -k 24 -H 6 -W 6 -y 1 -x 1", tile + "_r2"},
      {"conv -F 1 -n 2 -c 3 -k 16 -H 12 -W 16 -y 7 -x 7 -p 3 -q 3 -u 2 -v 2", tile + "_fold_b2x1"},
      {"conv -F 1 -g 2 " + layer, "gather_mma_64x64x32_w2x2_s3"},
      {"convf16x3 -F 2 " + layer, tile},
      {"convf16x3 -F 4 " + last + layer, tile + "_r2"}};
  for (const auto& [line, config] : cases) expect_correct(test::conv_of(line), config);
}

TEST_P(Pieces, TheIdentityReturnsEveryFiniteInputsBits) {
  const Square identity =
      square_of([](std::size_t row, std::size_t column) { return row == column ? 1 : 0; });
  Square values = square_of([&](std::size_t, std::size_t) {
    const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(random()));
    return std::isfinite(value) ? value : 1;
  });
  std::ranges::copy(
      std::array{FLT_MAX, -FLT_MAX, FLT_MIN, FLT_TRUE_MIN, -3 * FLT_TRUE_MIN, FLT_MIN - FLT_TRUE_MIN,
                 std::nextafter(0x1p105F, 0.0F), std::nextafter(2.0F, 0.0F)},
      values.begin());
  for (const char* config : piece_configs) {
    EXPECT_EQ(product(ElementType::f32, config, values, identity), values) << config;
    EXPECT_EQ(product(ElementType::f32, config, identity, values), values) << config;
  }
}

TEST_P(Pieces, SpecialValuesComeOutAsFromFmas) {
  Square a = square_of([&](std::size_t, std::size_t) { return uniform(); });
  Square b = square_of([&](std::size_t, std::size_t) { return uniform(); });
  const auto at = [](Square& matrix, std::size_t row, std::size_t column) -> float& {
    return matrix[row * side + column];
  };
  at(a, 1, 5) = at(b, 70, 2) = INFINITY;
  at(a, 9, 40) = at(b, 33, 17) = -INFINITY;
  at(a, 20, 79) = at(b, 0, 66) = NAN;
  at(b, 5, 30) = 0;
  at(a, 30, 7) = at(b, 8, 41) = 0.999F * FLT_MAX;
  for (std::size_t k = 0; k < side; ++k) {
    at(a, 50, k) *= FLT_MIN;
    at(b, k, 51) *= 0x1p-140F;
    at(a, 60, k) *= 0x1p50F;
    at(b, k, 61) *= 0x1p50F;
  }
  for (const char* config : piece_configs) {
    const Square d = product(ElementType::f32, config, a, b);
    for (std::size_t i = 0; i < d.size(); ++i) {
      float expected = 0;
      double magnitude = 0;
      for (std::size_t k = 0; k < side; ++k) {
        expected = std::fma(at(a, i / side, k), at(b, k, i % side), expected);
        magnitude += std::abs(double{at(a, i / side, k)} * at(b, k, i % side));
      }
      const bool agrees = std::isnan(expected) ? std::isnan(d[i])
                          : std::isinf(expected)
                              ? d[i] == expected
                              : std::abs(d[i] - expected) <= 0x1p-20 * magnitude + 16.0 * FLT_TRUE_MIN;
      ASSERT_TRUE(agrees) << config << " gives " << d[i] << " for " << expected << " at " << i;
    }
  }
}

TEST_P(Pieces, F16x3KeepsItsStatedBoundOnWideData) {
  // Lines span most of f32's range, and the elements of one span more than f16's.
  const auto wide = [&](std::size_t line) {
    return std::ldexp(uniform(), static_cast<int>(line * 37 % 120) - 70 - static_cast<int>(random() % 40));
  };
  const Square a = square_of([&](std::size_t row, std::size_t) { return wide(row); });
  const Square b = square_of([&](std::size_t, std::size_t column) { return wide(column); });
  const Square results[] = {product(f16x3, piece_configs[0], a, b), product(f16x3, piece_configs[1], a, b)};
  for (std::size_t i = 0; i < a.size(); ++i) {
    double sum = 0, magnitude = 0, a_max = 0, b_max = 0, a_sum = 0, b_sum = 0;
    for (std::size_t k = 0; k < side; ++k) {
      const double left = a[i / side * side + k], right = b[k * side + i % side];
      sum += left * right;
      magnitude += std::abs(left * right);
      a_max = std::max(a_max, std::abs(left));
      b_max = std::max(b_max, std::abs(right));
      a_sum += std::abs(left);
      b_sum += std::abs(right);
    }
    const double bound =
        (60 + side / 32.0) * 0x1p-24 * magnitude + 0x1p-39 * (a_max * b_sum + b_max * a_sum) + FLT_TRUE_MIN;
    for (const Square& d : results) ASSERT_NEAR(d[i], sum, bound) << "at " << i;
  }
}

TEST_P(Pieces, ALongSumKeepsStepsThatItsTotalWouldRoundAway) {
  // After a first product of 1, each of 95 steps adds 2^-25. Only the first run's 31 are lost.
  constexpr std::int64_t depth = 96 * 32;
  std::vector<float> line(depth);
  for (std::size_t k = 0; k < line.size(); k += 32) line[k] = k == 0 ? 1 : 0x1p-25F;
  const std::vector<float> ones(depth, 1);
  const BufferSet buffers{device().allocate(4 * depth), device().allocate(4 * depth), nullptr,
                          device().allocate(4)};
  device().write(*buffers[operand_a], 0, line.data(), 4 * depth);
  device().write(*buffers[operand_b], 0, ones.data(), 4 * depth);
  const auto kernel =
      bind(plan_of(make_gemm(ElementType::f32, 1, 1, depth, false, true), "wgmma_64x16_solo_s2_c1x1"));
  kernel->enqueue(buffers);
  float sum = 0;
  device().read(&sum, *buffers[operand_d], 0, 4);
  EXPECT_EQ(sum, 1 + 64 * 0x1p-25F);
}

TEST_P(Pieces, TheCheckerFindsAMissingProductOrScale) {
  const auto fault_with = [&](InputType type, std::string_view right, std::string_view wrong) {
    const Gemm gemm = make_gemm(type, 64, 32, 64);
    KernelPlan plan = plan_of(gemm, "wgmma_64x32_solo_s2_c1x1");
    for (std::size_t at = 0; (at = plan.source.text.find(right, at)) != std::string::npos; at += wrong.size())
      plan.source.text.replace(at, right.size(), wrong);
    return test::check_problem(device(), gemm, *bind(plan)).fault;
  };
  EXPECT_NE(fault_with(ElementType::f32, "order = pieces - 1", "order = 1"), "");
  EXPECT_NE(fault_with(f16x3, "min(141 - (int)(maximum >> 23), 126)", "0"), "");
}

ON_CPU(Pieces);
ON_GPU(Pieces);

TEST(PieceChoice, FollowsTheGpuAndTheLengthOfTheSum) {
  const auto first = [](InputType type, std::int64_t k, const char* arch) {
    DeviceInfo device = test::hopper;
    device.arch = arch;
    return ranked_configs(make_gemm(type, 4096, 4096, k), device).front();
  };
  using testing::StartsWith;
  EXPECT_THAT(first(ElementType::f32, 4096, "sm_90"), StartsWith("wgmma_"));
  EXPECT_THAT(first(ElementType::f32, 4096, "sm_80"), StartsWith("mma_"));
  EXPECT_THAT(first(ElementType::f32, 4096, "sm_86"), StartsWith("fma_"));
  EXPECT_THAT(first(ElementType::f32, 48, "sm_90"), StartsWith("fma_"));
  EXPECT_THAT(first(ElementType::f32, std::int64_t{1} << 29, "sm_90"), testing::Not(StartsWith("wgmma_")));
  EXPECT_THAT(first(f16x3, 4096, "sm_90"), StartsWith("wgmma_"));
  EXPECT_THAT(first(f16x3, 4096, "sm_80"), StartsWith("mma_"));
}

TEST(PieceChoice, F16x3KeepsEveryStrictFamilyApart) {
  const Conv conv = test::conv_of("convf16x3 -F 1 -n 8 -c 64 -k 64 -H 28 -W 28 -y 3 -x 3");
  const std::vector<std::string> ranked = ranked_configs(conv, test::hopper);
  EXPECT_LE(plan_problem(conv, test::hopper, ranked.back()).alignment_bytes, 4)
      << "for operands at any address";
  EXPECT_EQ(kernel_family_of(ranked.back()), "f32_tiled");
  EXPECT_THAT(shortlist(ranked_estimates(conv, test::hopper), 32),
              testing::AllOf(testing::Contains(testing::StartsWith("f32_gather")),
                             testing::Each(testing::Not(testing::StartsWith("f32_tiled")))));
}

TEST(PieceChoice, IsNamedForTheTables) {
  EXPECT_EQ(f32_products(ElementType::f32, "gemm_wgmma_128x128_coop_s4_c1x1"), "bf16x6");
  EXPECT_EQ(f32_products(ElementType::f32, "gather_fma_64x64x16_w2x2_s4"), "fma");
  EXPECT_EQ(f32_products(f16x3, "im2col_128x128_coop_s4_c1x1"), "f16x3");
  EXPECT_EQ(f32_products(f16x3, "f32_mma_64x64x32_w2x2_s3"), "bf16x6");
  EXPECT_EQ(f32_products(tf32, "wgmma_128x128_coop_s4_c1x1"), "");
  EXPECT_EQ(f32_products(ElementType::f32, "mfma_128x128x32_w2x2_compv4_intrawave"), "");
}

using F16x3 = test::DeviceTest;

TEST_P(F16x3, IsPlainF32OnACpu) {
  for (const char* line : {"gemm -t f16x3 -transA false -transB true -m 40 -n 50 -k 70",
                           "convf16x3 -F 1 -I NHWC -f NHWC -O NHWC -n 2 -c 8 -k 8 -H 6 -W 6 -y 3 -x 3"}) {
    const Problem problem = parse_problem(line);
    EXPECT_THAT(problem.line(), testing::HasSubstr("f16x3 "));
    const KernelPlan plan = plan_problem(problem, device().info());
    EXPECT_THAT(plan.config, testing::StartsWith("f32_cpu_"));
    EXPECT_EQ(test::check_problem(device(), problem, *bind_plan(plan, device())).fault, "");
  }
}

ON_CPU(F16x3);

}  // namespace
}  // namespace warpsmith
