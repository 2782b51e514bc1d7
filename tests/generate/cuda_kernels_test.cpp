#include <set>

#include "cuda_cases.hpp"
#include "support/checks.hpp"
#include "support/devices.hpp"

namespace warpsmith {
namespace {

using enum ElementType;

class CudaKernels : public test::DeviceTest {
 protected:
  void expect_correct(const Gemm& gemm, const std::string& config = {}) {
    const KernelPlan plan = plan_problem({gemm}, device().info(), config);
    SCOPED_TRACE(plan.config + " on " + test::describe(gemm));
    try {
      EXPECT_EQ(test::check_problem(device(), gemm, *bind_plan(plan, device())).fault, "");
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
      throw;
    }
  }

  /// The first choice of the model's within each family.
  void expect_families_correct(const Gemm& gemm) {
    std::set<std::string> families{"tiled"};
    for (const std::string& config : ranked_configs({gemm}, device().info())) {
      if (families.insert(config.substr(0, config.find('_'))).second) expect_correct(gemm, config);
    }
  }
};

TEST_P(CudaKernels, ASweepOfShapesTypesAndTransposesIsRight) {
  const auto [part, parts] = test::sweep_part();
  int checked = 0;
  for (int group = part; group < test::sweep_length(320) / test::cases_per_group; group += parts) {
    for (const auto& [gemm, config] : test::cuda_group(group, device().info())) {
      expect_correct(gemm, config);
      ++checked;
    }
  }
  fmt::print("{} cases checked\n", checked);
}

TEST_P(CudaKernels, SingleRowsAndColumnsAreRight) {
  for (int i = 0; i < 32; ++i) {
    const auto size = [&](int bit) { return (i >> bit & 1) != 0 ? 1 : 72; };
    expect_families_correct(make_gemm(bf16, size(2), size(3), size(4), (i & 1) != 0, (i & 2) != 0));
  }
}

TEST_P(CudaKernels, ALongSumStaysWithinTheBound) {
  for (const InputType type : test::Types{f16, tf32, fp8}) {
    Gemm gemm = make_gemm(type, 256, 256, 65536);
    gemm.out_type = f32;
    expect_families_correct(gemm);
  }
}

TEST_P(CudaKernels, TensorsPastTwoBillionElementsAreRight) {
  if (device().info().memory_bytes < 70 * gibibyte)
    GTEST_SKIP() << "the operands and the reference need 70 GiB";
  constexpr std::int64_t side = 46400;
  expect_families_correct(make_gemm(bf16, side, side + 1, 8));
  expect_families_correct(make_gemm(i8, side + 1, 8, side, true));
  expect_families_correct(make_gemm(f32, 4, side, side, false, true));
}

ON_GPU(CudaKernels);

}  // namespace
}  // namespace warpsmith
