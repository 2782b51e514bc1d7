#include "device/cuda/nvml.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "base/error.hpp"
#include "base/process/library.hpp"
#include "base/stopwatch.hpp"
#include "base/text/strings.hpp"

namespace warpsmith::cuda {
namespace {

using Handle = void*;
constexpr int success = 0;
constexpr int not_found = 6;
constexpr int insufficient_size = 7;
constexpr int sm_clock = 1;
constexpr int memory_clock = 2;
constexpr int core_sensor = 0;
constexpr std::uint64_t software_thermal = 0x20;

struct ProcessRecord {
  unsigned id;
  std::uint64_t memory_bytes;
  unsigned gpu_instance, compute_instance;
};

struct UsageSample {
  unsigned process;
  std::uint64_t time_us;
  unsigned sm_percent, memory_percent, encoder_percent, decoder_percent;
};

/// nvml.h does not come with the wheels, so its few functions are declared here.
struct Nvml {
  Library library{{"libnvidia-ml.so.1"}, "install NVIDIA's driver"};

  template <typename... Parameters>
  using Function = int (*)(Parameters...);
  template <typename... Parameters>
  Function<Parameters...> import(const char* symbol) const {
    return reinterpret_cast<Function<Parameters...>>(library.require(symbol));
  }

  Function<> init = import <>("nvmlInit_v2");
  Function<char*, unsigned> release = import <char*, unsigned>("nvmlSystemGetDriverVersion");
  Function<const char*, Handle*> by_uuid = import <const char*, Handle*>("nvmlDeviceGetHandleByUUID");
  Function<Handle, int, unsigned*> clock = import <Handle, int, unsigned*>("nvmlDeviceGetClockInfo");
  Function<Handle, std::uint64_t*> throttling =
      import <Handle, std::uint64_t*>("nvmlDeviceGetCurrentClocksThrottleReasons");
  Function<Handle, int, unsigned*> temperature = import <Handle, int, unsigned*>("nvmlDeviceGetTemperature");
  using Lister = Function<Handle, unsigned*, void*>;
  Lister computing = import <Handle, unsigned*, void*>("nvmlDeviceGetComputeRunningProcesses_v3");
  Lister mps_clients = import <Handle, unsigned*, void*>("nvmlDeviceGetMPSComputeRunningProcesses_v3");
  Lister drawing = import <Handle, unsigned*, void*>("nvmlDeviceGetGraphicsRunningProcesses_v3");
  Function<Handle, UsageSample*, unsigned*, std::uint64_t> usage =
      import <Handle, UsageSample*, unsigned*, std::uint64_t>("nvmlDeviceGetProcessUtilization");
};

const Nvml* nvml() {
  static const std::optional<Nvml> api = []() -> std::optional<Nvml> {
    try {
      Nvml opened;
      return opened.init() == success ? std::optional(opened) : std::nullopt;
    } catch (const Error&) {
      return std::nullopt;
    }
  }();
  return api ? &*api : nullptr;
}

class GpuMonitor final : public Monitor {
 public:
  GpuMonitor(const Nvml& api, Handle gpu) : api_(api), gpu_(gpu) { look_for_rivals(); }

  void poll() override {
    // A query leaves the GPU idle for a moment, so they are kept rare.
    if (polls_ > 0 && since_poll_.seconds() < 0.05) return;
    since_poll_ = {};
    unsigned mhz = 0;
    if (api_.clock(gpu_, sm_clock, &mhz) == success) core_mhz_sum_ += mhz;
    ++polls_;
    std::uint64_t reasons = 0;
    if (api_.throttling(gpu_, &reasons) != success) return;
    if (unsigned celsius = 0;
        (reasons & software_thermal) != 0 && api_.temperature(gpu_, core_sensor, &celsius) == success)
      reasons = credible_throttling(reasons, celsius);
    throttle_reasons_ |= reasons;
  }

  Conditions finish() override {
    poll();
    look_for_rivals();
    unsigned memory_mhz = 0;
    api_.clock(gpu_, memory_clock, &memory_mhz);
    return {describe_disturbance(rivals_, throttle_reasons_), static_cast<int>(core_mhz_sum_ / polls_),
            static_cast<int>(memory_mhz)};
  }

 private:
  /// Where there are too many to list, their ids are 0.
  std::vector<unsigned> list(Nvml::Lister lister) const {
    constexpr unsigned room = 64;
    // Twice the room, since some drivers have written longer records than their header declared.
    std::array<ProcessRecord, std::size_t{2} * room> records{};
    unsigned count = room;
    const int status = lister(gpu_, &count, records.data());
    std::vector<unsigned> ids(status == success || status == insufficient_size ? count : 0);
    for (std::size_t i = 0; status == success && i < ids.size(); ++i) ids[i] = records.at(i).id;
    return ids;
  }

  std::optional<std::map<unsigned, unsigned>> busy_percent() const {
    // The driver samples as seldom as once a second, and a timing can be shorter.
    const auto since = std::chrono::system_clock::now().time_since_epoch() -
                       std::chrono::duration<double>(since_start_.seconds() + 1);
    const auto since_us = std::chrono::duration_cast<std::chrono::microseconds>(since).count();
    std::vector<UsageSample> samples(1024);
    auto count = static_cast<unsigned>(samples.size());
    const int status = api_.usage(gpu_, samples.data(), &count, static_cast<std::uint64_t>(since_us));
    if (status != success && status != not_found) return std::nullopt;
    samples.resize(status == success ? count : 0);
    std::map<unsigned, unsigned> most;
    for (const UsageSample& sample : samples)
      most[sample.process] = std::max(most[sample.process], sample.sm_percent);
    return most;
  }

  void look_for_rivals() {
    GpuProcesses processes{list(api_.computing), list(api_.mps_clients), list(api_.drawing)};
    if (!processes.drawing.empty()) processes.busy_percent = busy_percent();
    rivals_ = std::max(rivals_, count_rivals(processes, static_cast<unsigned>(getpid())));
  }

  const Nvml& api_;
  Handle gpu_;
  Stopwatch since_start_;
  Stopwatch since_poll_;
  std::uint64_t polls_ = 0;
  std::uint64_t core_mhz_sum_ = 0;
  std::uint64_t throttle_reasons_ = 0;
  unsigned rivals_ = 0;
};

}  // namespace

std::string driver_release() {
  std::array<char, 96> text{};
  if (nvml() == nullptr || nvml()->release(text.data(), text.size()) != success) return {};
  return text.data();
}

std::unique_ptr<Monitor> monitor_gpu(const std::string& uuid) {
  const std::string name = fmt::format("GPU-{}-{}-{}-{}-{}", uuid.substr(0, 8), uuid.substr(8, 4),
                                       uuid.substr(12, 4), uuid.substr(16, 4), uuid.substr(20));
  Handle gpu = nullptr;
  if (nvml() == nullptr || nvml()->by_uuid(name.c_str(), &gpu) != success) return std::make_unique<Monitor>();
  return std::make_unique<GpuMonitor>(*nvml(), gpu);
}

unsigned count_rivals(const GpuProcesses& processes, unsigned own) {
  // A compositor that redraws a terminal stays well below this.
  constexpr unsigned least_busy_percent = 20;
  const auto& [computing, mps_clients, drawing, busy_percent] = processes;
  const auto has = [](const std::vector<unsigned>& ids, unsigned id) {
    return std::ranges::count(ids, id) > 0;
  };
  // Under MPS, our own work is put down to the server.
  if (!drawing.empty() && busy_percent && has(computing, own) && mps_clients.empty()) {
    return static_cast<unsigned>(std::ranges::count_if(*busy_percent, [&](const auto& usage) {
      const auto [id, percent] = usage;
      const bool is_there = has(processes.computing, id) || has(processes.drawing, id);
      return id != own && is_there && percent >= least_busy_percent;
    }));
  }
  std::int64_t users = std::ranges::count_if(
      computing, [&](unsigned id) { return !has(processes.mps_clients, id) && !has(processes.drawing, id); });
  if (!mps_clients.empty()) users = std::max<std::int64_t>(users - 1, 0) + std::ssize(mps_clients);
  return static_cast<unsigned>(std::max<std::int64_t>(users - 1, 0));
}

std::uint64_t credible_throttling(std::uint64_t reasons, unsigned celsius) {
  constexpr unsigned least_throttled_celsius = 70;
  return celsius < least_throttled_celsius ? reasons & ~software_thermal : reasons;
}

std::string describe_disturbance(unsigned rivals, std::uint64_t throttle_reasons) {
  constexpr std::uint64_t thermal = software_thermal | 0x40;
  constexpr std::uint64_t power_brake = 0x80;
  constexpr std::uint64_t hardware_slowdown = 0x08;
  std::vector<std::string> causes;
  if (rivals == 1) causes.emplace_back("another process is using the GPU");
  if (rivals > 1) causes.push_back(fmt::format("{} other processes are using the GPU", rivals));
  if ((throttle_reasons & thermal) != 0) {
    causes.emplace_back("the GPU slowed down because it is too hot");
  } else if ((throttle_reasons & (power_brake | hardware_slowdown)) != 0) {
    causes.emplace_back("the GPU's hardware cut its clocks, as it does for a weak power supply");
  }
  return join(causes, "; ");
}

}  // namespace warpsmith::cuda
