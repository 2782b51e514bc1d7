#include "support/busy_machine.hpp"

#include <gtest/gtest.h>
#include <sched.h>

#include <cctype>
#include <chrono>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <thread>

namespace warpsmith::test {
namespace {

struct Ticks {
  std::int64_t idle = 0;
  std::int64_t all = 0;
};

/// Summed over the cores that this process may use.
Ticks read_ticks() {
  constexpr int counters = 8;  // Those after them count a guest's time a second time.
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  Ticks ticks;
  std::ifstream file("/proc/stat");
  for (std::string line; std::getline(file, line) && line.starts_with("cpu");) {
    if (std::isdigit(static_cast<unsigned char>(line[3])) == 0) continue;
    std::istringstream fields(line.substr(3));
    int core = 0;
    if (!(fields >> core) || !CPU_ISSET(core, &allowed)) continue;
    std::int64_t count = 0;
    for (int column = 0; column < counters && fields >> count; ++column) {
      ticks.all += count;
      if (column == 3 || column == 4) ticks.idle += count;
    }
  }
  return ticks;
}

}  // namespace

void skip_only_if_busy(const std::string& what) {
  const Ticks before = read_ticks();
  std::this_thread::sleep_for(std::chrono::seconds(1));
  const Ticks after = read_ticks();
  const std::int64_t all = after.all - before.all;
  const std::int64_t busy = all - (after.idle - before.idle);
  if (10 * busy <= all) FAIL() << what << ", although the machine is quiet";
  GTEST_SKIP() << what << ", and other work uses " << 100 * busy / all << "% of this test's cores";
}

}  // namespace warpsmith::test
