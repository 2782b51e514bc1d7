// A fixture that runs Hopper's kernels: on a CPU, in the emulator.
#pragma once

#include "emulator/emulator.hpp"
#include "generate/generator.hpp"
#include "support/devices.hpp"
#include "support/kinds.hpp"

namespace warpsmith::test {

class HopperKernels : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!IsSkipped() && !HasFailure() && !device().info().is_cpu && device().info().arch != "sm_90")
      GTEST_SKIP() << "these configurations are for Hopper";
  }

  KernelPlan plan_of(const Problem& problem, const std::string& config) {
    DeviceInfo target = device().info().is_cpu ? hopper : device().info();
    // With few SMs, each block gets several tiles.
    target.compute_units = 2;
    return plan_problem(problem, target, config);
  }

  std::shared_ptr<Launchable> bind(const KernelPlan& plan) {
    return device().info().is_cpu ? emulator::bind_plan(plan, hopper, device()) : bind_plan(plan, device());
  }
};

}  // namespace warpsmith::test
