#include "measure/check/shared_memory_filler.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/error.hpp"

namespace warpsmith {

SharedMemoryFiller::SharedMemoryFiller(Device& device) : device_(device) {
  try {
    if (device.info().id.starts_with("opencl")) device.fill(*(started_ = device.allocate(sizeof(int))), 0);
    kernel_ = device.build(embedded_source("measure/shared_filler.cl"))->kernel("fill_shared");
  } catch (const Error& error) {
    // No failure here may count against the kernel that is being checked.
    if (error.kind() == ErrorKind::interrupted) throw;
    obstacle_ = error.what();
  }
}

void SharedMemoryFiller::enqueue(std::uint8_t byte) {
  if (!kernel_) return;
  const DeviceInfo& info = device_.info();
  const bool is_opencl = info.id.starts_with("opencl");
  // A CPU offers megabytes, and NVIDIA's OpenCL keeps a few bytes of what it offers for itself.
  const std::int64_t bytes = is_opencl ? std::min(info.shared_bytes - 64, mebibyte / 4) : info.shared_bytes;
  // A block that has all of a unit's shared memory has the unit to itself, so the blocks reach every unit.
  LaunchShape shape{.grid = {info.is_cpu ? info.driver_threads : info.compute_units * 4, 1, 1},
                    .block = {info.is_cpu ? 1 : 128, 1, 1},
                    .shared_bytes = is_opencl ? 0 : bytes};
  std::vector<KernelArgument> arguments{std::uint32_t{byte} * 0x01010101U, static_cast<int>(bytes / 4)};
  if (is_opencl)
    arguments.insert(arguments.end(),
                     {KernelArgument::local(bytes), started_, awaited_ += info.driver_threads});
  device_.launch(*kernel_, shape, arguments);
}

}  // namespace warpsmith
