// Attention on the tensor cores, judged by the checker.
#include "attention_cases.hpp"
#include "hopper_kernels.hpp"
#include "support/checks.hpp"
#include "support/sweep.hpp"

namespace warpsmith {
namespace {

class FlashAttention : public test::HopperKernels {
 protected:
  std::string fault_of(const Attention& attention, const KernelPlan& plan) {
    try {
      return test::check_problem(device(), attention, *bind(plan)).fault;
    } catch (const Error& error) {
      return error.what();
    }
  }
};

TEST_P(FlashAttention, IsRightInASeededSweep) {
  const bool is_emulated = device().info().is_cpu;
  const auto [part, parts] = test::sweep_part();
  for (int index = part; index < test::sweep_length(is_emulated ? 10 : 125); index += parts) {
    test::AttentionDraws draws(index);
    const Attention variant = draws.variant();
    const std::string config = name(draws.config(variant, test::hopper, index % 4 == 3));
    for (int size = 0; size < (is_emulated ? 1 : 8); ++size) {
      const Attention attention = draws.sized(variant, is_emulated ? 300 : 900);
      EXPECT_EQ(fault_of(attention, plan_of({attention}, config)), "")
          << index << ": " << config << " for " << attention.line();
    }
  }
}

ON_CPU(FlashAttention);
ON_GPU(FlashAttention);

}  // namespace
}  // namespace warpsmith
