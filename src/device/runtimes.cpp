#include "device/runtimes.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "device/cuda/nvrtc.hpp"
#include "device/cuda/runtime.hpp"
#include "device/hip/runtime.hpp"
#include "device/opencl/runtime.hpp"

namespace warpsmith {

#ifndef WARPSMITH_WITH_CUDA
namespace cuda {
namespace {
[[noreturn]] void not_built() {
  fail(ErrorKind::missing,
       "this build has no CUDA; run ./dev build on a machine with the GPU or the toolkit");
}
}  // namespace
std::vector<DeviceInfo> list_devices() { not_built(); }
std::unique_ptr<Device> open_device(int /*index*/) { not_built(); }
Target offline_target(std::string_view /*arch*/) { not_built(); }
std::string compile_as_given(const KernelSource& /*source*/, const std::vector<std::string>& /*instances*/,
                             const std::string& /*arch*/, int /*major_version*/) {
  not_built();
}
}  // namespace cuda
#endif

namespace {

struct Runtime {
  std::string_view name;
  std::string_view device_node;  ///< Exists where the runtime's hardware does.
  std::vector<DeviceInfo> (*list)();
  std::unique_ptr<Device> (*open)(int index);
};

constexpr std::array runtimes{Runtime{"cuda", "/dev/nvidiactl", cuda::list_devices, cuda::open_device},
                              Runtime{"hip", "/dev/kfd", hip::list_devices, hip::open_device},
                              Runtime{"opencl", "", opencl::list_devices, opencl::open_device}};

struct Request {
  const Runtime* runtime;
  std::int64_t index;
};

Request parse_request(std::string_view text) {
  const std::string lower = to_lower(text);
  const std::vector<std::string_view> parts = split(lower, ':');
  const std::int64_t index = parts.size() == 1 ? 0 : parse_integer(parts[1]).value_or(-1);
  if (parts.size() <= 2 && index >= 0) {
    for (const Runtime& runtime : runtimes) {
      if (runtime.name == parts[0]) return {&runtime, index};
    }
  }
  fail(ErrorKind::bad_input,
       "'{}' is not a device; write cpu, or cuda[:N], hip[:N] or opencl[:N] as 'warpsmith devices' lists",
       text);
}

void add_devices(Inventory& inventory, const Runtime& runtime) {
  try {
    for (DeviceInfo& device : runtime.list()) inventory.devices.push_back(std::move(device));
  } catch (const Error& error) {
    std::error_code ignored;
    inventory.absences.push_back(
        {std::string(runtime.name), error.what(), std::filesystem::exists(runtime.device_node, ignored)});
  }
}

DeviceChoice choose_best() {
  Inventory inventory;
  for (const Runtime& runtime : runtimes) {
    if (inventory.devices.empty()) add_devices(inventory, runtime);
  }
  DeviceChoice choice;
  std::vector<std::string> reasons;
  for (const auto& [runtime, reason, has_hardware] : inventory.absences) {
    reasons.push_back(fmt::format("{}: {}", runtime, reason));
    if (has_hardware)
      choice.warnings.push_back("there is a GPU, but it cannot be used through " + reasons.back());
  }
  if (inventory.devices.empty())
    fail(ErrorKind::missing, "there is no device to run on\n  {}", join(reasons, "\n  "));
  choice.device = inventory.devices.front();
  return choice;
}

DeviceChoice choose_cpu() {
  const std::vector<DeviceInfo> devices = opencl::list_devices();
  const auto cpu = std::ranges::find_if(devices, &DeviceInfo::is_cpu);
  if (cpu == devices.end())
    fail(ErrorKind::missing,
         "no OpenCL driver runs on the CPU; install PoCL: apt-get install pocl-opencl-icd");
  return {*cpu};
}

DeviceChoice choose_named(std::string_view request) {
  if (to_lower(request) == "cpu") return choose_cpu();
  const auto [runtime, index] = parse_request(request);
  const std::vector<DeviceInfo> devices = runtime->list();
  if (index >= std::ssize(devices)) {
    fail(ErrorKind::missing, "there is no {}: the last is {}; 'warpsmith devices' lists them", request,
         devices.back().id);
  }
  return {devices[static_cast<std::size_t>(index)]};
}

}  // namespace

Inventory take_inventory() {
  Inventory inventory;
  for (const Runtime& runtime : runtimes) add_devices(inventory, runtime);
  return inventory;
}

std::vector<DeviceInfo> list_devices(std::string_view runtime) {
  return parse_request(runtime).runtime->list();
}

DeviceChoice choose_device(std::string_view request) {
  DeviceChoice choice = request.empty() ? choose_best() : choose_named(request);
  if (choice.device.id.starts_with("hip")) choice.warnings.emplace_back(hip::untried_notice);
  return choice;
}

std::unique_ptr<Device> open_device(std::string_view request) {
  const auto [runtime, index] = parse_request(choose_device(request).device.id);
  return runtime->open(static_cast<int>(index));
}

Target offline_target(std::string_view arch) {
  return to_lower(arch).starts_with("gfx") ? hip::offline_target(arch) : cuda::offline_target(arch);
}

}  // namespace warpsmith
