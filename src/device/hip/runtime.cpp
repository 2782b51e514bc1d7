#include "device/hip/runtime.hpp"

#include <regex>

#include "base/error.hpp"
#include "base/gpu/architectures.hpp"
#include "base/gpu/code_object.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "device/hip/calls.hpp"
#include "device/hip/hip_device.hpp"
#include "device/hip/hiprtc.hpp"

namespace warpsmith::hip {
namespace {

/// The largest that any card has behind its L2, which is all that HIP reports.
constexpr std::int64_t unknown_cache_bytes = 256 * mebibyte;

struct RuntimeVersion {
  int major, minor, patch;
};

RuntimeVersion runtime_version() {
  int version = 0;
  check(calls().runtime_version(&version), "reading HIP's version");
  return {version / 10'000'000, version / 100'000 % 100, version % 100'000};
}

DeviceProperties properties_of(int index) {
  DeviceProperties properties{};
  check(calls().properties(&properties, index), "reading the device's properties");
  properties.name.back() = properties.target.back() = '\0';
  return properties;
}

DeviceInfo describe(int index) {
  const DeviceProperties properties = properties_of(index);
  const auto [major, minor, patch] = runtime_version();
  DeviceInfo info{.id = fmt::format("hip:{}", index),
                  .name = properties.device_name(),
                  .arch = amd::processor_of(properties.target.data()),
                  .driver = fmt::format("HIP {}.{}.{}", major, minor, patch),
                  .compute_units = properties.compute_units,
                  .max_clock_mhz = properties.clock_khz / 1000,
                  .max_block_threads = properties.max_block_threads,
                  .shared_bytes = static_cast<std::int64_t>(properties.shared_bytes)};

  // Cards with no serial number share a UUID.
  for (const char byte : properties.uuid)
    info.uuid += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  info.uuid +=
      fmt::format("-{:04x}{:02x}{:02x}", properties.pci_domain, properties.pci_bus, properties.pci_device);
  info.memory_bytes = info.max_allocation_bytes = static_cast<std::int64_t>(properties.memory_bytes);
  const Architecture* known = find_architecture(info.arch);
  info.cache_bytes = std::max<std::int64_t>(
      properties.l2_bytes, known != nullptr ? known->card.cache_mib * mebibyte : unknown_cache_bytes);
  return info;
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  int count = 0;
  if (const Status status = calls().count_devices(&count); status != success || count == 0) {
    fail(ErrorKind::missing,
         "HIP finds no GPU ({}); check rocminfo, HIP_VISIBLE_DEVICES and your access to /dev/kfd",
         calls().error_name(status));
  }
  std::vector<DeviceInfo> devices;
  devices.reserve(static_cast<std::size_t>(count));
  for (int index = 0; index < count; ++index) devices.push_back(describe(index));
  compiler_for(devices.front());
  return devices;
}

std::unique_ptr<Compiler> compiler_for(const DeviceInfo& device) {
  return make_hiprtc(device.arch, runtime_version().major);
}

std::unique_ptr<Device> open_device(int index) {
  const DeviceInfo info = describe(index);
  return make_device(index, info, properties_of(index).target.data(), compiler_for(info));
}

Target offline_target(std::string_view arch) {
  static const std::regex with_features("(gfx[0-9a-f]+)(:(sramecc|xnack)[+-]){0,2}");
  const std::string target = to_lower(arch.substr(0, 64));
  const Architecture* known =
      std::regex_match(target, with_features) ? find_architecture(amd::processor_of(target)) : nullptr;
  if (known == nullptr || known->name != amd::processor_of(target)) {
    std::vector<std::string> names;
    for (const Architecture& each : architectures) {
      if (!each.card.name.empty()) names.emplace_back(each.name);
    }
    fail(ErrorKind::bad_input,
         "'{}' is not an architecture that can be built for without its GPU; choose from {}", excerpt(arch),
         join(names, ", "));
  }
  const DeviceInfo device{.name = std::string(known->card.name),
                          .arch = std::string(known->name),
                          .compute_units = known->card.compute_units,
                          .max_clock_mhz = known->clock_mhz,
                          .max_block_threads = 1024,
                          .memory_bytes = known->card.memory_gib * gibibyte,
                          .max_allocation_bytes = known->card.memory_gib * gibibyte,
                          .cache_bytes = known->card.cache_mib * mebibyte,
                          .shared_bytes = known->shared_kib * kibibyte};
  return {device, make_hiprtc(device.arch)};
}

}  // namespace warpsmith::hip
