#include "device/cuda/nvml.hpp"

#include "support/support.hpp"

namespace warpsmith::cuda {
namespace {

using testing::HasSubstr;

TEST(Disturbance, IdlenessAndThePowerLimitAreNormal) {
  EXPECT_EQ(describe_disturbance(0, 0x01), "");
  EXPECT_EQ(describe_disturbance(0, 0x02 | 0x04), "");
}

TEST(Disturbance, NamesOtherProcessesHeatAndPowerFaults) {
  EXPECT_THAT(describe_disturbance(1, 0), HasSubstr("another process"));
  EXPECT_THAT(describe_disturbance(3, 0x48), testing::AllOf(HasSubstr("3 other"), HasSubstr("too hot")));
  EXPECT_THAT(describe_disturbance(0, 0x80), HasSubstr("power supply"));
}

TEST(Disturbance, OnAServerEveryOtherProcessCounts) {
  EXPECT_EQ(count_rivals({}, 7), 0);
  EXPECT_EQ(count_rivals({.computing = {7}}, 7), 0);
  EXPECT_EQ(count_rivals({.computing = {7, 8}}, 7), 1);
  EXPECT_EQ(count_rivals({.computing = {1, 1, 1}}, 7), 2) << "a container may give them all one id";
}

TEST(Disturbance, TheServerOfMpsIsNoneAndItsOtherClientsAre) {
  EXPECT_EQ(count_rivals({.computing = {3, 7}, .mps_clients = {7}}, 7), 0);
  EXPECT_EQ(count_rivals({.computing = {3}, .mps_clients = {7}}, 7), 0);
  EXPECT_EQ(count_rivals({.computing = {3, 7, 8}, .mps_clients = {7, 8}}, 7), 1);
  EXPECT_EQ(count_rivals({.computing = {3}, .mps_clients = {7, 8}}, 7), 1);
}

TEST(Disturbance, OnADesktopOnlyBusyProcessesCount) {
  GpuProcesses desktop{
      .computing = {4, 5, 7}, .drawing = {2, 4}, .busy_percent = {{{2, 6}, {7, 99}, {9, 80}}}};
  EXPECT_EQ(count_rivals(desktop, 7), 0) << "9 has ended";
  (*desktop.busy_percent)[5] = 40;
  (*desktop.busy_percent)[2] = 35;
  EXPECT_EQ(count_rivals(desktop, 7), 2);
  // Where our own work cannot be told from theirs, those count that only compute.
  EXPECT_EQ(count_rivals(desktop, 1), 1);
  desktop.busy_percent.reset();
  EXPECT_EQ(count_rivals(desktop, 7), 1);
}

TEST(Disturbance, ACoolGpuIsNotThrottledByItsDriverWhateverThatSays) {
  EXPECT_EQ(describe_disturbance(0, credible_throttling(0x20, 55)), "");
  EXPECT_THAT(describe_disturbance(0, credible_throttling(0x20, 87)), HasSubstr("too hot"));
  EXPECT_THAT(describe_disturbance(0, credible_throttling(0x60, 55)), HasSubstr("too hot"));
}

}  // namespace
}  // namespace warpsmith::cuda
