#include "analyze/ceilings.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/gpu/architectures.hpp"
#include "base/gpu/cards.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// For sources that name the device but do not give its bandwidth. The first match counts.
// clang-format off
constexpr auto memory_gb_per_s = std::to_array<std::pair<std::string_view, std::int64_t>>({
    {"B200", 8000}, {"H200", 4800}, {"H100 PCIe", 2000}, {"H100 NVL", 3900}, {"H100", 3350},
    {"H800 PCIe", 2000}, {"H800", 3350}, {"A100-SXM4-80", 2039}, {"A100 80", 1935}, {"A100-", 1555},
    {"A10G", 600}, {"NVIDIA A40", 696}, {"NVIDIA L40", 864}, {"NVIDIA L4", 300}, {"RTX A6000", 768},
    {"V100", 900}, {"Tesla T4", 320}, {"MI35", 8000}, {"MI325", 6000}, {"MI300", 5300}, {"MI2", 1638},
    {"NVIDIA H20", 4000}, {"RTX 3090", 936}, {"RTX 4090", 1008}, {"RTX 5090", 1792}});
/// For AMD's cards, which some drivers call only "AMD Radeon Graphics".
constexpr auto memory_gb_per_s_by_arch = std::to_array<std::pair<std::string_view, std::int64_t>>({
    {"gfx90a", 1638}, {"gfx942", 5300}, {"gfx950", 8000}});
// clang-format on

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
  const Architecture* const known = find_architecture(arch);
  if (known == nullptr || known->limits.warps == 0) return ceilings;
  for (const auto& [name, rate] : memory_gb_per_s_by_arch) {
    if (name == known->name) complete(own.bandwidth_bytes_per_s, rate * 1'000'000'000);
  }
  complete(own.warp_threads, known->limits.warp_threads);
  complete(own.max_warps_per_unit, known->limits.warps);
  complete(own.max_blocks_per_unit, known->limits.blocks);
  complete(own.registers_per_unit, known->limits.registers);
  complete(own.shared_bytes_per_unit, known->shared_kib * kibibyte);
  complete(own.clock_mhz, known->clock_mhz);
  const double unit_clocks_per_s =
      static_cast<double>(own.compute_units) * static_cast<double>(own.clock_mhz) * 1e6;
  ceilings.f32_flops_per_s = unit_clocks_per_s * known->limits.f32_flops_per_clock;
  ceilings.card = trace.strings[own.name];
  const double f16_flops_per_clock = known->rates.f16 * matrix_rate_share(ceilings.card, ElementType::f16);
  ceilings.tensor_flops_per_s = unit_clocks_per_s * f16_flops_per_clock;
  ceilings.lacks_tensor_cores = f16_flops_per_clock == 0;
  ceilings.lacks_bf16 = known->rates.bf16 == 0;
  ceilings.architecture = known;
  ceilings.has_tf32 = known->limits.has_tf32;
  ceilings.link_bytes_per_s = known->limits.link_gb_per_s * 1e9;
  return ceilings;
}

double product_flops_per_s(const DataSheet& ceilings, InputType type) {
  if (ceilings.architecture == nullptr || type.stored == ElementType::f64) return 0;
  const double unit_clocks_per_s =
      ceilings.f32_flops_per_s / ceilings.architecture->limits.f32_flops_per_clock;
  return std::max(unit_clocks_per_s * peak_flops(ceilings.architecture->name, type) *
                      matrix_rate_share(ceilings.card, type),
                  ceilings.f32_flops_per_s);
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
