#include "generate/async/async_config.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/text/strings.hpp"
#include "generate/core/config_name.hpp"
#include "generate/core/cuda_source.hpp"
#include "generate/core/pieces.hpp"

namespace warpsmith {
namespace {

/// Copies of 4 bytes cost four times the instructions, so the tensor cores use them only where a pre-pass
/// would be mostly its launch, and where the sums leave registers for the addresses.
constexpr std::int64_t most_narrowly_copied_bytes = mebibyte;

Feed feed_for(const AsyncConfig& config, const Gemm& gemm, GemmOperand operand) {
  Feed feed = feed_of(gemm, operand);
  const int needed = feed.given.span_bytes() <= most_narrowly_copied_bytes && config.sums() <= 64 ? 4 : 16;
  if (config.tensor_cores && (config.any_address || !has_aligned_rows(feed.given, needed)))
    feed.repack = Repack::plain;
  return feed;
}

Reading reading_of(const AsyncConfig& config, const Feed& feed) {
  const bool aligned =
      feed.repack != Repack::none || (!config.any_address && has_aligned_rows(feed.given, 16));
  return {feed.k_major(), aligned ? 16 : 4};
}

PaddedLayout lay_out_operand(const AsyncConfig& config, Reading reading, int extent, int bytes) {
  PaddedLayout tile{
      .extent = extent, .k_major = reading.k_major, .transposes = !config.tensor_cores && reading.k_major};
  tile.copy_bytes = tile.transposes ? 4 : reading.run_bytes;
  tile.pad(config.depth, bytes, config.tensor_cores && !reading.k_major && bytes == 4 ? 32 : 16);
  return tile;
}

/// An upper estimate: the sums, two sets of operands, and the addresses and the epilogue's share.
int registers_needed(const AsyncConfig& config, const Gemm& gemm) {
  const int rows = config.tile_m / config.warps_m;
  const int columns = config.tile_n / config.warps_n;
  // All the pieces of A, those of 16 columns of B, and a step's sums for those.
  if (config.tensor_cores && has_pieces(gemm.a_type))
    return config.sums() + (rows + 16) * config.depth * 3 / 64 + rows / 2 + 72 +
           (gemm.a_type == f16x3 ? (rows + columns) / 8 : 0);
  const int operands = config.tensor_cores ? (rows + columns) / 2 : rows / 2 + columns / 4;
  const int wide_tensor_operands =
      config.tensor_cores && size_bytes(gemm.a_type) != 2 ? (is_8_bit_float(gemm.a_type) ? 96 : 32) : 0;
  return std::max(config.sums() + operands + wide_tensor_operands + (config.tensor_cores ? 56 : 32), 80);
}

/// Where ptxas has been seen to spill at that estimate.
int spare_registers(const AsyncConfig& config, const AsyncLayout& layout, const DeviceInfo& device) {
  const auto& [a, b] = layout.tiles;
  const bool copies_narrowly = config.tensor_cores && std::min(a.copy_bytes, b.copy_bytes) <= 4;
  const bool transposes_wider_alone = a.transposes != b.transposes && a.transposes == (a.extent > b.extent);
  return copies_narrowly || (config.depth == 8 && transposes_wider_alone) || cuda_capability(device) >= 100
             ? 32
             : 0;
}

std::string shape_obstacle(const AsyncConfig& config, const Gemm& gemm, const DeviceInfo& device) {
  if (!is_power_of_two_in(config.warps_m, 1, 8) || !is_power_of_two_in(config.warps_n, 1, 8) ||
      config.threads() < 64 || config.threads() > 256) {
    return "a block has 2, 4 or 8 warps";
  }
  const int least_rows = config.warps_m * (config.tensor_cores ? 16 : 8);
  const int least_columns = config.warps_n * (config.tensor_cores ? 16 : 32);
  if (!is_power_of_two_in(config.tile_m, least_rows, 256) ||
      !is_power_of_two_in(config.tile_n, least_columns, 256)) {
    return fmt::format("with these warps, a tile's sides are powers of two from {}x{} to 256x256", least_rows,
                       least_columns);
  }
  const int least_depth = config.tensor_cores ? 64 / size_bytes(gemm.a_type) : 8;
  if (!is_power_of_two_in(config.depth, least_depth, 4 * least_depth))
    return fmt::format("a tile's depth is {}, {} or {}", least_depth, 2 * least_depth, 4 * least_depth);
  if (config.tensor_cores && has_pieces(gemm.a_type) &&
      (config.depth > piece_depth || config.sums() > 64 || config.tile_m / config.warps_m > 32))
    return "for products of pieces, a warp has up to 32 rows, 64 sums a thread and a depth of 32";
  // From sm_90 to sm_110, mma.sync widens 8-bit floats in registers first.
  const bool widens = cuda_capability(device) >= 90 && cuda_capability(device) < 120;
  const int most_sums = !is_8_bit_float(gemm.a_type) ? 128 : widens ? 32 : 64;
  if (config.sums() > most_sums)
    return fmt::format("a thread would hold {} sums, and has registers for {}", config.sums(), most_sums);
  return {};
}

}  // namespace

std::string name(const AsyncConfig& config) {
  return fmt::format("{}_{}x{}x{}_w{}x{}_s{}{}{}", config.tensor_cores ? "mma" : "fma", config.tile_m,
                     config.tile_n, config.depth, config.warps_m, config.warps_n, config.stages,
                     config.split != 1 ? fmt::format("_k{}", config.split) : "",
                     config.any_address ? "_any" : "");
}

std::optional<AsyncConfig> parse_async_config(std::string_view text) {
  AsyncConfig config{.tensor_cores = text.starts_with("mma"), .any_address = contains(text, "_any")};
  read_field(text, "", {&config.tile_m, &config.tile_n, &config.depth});
  read_field(text, "w", {&config.warps_m, &config.warps_n});
  read_field(text, "s", {&config.stages});
  read_field(text, "k", {&config.split});
  return name(config) == text ? std::optional(config) : std::nullopt;
}

std::string async_obstacle(bool tensor_cores, const Gemm& gemm, const DeviceInfo& device) {
  if (cuda_capability(device) < 80) return "cp.async needs sm_80 or later under CUDA";
  if (gemm.a_type == f16x3 &&
      std::max({gemm.k, gemm.batch * gemm.m, gemm.batch * gemm.n}) >= most_piece_lines)
    return "the pass that finds the scales counts in 29 bits";
  if (!tensor_cores && gemm.a_type != ElementType::f32) return "the fma kernel takes f32 inputs";
  if (is_8_bit_float(gemm.a_type) && cuda_capability(device) < 89) return "8-bit floats need sm_89 or later";
  return common_obstacle(gemm);
}

std::string async_obstacle(const AsyncConfig& config, const Gemm& gemm, const DeviceInfo& device) {
  if (std::string obstacle = async_obstacle(config.tensor_cores, gemm, device); !obstacle.empty())
    return obstacle;
  if (std::string obstacle = shape_obstacle(config, gemm, device); !obstacle.empty()) return obstacle;
  if (config.stages < 2 || config.stages > 16) return "there must be 2 to 16 stages";
  if (config.split < 1 || config.split > most_split) return "K can be split among 2 to 8 blocks";
  if (config.split > 1 && cuda_capability(device) < 90) return "a split of K needs clusters, from sm_90 on";
  if (const std::int64_t steps = ceil_div(gemm.k, config.depth); config.split > steps)
    return fmt::format("K has {} steps, too few for {} blocks", steps, config.split);
  return memory_obstacle(lay_out(config, gemm, device), device);
}

std::string memory_obstacle(const AsyncLayout& layout, const DeviceInfo& device) {
  if (layout.shared_bytes <= device.shared_bytes) return {};
  return fmt::format("it needs {} bytes of shared memory, and a block can have {}", layout.shared_bytes,
                     device.shared_bytes);
}

AsyncLayout lay_out(const AsyncConfig& config, const Gemm& gemm, const DeviceInfo& device) {
  const std::array feeds{feed_for(config, gemm, operand_a), feed_for(config, gemm, operand_b)};
  AsyncLayout layout =
      lay_out(config, gemm, {reading_of(config, feeds[0]), reading_of(config, feeds[1])}, {}, device);
  layout.feeds = feeds;
  return layout;
}

AsyncLayout lay_out(const AsyncConfig& config, const Gemm& gemm, const std::array<Reading, 2>& readings,
                    BlockOverhead overhead, const DeviceInfo& device) {
  const int bytes = size_bytes(gemm.a_type);
  AsyncLayout layout{.tiles = {lay_out_operand(config, readings[0], config.tile_m, bytes),
                               lay_out_operand(config, readings[1], config.tile_n, bytes)},
                     .sums_pitch = 4 * config.tile_n + (config.tensor_cores ? 32 : 16)};
  layout.shared_bytes =
      overhead.shared_bytes + std::max(config.stages * (layout.tiles[0].bytes + layout.tiles[1].bytes),
                                       config.tile_m * layout.sums_pitch);
  const int registers =
      registers_needed(config, gemm) + spare_registers(config, layout, device) + overhead.registers;
  const int by_registers = 65536 / (config.threads() * std::min(registers, 256));
  // Each block also takes 1 KiB for the system.
  const auto by_memory =
      static_cast<int>((device.shared_bytes + kibibyte) / (layout.shared_bytes + kibibyte));
  layout.resident_blocks = std::max(1, std::min(by_registers, by_memory));
  return layout;
}

}  // namespace warpsmith
