#include "device/host.hpp"

#include <atomic>
#include <list>
#include <thread>

#include "base/process/subprocess.hpp"
#include "base/stopwatch.hpp"
#include "device/monitor.hpp"
#include "support/support.hpp"

namespace warpsmith {
namespace {

TEST(Host, CountsBusyAndStolenTicksOfOurCoresOnly) {
  const std::string_view stat =
      "cpu  9000 9000 9000 9000 9000 9000 9000 9000 0 0\n"
      "cpu0 1 2 4 1000 2000 8 16 32 64 128\n"
      "cpu1 500 0 0 0 0 0 0 0 0 0\n"
      "cpu10 100 0 0 0 0 0 0 0 0 0\n"
      "cpu2 7\n"
      "intr 1 2 3 4 5 6 7 8 9\n";
  EXPECT_DOUBLE_EQ(busy_seconds(stat, {0, 2, 10}, 0.01), 1.63);
  EXPECT_EQ(busy_seconds("", {0}, 0.01), 0);
}

TEST(Host, IsDisturbedWhenOthersTakeOverAQuarter) {
  const auto judge = [](double window_s, double busy_s, double own_s) {
    return disturbance({.cores = 4, .window_s = window_s, .busy_s = busy_s, .own_s = own_s, .tick_s = 0.01});
  };
  EXPECT_EQ(judge(1, 4, 4), "");
  EXPECT_EQ(judge(1, 4, 3.1), "");
  EXPECT_EQ(judge(1, 4, 2.8), "other processes used 30% of the CPU");
  EXPECT_EQ(judge(0.015, 0.12, 0), "") << "too short for ticks to tell";
  EXPECT_EQ(judge(0.05, 0.2, 0.12), "") << "within the ticks' error";
}

TEST(Host, MonitorSeesBusyProcesses) {
  std::list<Process> spinners;
  while (spinners.size() < allowed_cores().size()) {
    spinners.emplace_back(ProcessSpec{.command = {"sh", "-c", "while :; do :; done"}});
  }
  const auto monitor = monitor_host();
  std::this_thread::sleep_for(std::chrono::milliseconds(400));
  EXPECT_THAT(monitor->finish().disturbance, testing::StartsWith("other processes used"));
}

TEST(Host, WaitsForASpinningThreadButNotForEver) {
  std::atomic<bool> stop = false;
  std::atomic<bool> stopped = false;
  const std::jthread spinner([&] {
    while (!stop) continue;
    for (const Stopwatch spun; spun.seconds() < 0.02;) continue;
    stopped = true;
  });
  EXPECT_FALSE(wait_for_idle_threads(0.01));
  stop = true;
  EXPECT_TRUE(wait_for_idle_threads(60));
  EXPECT_TRUE(stopped);
}

}  // namespace
}  // namespace warpsmith
