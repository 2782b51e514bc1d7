#include "device/host.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <numeric>
#include <thread>

#include "base/error.hpp"
#include "base/files/files.hpp"
#include "base/stopwatch.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// Whether the thread with this folder under /proc is running or ready to.
bool is_running(const Path& thread) {
  try {
    // The state follows the name, which is in parentheses and may hold any character.
    const std::string stat = read_file(thread / "stat");
    return stat.substr(stat.rfind(')') + 1).starts_with(" R");
  } catch (const Error&) {
    return false;  // It has just ended.
  }
}

bool another_thread_runs() {
  std::error_code unreadable;
  const Path self = std::filesystem::read_symlink("/proc/thread-self", unreadable).filename();
  if (unreadable) return false;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task", unreadable)) {
    if (thread.path().filename() != self && is_running(thread.path())) return true;
  }
  return false;
}

}  // namespace

std::vector<int> allowed_cores() {
  std::vector<cpu_set_t> mask(8);  // Room for the 8192 cores that Linux supports.
  const std::size_t mask_bytes = mask.size() * sizeof(cpu_set_t);
  std::vector<int> cores;
  if (sched_getaffinity(0, mask_bytes, mask.data()) == 0) {
    for (std::size_t core = 0; core < mask_bytes * 8; ++core) {
      if (CPU_ISSET_S(core, mask_bytes, mask.data())) cores.push_back(static_cast<int>(core));
    }
  } else {
    cores.resize(std::max(1U, std::thread::hardware_concurrency()));
    std::iota(cores.begin(), cores.end(), 0);
  }
  return cores;
}

bool wait_for_idle_threads(double limit_s) {
  // Yields and never sleeps, so that the core does not lower its clock just before a measurement.
  for (const Stopwatch waited; another_thread_runs(); std::this_thread::yield()) {
    if (waited.seconds() > limit_s) return false;
  }
  return true;
}

double busy_seconds(std::string_view proc_stat, const std::vector<int>& cores, double tick_s) {
  enum Field : std::size_t { label, user, nice, system, idle, iowait, irq, softirq, steal };
  std::int64_t ticks = 0;
  for (const std::string_view line : split(proc_stat, '\n')) {
    if (!line.starts_with("cpu")) continue;
    const auto fields = split(line, ' ');
    const auto core = parse_integer(fields[label].substr(3));
    if (!core || fields.size() <= steal || std::ranges::find(cores, *core) == cores.end()) continue;
    for (const Field field : {user, nice, system, irq, softirq, steal}) {
      ticks += parse_integer(fields[field]).value_or(0);
    }
  }
  return static_cast<double>(ticks) * tick_s;
}

std::string disturbance(const CoreUse& use) {
  constexpr double tolerated_share = 0.25;
  const double capacity_s = use.window_s * use.cores;
  const double foreign_s = use.busy_s - use.own_s;
  // Each core's count can be a tick out at either end of the window.
  const double uncertainty_s = 2 * use.tick_s * use.cores;
  if (capacity_s <= uncertainty_s || foreign_s - uncertainty_s <= tolerated_share * capacity_s) return {};
  return fmt::format("other processes used {:.0f}% of the CPU", 100 * std::min(1.0, foreign_s / capacity_s));
}

}  // namespace warpsmith
