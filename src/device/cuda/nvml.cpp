#include "device/cuda/nvml.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "base/error.hpp"
#include "base/process/library.hpp"
#include "base/stopwatch.hpp"
#include "base/text/strings.hpp"

namespace warpsmith::cuda {
namespace {

using Handle = void*;
constexpr int success = 0;
constexpr int insufficient_size = 7;
constexpr int sm_clock = 1;
constexpr int memory_clock = 2;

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
  Function<Handle, unsigned*, void*> processes =
      import <Handle, unsigned*, void*>("nvmlDeviceGetComputeRunningProcesses_v3");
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
  GpuMonitor(const Nvml& api, Handle gpu) : api_(api), gpu_(gpu) { count_processes(); }

  void poll() override {
    // A query leaves the GPU idle for a moment, so they are kept rare.
    if (polls_ > 0 && since_poll_.seconds() < 0.05) return;
    since_poll_ = {};
    unsigned mhz = 0;
    if (api_.clock(gpu_, sm_clock, &mhz) == success) core_mhz_sum_ += mhz;
    ++polls_;
    std::uint64_t reasons = 0;
    if (api_.throttling(gpu_, &reasons) == success) throttle_reasons_ |= reasons;
  }

  Conditions finish() override {
    poll();
    count_processes();
    unsigned memory_mhz = 0;
    api_.clock(gpu_, memory_clock, &memory_mhz);
    return {describe_disturbance(processes_, throttle_reasons_), static_cast<int>(core_mhz_sum_ / polls_),
            static_cast<int>(memory_mhz)};
  }

 private:
  /// Process ids are the host's, which mean nothing inside a container, so only their number is used.
  void count_processes() {
    constexpr unsigned room = 64;
    std::array<std::array<std::uint64_t, 4>, room> records{};
    unsigned count = room;
    const int status = api_.processes(gpu_, &count, records.data());
    if (status == success || status == insufficient_size) processes_ = std::max(processes_, count);
  }

  const Nvml& api_;
  Handle gpu_;
  Stopwatch since_poll_;
  std::uint64_t polls_ = 0;
  std::uint64_t core_mhz_sum_ = 0;
  std::uint64_t throttle_reasons_ = 0;
  unsigned processes_ = 0;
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

std::string describe_disturbance(unsigned processes, std::uint64_t throttle_reasons) {
  constexpr std::uint64_t thermal = 0x20 | 0x40;
  constexpr std::uint64_t power_brake = 0x80;
  constexpr std::uint64_t hardware_slowdown = 0x08;
  std::vector<std::string> causes;
  if (processes == 2) causes.emplace_back("another process is using the GPU");
  if (processes > 2) causes.push_back(fmt::format("{} other processes are using the GPU", processes - 1));
  if ((throttle_reasons & thermal) != 0) {
    causes.emplace_back("the GPU slowed down because it is too hot");
  } else if ((throttle_reasons & (power_brake | hardware_slowdown)) != 0) {
    causes.emplace_back("the GPU's hardware cut its clocks, as it does for a weak power supply");
  }
  return join(causes, "; ");
}

}  // namespace warpsmith::cuda
