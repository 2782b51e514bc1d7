#include "analyze/ceilings.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// Limits and rates are one unit's. The clock is that of the architecture's commonest data-centre part.
struct Architecture {
  std::string_view prefix;
  std::int64_t warp_threads, warps, blocks, registers, shared_kib, clock_mhz;
  double f32_flops_per_clock, tensor_flops_per_clock;
  bool has_tf32;
  double link_gb_per_s;
};

constexpr std::array<Architecture, 15> architectures{{
    {"sm_60", 32, 64, 32, 65536, 64, 1480, 128, 0, false, 12},
    {"sm_61", 32, 64, 32, 65536, 96, 1530, 256, 0, false, 12},
    {"sm_70", 32, 64, 32, 65536, 96, 1530, 128, 1024, false, 12},
    {"sm_75", 32, 32, 16, 65536, 64, 1590, 128, 1024, false, 12},
    {"sm_80", 32, 64, 32, 65536, 164, 1410, 128, 2048, true, 24},
    {"sm_86", 32, 48, 16, 65536, 100, 1700, 256, 1024, true, 24},
    {"sm_89", 32, 48, 24, 65536, 100, 2500, 256, 1024, true, 24},
    {"sm_90", 32, 64, 32, 65536, 228, 1980, 256, 4096, true, 50},
    {"sm_10", 32, 64, 32, 65536, 228, 1965, 256, 8192, true, 50},
    {"sm_12", 32, 48, 24, 65536, 100, 2400, 256, 1024, true, 50},
    {"gfx908", 64, 40, 40, 65536, 64, 1502, 128, 1024, false, 24},
    {"gfx90a", 64, 32, 32, 131072, 64, 1700, 128, 1024, false, 24},
    {"gfx90x", 64, 32, 32, 131072, 64, 1700, 128, 1024, false, 24},
    {"gfx94", 64, 32, 32, 131072, 64, 2100, 256, 2048, true, 50},
    {"gfx95", 64, 32, 32, 131072, 160, 2400, 256, 4096, false, 50},
}};

/// For sources that name the device but do not give its bandwidth. The first match counts.
constexpr std::array<std::pair<std::string_view, std::int64_t>, 15> memory_gb_per_s{{{"H200", 4800},
                                                                                     {"H100 PCIe", 2000},
                                                                                     {"H100 NVL", 3900},
                                                                                     {"H100", 3350},
                                                                                     {"H800 PCIe", 2000},
                                                                                     {"H800", 3350},
                                                                                     {"A100-SXM4-80", 2039},
                                                                                     {"A100 80", 1935},
                                                                                     {"A100-", 1555},
                                                                                     {"V100", 900},
                                                                                     {"Tesla T4", 320},
                                                                                     {"MI35", 8000},
                                                                                     {"MI325", 6000},
                                                                                     {"MI300", 5300},
                                                                                     {"MI2", 1638}}};

void complete(std::int64_t& property, std::int64_t usual) {
  if (property <= 0) property = usual;
}

Vendor vendor_of(std::string_view vendor, std::string_view arch) {
  if (arch == "cpu") return Vendor::other;
  if (contains(vendor, "NVIDIA") || arch.starts_with("sm_")) return Vendor::nvidia;
  const bool is_amd =
      contains(vendor, "AMD") || contains(vendor, "Advanced Micro") || arch.starts_with("gfx");
  return is_amd ? Vendor::amd : Vendor::other;
}

/// Each of a unit's four schedulers has a quarter of the registers, and hands them out eight at a time.
std::int64_t warps_by_registers(const KernelShape& shape, const TraceDevice& device) {
  const std::int64_t registers = std::int64_t{shape.registers} + std::max(shape.accumulator_registers, 0);
  return 4 * (device.registers_per_unit / 4 / device.warp_threads /
              round_up(std::max<std::int64_t>(registers, 1), 8));
}

}  // namespace

DataSheet ceilings_of(const Trace& trace, Index device) {
  DataSheet ceilings{.device = trace.devices[device]};
  TraceDevice& own = ceilings.device;
  const std::string& arch = trace.strings[own.arch];
  ceilings.vendor = vendor_of(trace.strings[own.vendor], arch);
  for (const auto& [part, rate] : memory_gb_per_s) {
    if (contains(trace.strings[own.name], part)) complete(own.bandwidth_bytes_per_s, rate * 1'000'000'000);
  }
  const auto* const known = std::ranges::find_if(
      architectures, [&](const Architecture& one) { return arch.starts_with(one.prefix); });
  if (known == architectures.end()) return ceilings;
  complete(own.warp_threads, known->warp_threads);
  complete(own.max_warps_per_unit, known->warps);
  complete(own.max_blocks_per_unit, known->blocks);
  complete(own.registers_per_unit, known->registers);
  complete(own.shared_bytes_per_unit, known->shared_kib * kibibyte);
  complete(own.clock_mhz, known->clock_mhz);
  const double unit_clocks_per_s =
      static_cast<double>(own.compute_units) * static_cast<double>(own.clock_mhz) * 1e6;
  ceilings.f32_flops_per_s = unit_clocks_per_s * known->f32_flops_per_clock;
  ceilings.tensor_flops_per_s = unit_clocks_per_s * known->tensor_flops_per_clock;
  ceilings.lacks_tensor_cores = known->tensor_flops_per_clock == 0;
  ceilings.has_tf32 = known->has_tf32;
  ceilings.link_bytes_per_s = known->link_gb_per_s * 1e9;
  return ceilings;
}

std::string_view name(OccupancyLimit limit) {
  constexpr std::array<std::string_view, 4> names{"warp slots", "block slots", "registers", "shared memory"};
  return names.at(static_cast<std::size_t>(limit));
}

std::optional<Occupancy> occupancy_of(const KernelShape& shape, const DataSheet& ceilings) {
  const TraceDevice& device = ceilings.device;
  if (volume(shape.block) == 0 || shape.registers < 0 || device.warp_threads <= 0 ||
      device.max_warps_per_unit <= 0 || device.registers_per_unit <= 0) {
    return std::nullopt;
  }
  const std::int64_t block_warps = ceil_div(volume(shape.block), device.warp_threads);
  Occupancy occupancy{.blocks_per_unit = device.max_warps_per_unit / block_warps};
  const auto limit_to = [&](std::int64_t blocks, OccupancyLimit limit) {
    if (blocks < occupancy.blocks_per_unit) occupancy = {.blocks_per_unit = blocks, .limit = limit};
  };
  if (device.max_blocks_per_unit > 0) limit_to(device.max_blocks_per_unit, OccupancyLimit::blocks);
  limit_to(warps_by_registers(shape, device) / block_warps, OccupancyLimit::registers);
  if (shape.shared_bytes > 0 && device.shared_bytes_per_unit > 0) {
    // From Ampere on, which tf32 marks, the driver keeps a kibibyte of each block's shared memory.
    const std::int64_t reserved = ceilings.vendor == Vendor::nvidia && ceilings.has_tf32 ? kibibyte : 0;
    limit_to(device.shared_bytes_per_unit / round_up(shape.shared_bytes + reserved, 128),
             OccupancyLimit::shared_memory);
  }
  if (occupancy.blocks_per_unit <= 0) return std::nullopt;
  occupancy.warps_per_unit = occupancy.blocks_per_unit * block_warps;
  occupancy.fraction =
      static_cast<double>(occupancy.warps_per_unit) / static_cast<double>(device.max_warps_per_unit);
  return occupancy;
}

std::int64_t volume(const std::array<std::uint32_t, 3>& extent) {
  return static_cast<std::int64_t>(std::min(1.0 * extent[0] * extent[1] * extent[2], 0x1p53));
}

}  // namespace warpsmith
