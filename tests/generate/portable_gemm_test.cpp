// The tiled kernel and the CPU kernel, run on the CPU and judged by the checker.
#include <algorithm>
#include <limits>

#include "base/arithmetic.hpp"
#include "device/opencl/runtime.hpp"
#include "generate/gemm/cpu_gemm.hpp"
#include "generate/gemm/tiled_gemm.hpp"
#include "generate/generator.hpp"
#include "support/checks.hpp"
#include "support/gemm_cases.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

using enum ElementType;
using Planner = KernelPlan (*)(const Gemm&, const DeviceInfo&);

KernelPlan first_plan(const Family<Gemm>& family, const Gemm& gemm, const DeviceInfo& device) {
  return family.plan(family.estimates(gemm, device).at(0).config, gemm, device);
}

KernelPlan plan_tiled_gemm(const Gemm& gemm, const DeviceInfo& device) {
  return first_plan(tiled_family, gemm, device);
}

KernelPlan plan_cpu_gemm(const Gemm& gemm, const DeviceInfo& device) {
  return first_plan(cpu_family, gemm, device);
}

class PortableGemm : public testing::Test {
 protected:
  std::shared_ptr<Launchable> bind(const KernelPlan& plan) const { return bind_plan(plan, *device); }

  void expect_correct(Planner planner, const Gemm& gemm) const {
    const KernelPlan plan = planner(gemm, info);
    EXPECT_EQ(test::check_problem(*device, gemm, *bind(plan)).fault, "")
        << plan.config << ": " << test::describe(gemm);
  }

  /// Each kind is one binary, which takes PoCL seconds, so kinds are few and shapes are many.
  void sweep(Planner planner, const std::vector<Gemm>& kinds, int shapes) {
    for (const Gemm& kind : kinds) {
      for (int i = 0; i < shapes; ++i) expect_correct(planner, test::random_gemm(kind, random));
    }
  }

  std::unique_ptr<Device> device = opencl::open_device(static_cast<int>(opencl::list_devices().size()) - 1);
  DeviceInfo info = device->info();  ///< What the plans are made for.
  std::mt19937 random{1};
};

/// Between them: every input type, every output type and every pair of transposes.
std::vector<Gemm> kinds() {
  return {{f32, f32, f32, false, false},   {tf32, tf32, bf8, true, true}, {f16, f16, f16, false, true},
          {bf16, bf16, bf16, true, false}, {fp8, bf8, fp8, false, true},  {i8, i8, i32, true, false},
          {i8, i8, i8, false, false}};
}

TEST_F(PortableGemm, TiledKernelCoversEveryTypeAndLayout) {
  info.compute_units = 1000;
  sweep(plan_tiled_gemm, kinds(), 6);
}

TEST_F(PortableGemm, LargeTileHandlesEdges) {
  info.compute_units = 1;
  for (const bool transposed : {false, true}) {
    const Gemm gemm = make_gemm(f32, 250, 245, 37, transposed, transposed, 2);
    EXPECT_EQ(plan_tiled_gemm(gemm, info).config, "tiled_128x128x8");
    expect_correct(plan_tiled_gemm, gemm);
  }
}

TEST_F(PortableGemm, CpuKernelCoversEveryTypeAndLayout) { sweep(plan_cpu_gemm, kinds(), 12); }

TEST_F(PortableGemm, CpuKernelSuitsOtherVectorWidthsAndCoreCounts) {
  for (const int lanes : {4, 8, 16}) {
    info.vector_floats = lanes;
    info.compute_units = lanes - 1;
    sweep(plan_cpu_gemm, {{f32, f32, f32, true, true}}, 12);
  }
}

TEST_F(PortableGemm, CpuKernelGivesOneCoreManyBlocks) {
  info.compute_units = 1;
  expect_correct(plan_cpu_gemm, make_gemm(f32, 2100, 20, 300));
  expect_correct(plan_cpu_gemm, make_gemm(f32, 20, 1100, 300));
}

TEST_F(PortableGemm, EveryListedConfigurationIsCorrectAndSoAreTheExtremes) {
  for (const bool transposed : {false, true}) {
    const Gemm gemm = make_gemm(f32, 131, 600, 300, transposed, transposed);
    std::vector<std::string> configs = ranked_configs({gemm}, info);
    EXPECT_EQ(configs.front(), plan_cpu_gemm(gemm, info).config);
    EXPECT_GE(configs.size(), 9);
    const int columns = 3 * std::clamp(info.vector_floats, 4, 16);
    configs.insert(configs.end(), {"tiled_64x64x4", fmt::format("cpu_3x{0}_b1x{0}x16", columns)});
    for (const std::string& config : configs)
      EXPECT_EQ(test::check_problem(*device, gemm, *bind(plan_problem({gemm}, info, config))).fault, "")
          << config;
  }
}

TEST_F(PortableGemm, IntegerSumsStayExactBeyondTheReachOfF32AndSaturate) {
  Gemm gemm = make_gemm(i8, 1, 2, 4097, true, false);
  gemm.epilogue.beta = 1;
  constexpr int highest = std::numeric_limits<int>::max();
  const std::array<int, 2> c{2, highest - 5};
  const BufferSet buffers{device->allocate(gemm.k), device->allocate(2 * gemm.k), device->allocate(8),
                          device->allocate(8)};
  device->fill(*buffers[operand_a], 127);
  device->fill(*buffers[operand_b], 127);
  device->write(*buffers[operand_c], 0, c.data(), 8);
  for (const Planner planner : {plan_cpu_gemm, plan_tiled_gemm}) {
    device->fill(*buffers[operand_d], 0);
    bind(planner(gemm, info))->enqueue(buffers);
    std::array<int, 2> d{};
    device->read(d.data(), *buffers[operand_d], 0, 8);
    EXPECT_THAT(d, testing::ElementsAre(4097 * 127 * 127 + 2, highest));
  }
}

// Only the pages that hold elements are ever touched.
TEST_F(PortableGemm, ReachesElementsPastTwoToThe31) {
  Gemm gemm = make_gemm(i8, 3, 1, 1);
  gemm.out_type = i8;
  gemm.lda = gemm.ldd = gibibyte + 1;
  if (gemm.a().span_bytes() > std::min(info.max_allocation_bytes, info.memory_bytes / 3)) {
    GTEST_SKIP() << "too little memory";
  }
  const BufferSet buffers{device->allocate(gemm.a().span_bytes()), device->allocate(1), nullptr,
                          device->allocate(gemm.d().span_bytes())};
  device->fill(*buffers[operand_b], 3);
  std::int8_t a = 0;
  for (const Planner planner : {plan_cpu_gemm, plan_tiled_gemm}) {
    a += 7;
    device->write(*buffers[operand_a], 2 * gemm.lda, &a, 1);
    bind(planner(gemm, info))->enqueue(buffers);
    std::int8_t d = 0;
    device->read(&d, *buffers[operand_d], 2 * gemm.ldd, 1);
    EXPECT_EQ(d, 3 * a);
  }
}

TEST(PortableGemmPlan, SourceDoesNotDependOnSizes) {
  const DeviceInfo cpu{.is_cpu = true, .compute_units = 8, .vector_floats = 8};
  EXPECT_EQ(plan_cpu_gemm(make_gemm(f32, 1, 2, 3), cpu).source.text,
            plan_cpu_gemm(make_gemm(f32, 4000, 500, 60), cpu).source.text);
}

TEST(PortableGemmPlan, SmallTileServesProblemsThatCannotFillTheDevice) {
  const DeviceInfo gpu{.compute_units = 132, .shared_bytes = 48 * kibibyte};
  EXPECT_EQ(plan_tiled_gemm(make_gemm(f32, 512, 512, 512), gpu).config, "tiled_64x64x16");
  EXPECT_EQ(plan_tiled_gemm(make_gemm(f32, 4096, 4096, 512), gpu).config, "tiled_128x128x8");
}

TEST(PortableGemmPlan, CpuBlocksKeepNearlyEveryCoreBusy) {
  for (const int cores : {1, 2, 6, 16, 64}) {
    for (const Gemm& gemm : {make_gemm(f32, 1024, 1024, 1024), make_gemm(f32, 1, 8192, 1024),
                             make_gemm(f32, 8192, 1, 1024), make_gemm(f32, 32, 32, 32, false, false, 640)}) {
      const KernelPlan plan =
          plan_cpu_gemm(gemm, {.is_cpu = true, .compute_units = cores, .vector_floats = 16});
      EXPECT_GE(plan.launches.at(0).shape.grid[0], 0.9 * cores) << test::describe(gemm);
    }
  }
}

TEST(PortableGemmPlan, RefusesAnInvalidConfigurationWithTheReason) {
  const DeviceInfo cpu{.is_cpu = true, .compute_units = 4, .vector_floats = 8, .shared_bytes = mebibyte};
  for (const auto& invalid :
       std::map<std::string, std::string>{{"tiled", "not a name"},
                                          {"tiled_64x128x8", "square"},
                                          {"tiled_064x64x8", "not a name"},
                                          {"tiled_99999999999999999999x64x8", "not a name"},
                                          {"tiled_32x32x8", "64 or 128"},
                                          {"tiled_64x64x0", "depth"},
                                          {"tiled_128x128x32", "shared memory"},
                                          {"cpu_6x12_b60x48x64", "1 to 4 times 8 columns"},
                                          {"cpu_5x16_b60x48x64", "3, 6 or 12 rows"},
                                          {"cpu_12x32_b60x64x64", "48 vector registers"},
                                          {"cpu_6x16_b0x48x64", "1 to 1024 rows"},
                                          {"cpu_6x16_b60x40x64", "multiple of 16, up to 4096"},
                                          {"cpu_6x16_b60x48x512", "up to 256"}}) {
    EXPECT_THAT(test::error_of(ErrorKind::unsupported,
                               [&] { plan_problem({make_gemm(f32, 8, 8, 8)}, cpu, invalid.first); }),
                testing::HasSubstr(invalid.second));
  }
}

TEST(PortableGemmPlan, RefusesWhatItCannotCompute) {
  const auto refusal = [](const Gemm& gemm) {
    return test::error_of(ErrorKind::unsupported, [&] { plan_tiled_gemm(gemm, {}); });
  };
  EXPECT_EQ(refusal(make_gemm(f64, 1, 1, 1)), "no kernel multiplies f64 by f64 into f64");
  EXPECT_EQ(refusal({i8, fp8, f32}), "no kernel multiplies i8 by fp8 into f32");
  EXPECT_EQ(refusal({.extras = {"a bias"}}), "no kernel has a bias");
}

}  // namespace
}  // namespace warpsmith
