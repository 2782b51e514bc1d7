#include "device/cuda/runtime.hpp"

#include <array>
#include <exception>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "device/cuda/cuda_device.hpp"
#include "device/cuda/nvml.hpp"
#include "device/cuda/nvrtc.hpp"

namespace warpsmith::cuda {
namespace {

CUdevice device_at(int index) {
  CUdevice device = 0;
  check(driver().cuDeviceGet(&device, index), "finding the device");
  return device;
}

/// Throws the first GPU's error unless one of them has a compiler.
void require_a_compiler(int count) {
  std::exception_ptr first;
  for (int index = 0; index < count; ++index) {
    try {
      make_nvrtc(capability(device_at(index)), driver_version());
      return;
    } catch (const Error&) {
      if (!first) first = std::current_exception();
    }
  }
  std::rethrow_exception(first);
}

DeviceInfo describe_gpu(int index) {
  const CUdevice device = device_at(index);
  std::array<char, 256> name{};
  check(driver().cuDeviceGetName(name.data(), name.size(), device), "reading the device's name");
  CUuuid uuid{};
  check(driver().cuDeviceGetUuid_v2(&uuid, device), "reading the device's UUID");
  std::size_t memory_bytes = 0;
  check(driver().cuDeviceTotalMem(&memory_bytes, device), "reading the device's memory size");

  DeviceInfo info{.id = fmt::format("cuda:{}", index),
                  .name = name.data(),
                  .arch = fmt::format("sm_{}", capability(device))};
  info.driver = trim(fmt::format("{} (CUDA {}.{})", driver_release(), driver_version() / 1000,
                                 driver_version() % 1000 / 10));
  for (const char byte : uuid.bytes) info.uuid += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  info.compute_units = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  info.max_clock_mhz = attribute(device, CU_DEVICE_ATTRIBUTE_CLOCK_RATE) / 1000;
  info.max_block_threads = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  info.memory_bytes = info.max_allocation_bytes = static_cast<std::int64_t>(memory_bytes);
  info.cache_bytes = attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  info.shared_bytes = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  return info;
}

/// The best-known card of each architecture.
struct TypicalCard {
  int capability;
  const char* name;
  int compute_units;
  int clock_mhz;
  std::int64_t memory_gib;
  std::int64_t cache_mib;
  std::int64_t shared_kib;
};

constexpr std::array typical_cards{
    TypicalCard{75, "T4", 40, 1590, 16, 4, 64},
    TypicalCard{80, "A100", 108, 1410, 80, 40, 163},
    TypicalCard{86, "RTX 3090", 82, 1695, 24, 6, 99},
    TypicalCard{87, "Jetson AGX Orin", 16, 1300, 64, 4, 163},
    TypicalCard{89, "RTX 4090", 128, 2520, 24, 72, 99},
    TypicalCard{90, "H100 SXM", 132, 1980, 80, 50, 227},
    TypicalCard{100, "B200", 148, 1965, 180, 126, 227},
    TypicalCard{103, "B300", 148, 2032, 288, 126, 227},
    TypicalCard{110, "Jetson AGX Thor", 20, 1575, 128, 32, 227},
    TypicalCard{120, "RTX 5090", 170, 2407, 32, 96, 99},
    TypicalCard{121, "GB10", 48, 2418, 128, 24, 99},
};

}  // namespace

std::vector<DeviceInfo> list_devices() {
  int count = 0;
  check(driver().cuDeviceGetCount(&count), "counting devices");
  if (count == 0)
    fail(ErrorKind::missing, "the driver finds no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  require_a_compiler(count);
  std::vector<DeviceInfo> devices;
  devices.reserve(static_cast<std::size_t>(count));
  for (int index = 0; index < count; ++index) devices.push_back(describe_gpu(index));
  return devices;
}

std::unique_ptr<Device> open_device(int index) {
  const CUdevice device = device_at(index);
  return make_device(device, describe_gpu(index), make_nvrtc(capability(device), driver_version()));
}

Target offline_target(std::string_view arch) {
  std::vector<std::string> known;
  for (const TypicalCard& card : typical_cards) {
    const std::string& name = known.emplace_back(fmt::format("sm_{}", card.capability));
    if (const std::string asked = to_lower(arch); asked != name && asked != name + "a" && asked != name + "f")
      continue;
    return {DeviceInfo{.name = card.name,
                       .arch = name,
                       .compute_units = card.compute_units,
                       .max_clock_mhz = card.clock_mhz,
                       .max_block_threads = 1024,
                       .memory_bytes = card.memory_gib * gibibyte,
                       .max_allocation_bytes = card.memory_gib * gibibyte,
                       .cache_bytes = card.cache_mib * mebibyte,
                       .shared_bytes = card.shared_kib * kibibyte},
            make_nvrtc(card.capability)};
  }
  fail(ErrorKind::bad_input, "'{}' is not an architecture; choose from {}, or one of AMD's such as gfx942",
       arch, join(known, ", "));
}

}  // namespace warpsmith::cuda
