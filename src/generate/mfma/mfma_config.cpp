#include "generate/mfma/mfma_config.hpp"

#include <fmt/core.h>

#include "base/gpu/architectures.hpp"
#include "base/text/strings.hpp"
#include "generate/core/config_name.hpp"
#include "generate/core/gpu_model.hpp"

namespace warpsmith {
namespace {

constexpr std::array<std::string_view, 3> pipeline_names{"compv3", "compv4", "mem"};
constexpr std::array pipelines{MfmaPipeline::compv4, MfmaPipeline::compv3, MfmaPipeline::mem};

constexpr int wave_lanes = 64;
constexpr int simds = 4;
/// A lane's share of its SIMD's registers. Only sums can use more than half.
constexpr int simd_registers = 512;
constexpr int slice_bytes = 64;

/// With the depth in bytes.
constexpr auto shapes = std::to_array<MfmaConfig>({
    {256, 128, 64, 2, 2},
    {128, 256, 64, 2, 2},
    {128, 128, 128, 2, 2},
    {128, 128, 64, 2, 2},
    {128, 64, 128, 2, 2},
    {64, 128, 128, 2, 2},
    {64, 64, 128, 2, 2},
    {64, 64, 64, 2, 2},
    {32, 64, 256, 2, 2},
    {32, 32, 64, 2, 2},
    {16, 128, 128, 1, 4},
    {16, 64, 256, 1, 4},
    {64, 16, 256, 4, 1},
});

int sums_of(const MfmaConfig& config) { return config.tile_m * config.tile_n / config.shape().threads; }
/// Of 16 rows, that a wave reads for each slice.
int fragments_of(const MfmaConfig& config) {
  return (config.tile_m / config.waves_m + config.tile_n / config.waves_n) / 16;
}

}  // namespace

std::string_view name(MfmaPipeline pipeline) { return pipeline_names.at(static_cast<std::size_t>(pipeline)); }

std::string name(const MfmaConfig& config) {
  return fmt::format("mfma_{}x{}x{}_w{}x{}_{}_{}{}", config.tile_m, config.tile_n, config.depth,
                     config.waves_m, config.waves_n, name(config.pipeline),
                     config.interwave ? "interwave" : "intrawave", config.any_address ? "_any" : "");
}

std::optional<MfmaConfig> parse_mfma_config(std::string_view text) {
  MfmaConfig config{.interwave = contains(text, "_interwave"), .any_address = contains(text, "_any")};
  read_field(text, "", {&config.tile_m, &config.tile_n, &config.depth});
  read_field(text, "w", {&config.waves_m, &config.waves_n});
  for (const MfmaPipeline pipeline : pipelines) {
    config.pipeline = pipeline;
    if (name(config) == text) return config;
  }
  return std::nullopt;
}

std::string mfma_obstacle(const Gemm& gemm, const DeviceInfo& device) {
  if (!has_mfma_kernels(device.arch)) return "it needs gfx90a, gfx942 or gfx950 under HIP";
  if (is_8_bit_float(gemm.a_type)) return "these matrix cores do not have OCP's 8-bit floats";
  return common_obstacle(gemm);
}

std::string shape_obstacle(const MfmaConfig& config, const Gemm& gemm) {
  if (!is_power_of_two_in(config.waves_m, 1, 4) || !is_power_of_two_in(config.waves_n, 1, 4) ||
      config.waves_m * config.waves_n > simds)
    return "a block has 1, 2 or 4 waves";
  if (!is_power_of_two_in(config.tile_m / config.waves_m, 16, 128) || config.tile_m % config.waves_m != 0 ||
      !is_power_of_two_in(config.tile_n / config.waves_n, 16, 128) || config.tile_n % config.waves_n != 0)
    return "each wave's part of a tile has sides of 16, 32, 64 or 128";
  const int least = slice_bytes / size_bytes(gemm.a_type);
  if (!is_power_of_two_in(config.depth, least, 4 * least))
    return fmt::format("a tile's depth is {}, {} or {}", least, 2 * least, 4 * least);
  return sums_of(config) <= 128 ? "" : "a lane can hold 128 sums";
}

std::vector<MfmaConfig> mfma_configs(const Gemm& gemm) {
  std::vector<MfmaConfig> configs;
  for (MfmaConfig config : shapes) {
    config.depth /= size_bytes(gemm.a_type);
    for (const MfmaPipeline pipeline : pipelines) {
      config.pipeline = pipeline;
      for (const bool interwave : {false, true}) {
        config.interwave = interwave;
        configs.push_back(config);
      }
    }
  }
  return configs;
}

MfmaLayout lay_out(const MfmaConfig& config, const Gemm& gemm, const std::array<Reading, 2>& readings,
                   int table_bytes, const DeviceInfo& device) {
  const int bytes = size_bytes(gemm.a_type);
  const TileShape shape = config.shape();
  MfmaLayout layout{.shared_bytes = table_bytes};
  int held = 0;
  for (std::size_t i = 0; i < readings.size(); ++i) {
    PaddedLayout& tile = layout.tiles[i];
    tile = {i == 0 ? config.tile_m : config.tile_n, readings[i].k_major, readings[i].run_bytes};
    tile.pad(config.depth, bytes, 16);
    const int copies = to_int(ceil_div(tile.extent * config.depth * bytes / tile.copy_bytes, shape.threads));
    layout.copies += copies;
    held += copies * std::max(tile.copy_bytes / 4, 1);
    layout.shared_bytes += config.buffers() * tile.bytes;
  }
  // Two slices of operands, an address for each copy, and a convolution's entries.
  layout.registers = sums_of(config) + held * (shape.stages - 1) + 8 * fragments_of(config) +
                     (table_bytes > 0 ? 3 : 2) * layout.copies + 48;
  layout.waves_per_simd = layout.registers <= simd_registers / 2 ? 2 : 1;
  const int by_registers =
      std::min(8, simd_registers / layout.registers) * simds * wave_lanes / shape.threads;
  layout.resident_blocks =
      std::max(1, std::min(by_registers, to_int(device.shared_bytes / layout.shared_bytes)));
  return layout;
}

std::string room_obstacle(const MfmaConfig& config, const MfmaLayout& layout, const DeviceInfo& device) {
  if (layout.shared_bytes > device.shared_bytes)
    return fmt::format("it needs {} bytes of LDS, and a block can have {}", layout.shared_bytes,
                       device.shared_bytes);
  // A wave can count 63 loads in flight.
  const int most_copies = std::min(32, 63 / (config.shape().stages - 1));
  if (layout.copies > most_copies) {
    return fmt::format("at this alignment a thread would make {} copies in a step, and has registers for {}",
                       layout.copies, most_copies);
  }
  return layout.registers <= simd_registers * 3 / 4 ? "" : "it would spill registers";
}

Settings mfma_settings(const MfmaConfig& config, const Gemm& gemm, const MfmaLayout& layout) {
  Settings settings(gemm);
  return settings.type("type", gemm.a_type.stored)
      .tile(config.shape(), layout.tiles)
      .number("waves_m", config.waves_m)
      .number("waves_n", config.waves_n)
      .number("waves_per_simd", layout.waves_per_simd)
      .number("buffers", config.buffers())
      .flag("interwave", config.interwave)
      .number("split", 1)
      .number("shared_bytes", layout.shared_bytes);
}

double predicted_ns(const MfmaConfig& config, const Gemm& gemm, const MfmaLayout& layout, double memory_ns,
                    const DeviceInfo& device) {
  // All in clocks of one CU. A wave's load takes the same time at any width.
  constexpr double lds_bytes_per_clock = 128, load_clocks = 16, barrier_clocks = 60, latency_clocks = 900;
  constexpr double ends_clocks = 2000, launch_ns = 2500, blend = 3;
  const TileShape shape = config.shape();
  const double waves = 1.0 * shape.threads / wave_lanes;
  const double depth_bytes = config.depth * size_bytes(gemm.a_type);
  const double multiplying =
      2.0 * shape.rows * shape.columns * shape.depth / peak_flops(device.arch, gemm.a_type.stored);
  const double in_lds =
      (waves * 16 * fragments_of(config) + shape.rows + shape.columns) * depth_bytes / lds_bytes_per_clock;
  const double busy = soft_max({multiplying, in_lds, waves * layout.copies * load_clocks}, blend);
  const double alone = busy + (3 - config.buffers()) * barrier_clocks;

  const std::int64_t per_unit = ceil_div(shape.count(gemm), device.compute_units);
  const auto rounds = static_cast<double>(ceil_div(per_unit, layout.resident_blocks));
  const double together = static_cast<double>(per_unit) / rounds;
  const double step = soft_max({together * busy, alone, latency_clocks / (shape.stages - 1)}, blend);
  const double clocks = rounds * (static_cast<double>(ceil_div(gemm.k, shape.depth)) * step + ends_clocks);
  return launch_ns + soft_max({clocks * 1000 / std::max(device.max_clock_mhz, 1), memory_ns}, blend);
}

}  // namespace warpsmith
