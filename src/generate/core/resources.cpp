#include "generate/core/resources.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/gpu/code_object.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// The largest number that stands just before `unit`.
std::int64_t largest_before(std::string_view log, std::string_view unit) {
  std::int64_t largest = 0;
  for (auto at = log.find(unit); at != std::string_view::npos; at = log.find(unit, at + 1)) {
    const std::string_view before = log.substr(0, at);
    largest = std::max(largest, parse_integer(before.substr(before.rfind(' ') + 1)).value_or(0));
  }
  return largest;
}

/// A CU has four SIMDs. From gfx90a on, each has 512 registers for a lane, given out in eights to at most 8
/// waves; before, 256 in fours to 10. RDNA is arranged otherwise.
std::int64_t waves_per_simd(const amd::KernelMetadata& kernel, const LaunchShape& shape,
                            const DeviceInfo& device) {
  if (!device.arch.starts_with("gfx9")) return 0;
  const bool unified = device.arch >= "gfx90a";
  const std::int64_t by_registers = std::min<std::int64_t>(
      unified ? 8 : 10,
      (unified ? 512 : 256) / round_up(std::max<std::int64_t>(kernel.vector_registers, 1), unified ? 8 : 4));
  const std::int64_t lds_bytes = round_up(kernel.shared_bytes + shape.shared_bytes, 512);
  if (lds_bytes == 0) return by_registers;
  const std::int64_t block_waves = ceil_div(shape.block[0] * shape.block[1] * shape.block[2], 64);
  return std::min(by_registers, ceil_div(device.shared_bytes / lds_bytes * block_waves, 4));
}

}  // namespace

KernelResources resources_of(const KernelBinary& binary, const std::vector<PlannedLaunch>& launches,
                             const DeviceInfo& device) {
  const auto raise = [](std::int64_t& most, std::int64_t value) { most = std::max(most, value); };
  if (!amd::is_code_object(binary.image)) {
    KernelResources all = parse_resources(binary.log);
    // Each of a plan's kernels has static shared memory or dynamic, never both.
    for (const PlannedLaunch& launch : launches) raise(all.shared_bytes, launch.shape.shared_bytes);
    return all;
  }
  KernelResources all{.waves_per_simd = INT64_MAX};
  for (const PlannedLaunch& launch : launches) {
    const amd::KernelMetadata kernel = amd::kernel_of(binary.image, launch.kernel);
    raise(all.registers, kernel.vector_registers);
    raise(all.scalar_registers, kernel.scalar_registers);
    raise(all.shared_bytes, kernel.shared_bytes + launch.shape.shared_bytes);
    raise(all.spill_bytes, 4 * kernel.vector_spills);
    raise(all.scalar_spills, kernel.scalar_spills);
    raise(all.stack_bytes, kernel.private_bytes);
    all.waves_per_simd = std::min(all.waves_per_simd, waves_per_simd(kernel, launch.shape, device));
  }
  return all;
}

KernelResources parse_resources(std::string_view log) {
  const KernelResources resources{.registers = largest_before(log, " registers"),
                                  .shared_bytes = largest_before(log, " bytes smem"),
                                  .spill_bytes = largest_before(log, " bytes spill stores"),
                                  .stack_bytes = largest_before(log, " bytes stack frame")};
  if (resources.registers == 0)
    fail(ErrorKind::failed, "the compiler's log does not report registers:\n{}", log);
  return resources;
}

}  // namespace warpsmith
