// The monitor of a device that is the host's CPU.
#include <unistd.h>

#include <cmath>
#include <ctime>

#include "base/error.hpp"
#include "base/files/files.hpp"
#include "base/stopwatch.hpp"
#include "base/text/strings.hpp"
#include "device/host.hpp"
#include "device/monitor.hpp"

namespace warpsmith {
namespace {

/// Empty where the system does not offer the file, as in some sandboxes.
std::string system_file(const Path& path) {
  try {
    return read_file(path);
  } catch (const Error&) {
    return {};
  }
}

double own_cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// The clock of `core`, from its frequency driver or else from /proc/cpuinfo; 0 if neither tells.
double clock_mhz(int core) {
  const std::string kilohertz =
      system_file(fmt::format("/sys/devices/system/cpu/cpu{}/cpufreq/scaling_cur_freq", core));
  if (const auto value = parse_real(trim(kilohertz))) return *value / 1000;
  const std::string cpuinfo = system_file("/proc/cpuinfo");
  bool is_ours = false;
  for (const std::string_view line : split(cpuinfo, '\n')) {
    const std::string_view value = trim(line.substr(line.find(':') + 1));
    if (line.starts_with("processor")) is_ours = parse_integer(value) == core;
    if (is_ours && line.starts_with("cpu MHz")) return parse_real(value).value_or(0);
  }
  return 0;
}

class HostMonitor final : public Monitor {
 public:
  void poll() override {
    constexpr double interval_s = 0.05;
    if (clock_readings_ > 0 && since_reading_.seconds() < interval_s) return;
    clock_sum_mhz_ += clock_mhz(cores_[clock_readings_++ % cores_.size()]);
    since_reading_ = {};
  }

  Conditions finish() override {
    const CoreUse use{.cores = static_cast<int>(cores_.size()),
                      .window_s = window_.seconds(),
                      .busy_s = busy_s() - first_busy_s_,
                      .own_s = own_cpu_seconds() - first_own_s_,
                      .tick_s = tick_s_};
    if (clock_readings_ == 0) poll();
    return {.disturbance = disturbance(use),
            .core_clock_mhz = static_cast<int>(std::lround(clock_sum_mhz_ / clock_readings_))};
  }

 private:
  double busy_s() const { return busy_seconds(system_file("/proc/stat"), cores_, tick_s_); }

  std::vector<int> cores_ = allowed_cores();
  double tick_s_ = 1 / static_cast<double>(sysconf(_SC_CLK_TCK));
  Stopwatch window_;
  double first_busy_s_ = busy_s();
  double first_own_s_ = own_cpu_seconds();
  Stopwatch since_reading_;
  double clock_sum_mhz_ = 0;
  int clock_readings_ = 0;
};

}  // namespace

std::unique_ptr<Monitor> monitor_host() { return std::make_unique<HostMonitor>(); }

}  // namespace warpsmith
