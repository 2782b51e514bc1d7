#include "generate/attention/flash_pass.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"
#include "generate/core/cuda_source.hpp"

namespace warpsmith {
namespace {

/// The widest product, and so the most channels that one pass can sum.
constexpr int most_channels = 256;
/// What the driver keeps of an SM's shared memory for each block.
constexpr int reserved_shared_bytes = 1024;

std::int64_t depth_of(const Attention& attention, std::size_t side) {
  return side == 0 ? attention.key_depth : attention.value_depth;
}

/// TMA moves one row of a strip at a time, so wider strips load faster. A strip is the widest that wastes no
/// shared memory, unless the configuration asks for wide ones.
SideLayout side_layout(std::int64_t depth, const PassConfig& config) {
  const int channels = to_int(round_up(depth, 8));
  const bool is_wide = round_up(channels, 32) % 64 == 0 || (config.has_wide_strips && channels > 64);
  const int span = channels <= 16 ? 32 : is_wide ? 128 : 64;
  return {channels, span, to_int(ceil_div(2 * std::int64_t{channels}, span))};
}

/// A scheduler's 512 registers for each lane are divided among its warps, in eights.
void divide_registers(FlashPass& pass) {
  const int consumers = pass.consumers(), blocks = pass.config.resident_blocks;
  pass.threads = 128 * consumers + (pass.config.uses_mma ? 0 : consumers == 1 ? 32 : 128);
  const int each = 512 / to_int(ceil_div(pass.threads / 32 * std::int64_t{blocks}, 4)) / 8 * 8;
  pass.first_registers = pass.consumer_registers = std::min(each, 255);
  if (pass.threads % 128 != 0 || pass.config.uses_mma) return;
  pass.consumer_registers = (each * (consumers + 1) - 24) / consumers / 8 * 8;
  pass.producer_registers = each * (consumers + 1) - consumers * pass.consumer_registers;
}

int shared_bytes_of(const FlashPass& pass) {
  const PassConfig& config = pass.config;
  std::int64_t bytes = 16 * (2 * std::int64_t{config.stages} + config.resident_stages);
  for (std::size_t side = 0; side < 2; ++side) {
    const std::int64_t row_bytes =
        std::int64_t{pass.pieces} * pass.sides[side].strips * pass.sides[side].span;
    bytes += config.stages * round_up(config.columns * row_bytes, 1024);
    bytes += pass.residents(side) * round_up(config.rows * row_bytes, 1024) * config.resident_stages;
  }
  return to_int(bytes + (pass.kind.has_key_rows ? config.stages * 8 * config.columns : 0));
}

/// The most heads of a group that divide it evenly and fit a block.
std::int64_t packed_heads(std::int64_t group, int rows) {
  std::int64_t packed = std::min<std::int64_t>(group, rows);
  while (group % packed != 0) --packed;
  return packed;
}

void divide_work(FlashPass& pass, const Attention& attention, const DeviceInfo& device) {
  const bool has_key_rows = pass.kind.has_key_rows;
  const std::int64_t group = attention.query_heads / attention.key_heads;
  const std::int64_t packed = pass.config.packs_heads ? packed_heads(group, pass.config.rows) : 1;
  const std::int64_t heads = (has_key_rows ? attention.key_heads : attention.query_heads) / packed;
  const std::int64_t rows = has_key_rows ? attention.keys : attention.queries;
  const std::int64_t block_positions = pass.config.rows / packed;
  const std::int64_t blocks = ceil_div(rows, block_positions);
  const std::int64_t others = attention.batch * heads * pass.config.parts * pass.value_slices;
  const std::int64_t concurrent = std::int64_t{device.compute_units} * pass.config.resident_blocks;
  const bool folds = (attention.is_causal || summarises_mask(attention)) && others * blocks > concurrent;
  const std::int64_t units_per_head = folds ? ceil_div(blocks, 2) : blocks;

  const std::int64_t reach =
      attention.window > 0 ? attention.window - 1 : std::max(attention.queries, attention.keys);
  const std::int64_t later = attention.is_causal ? 0 : reach;
  pass.work = {.units = static_cast<std::uint32_t>(others * units_per_head),
               .units_per_head = divisor(units_per_head),
               .heads = divisor(heads),
               .parts = divisor(pass.config.parts),
               .group = divisor(group),
               .packed = divisor(packed),
               .blocks = to_int(blocks),
               .block_positions = to_int(block_positions),
               .batch = to_int(attention.batch),
               .query_heads = to_int(attention.query_heads),
               .rows = to_int(rows),
               .columns = to_int(has_key_rows ? attention.queries : attention.keys),
               .behind = to_int(has_key_rows ? later : reach),
               .ahead = to_int(has_key_rows ? reach : later),
               .folds = folds ? 1 : 0,
               .is_reversed = pass.kind.is_reversed ? 1 : 0,
               .scale = attention.scale};
  // Only a producer can run ahead to the next item, so other blocks gain nothing by being persistent.
  pass.blocks = pass.config.uses_mma ? pass.work.units : std::min<std::int64_t>(pass.work.units, concurrent);
  pass.work.rotation = divisor(std::gcd(units_per_head, pass.blocks));
}

}  // namespace

std::vector<PassKind> pass_kinds(const Attention& attention, std::size_t count) {
  constexpr PassKind queries{"queries", false, {true, false}, true};
  if (!attention.is_backward && count == 1) return {{"forward", false, {false, true}}};
  if (attention.is_backward && count == 2) return {queries, {"keys", true, {true, true}}};
  if (attention.is_backward && count == 3)
    return {queries, {"keys", true, {true, false}}, {"values", true, {false, true}, true}};
  return {};
}

bool has_aligned_rows(const TensorSpec& tensor) {
  const auto is_aligned = [&](const Axis& axis) {
    return axis.extent == 1 || axis.stride * size_bytes(tensor.type) % 16 == 0;
  };
  return tensor.axes[3].stride == 1 && tensor.axes[3].extent % 8 == 0 &&
         std::all_of(tensor.axes.begin(), tensor.axes.begin() + 3, is_aligned);
}

bool summarises_mask(const Attention& attention) {
  return attention.has_bias && attention.strides.contains(Attention::bias) &&
         attention.strides.at(Attention::bias)[1] == 0;
}

int pieces_of(const Attention& attention) { return attention.type == ElementType::f32 ? 3 : 1; }

int piece_pitch(const Attention& attention, std::size_t side) {
  return to_int(round_up(depth_of(attention, side), 16));
}

int FlashPass::tile_registers() const {
  int kept = 0, scores = 0, weights = 0, step_sums = 0;
  for (std::size_t side = 0; side < 2; ++side) {
    if (kind.has_scores(side)) scores += config.columns / 2;
    if (kind.has_scores(side) && config.rows_in_registers)
      kept += to_int(round_up(sides[side].channels, 16)) / 4;
    if (!kind.sums[side]) continue;
    kept += sides[side].channels / 2;
    weights += pieces * config.columns / 4;
    if (pieces > 1) step_sums = std::max(step_sums, sides[side].channels / 2);
  }
  // mma is done with the scores before it reads the weights, and has the fragments of two operands.
  if (config.uses_mma) return kept + scores + weights / 2 + 16;
  // f32 waits for its sums before it starts the next scores.
  if (pieces > 1) return kept + weights + std::max(step_sums + 16, scores);
  return kept + (config.is_lean ? std::max(scores, weights + scores / 2) : scores + weights);
}

FlashPass flash_pass(const Attention& attention, const PassKind& kind, const PassConfig& config,
                     const DeviceInfo& device) {
  FlashPass pass{kind, config, pieces_of(attention)};
  // f32 has two sets of sums.
  if (kind.is_forward())
    pass.value_slices = to_int(ceil_div(attention.value_depth, most_channels / (pass.pieces > 1 ? 2 : 1)));
  pass.sides = {side_layout(attention.key_depth, config),
                side_layout(ceil_div(attention.value_depth, pass.value_slices), config)};
  divide_registers(pass);
  pass.shared_bytes = shared_bytes_of(pass);
  divide_work(pass, attention, device);
  return pass;
}

std::int64_t shared_bytes_of_block(const PassConfig& config, const DeviceInfo& device) {
  return (device.shared_bytes + reserved_shared_bytes) / config.resident_blocks - reserved_shared_bytes;
}

std::string pass_obstacle(const Attention& attention, const PassKind& kind, const PassConfig& config,
                          const DeviceInfo& device) {
  if (!config.uses_mma && cuda_capability(device) != 90) return "it needs Hopper";
  if (cuda_capability(device) < 80) return "it needs sm_80 or later";
  if (config.uses_mma &&
      (config.takes_turns || config.is_lean || config.rows_in_registers || config.resident_stages > 1))
    return "mma has no turns, no lean form, and one copy of its rows in shared memory";
  if (attention.is_backward && std::max(attention.key_depth, attention.value_depth) > most_channels)
    return fmt::format("its gradients have at most {} channels", most_channels);
  if (config.rows % 64 != 0 || config.rows < 64 || config.rows > 256)
    return "a block has 64, 128, 192 or 256 rows";
  const int most_columns = kind.has_key_rows ? 128 : 240;
  if (config.columns % 16 != 0 || config.columns < 16 || config.columns > most_columns)
    return fmt::format("a tile's columns are a multiple of 16, up to {}", most_columns);
  if (config.stages < 2 || config.stages > 16 || config.resident_stages < 1 || config.resident_stages > 16)
    return "it has from 2 to 16 stages, and from 1 to 16 for its rows";
  if (config.resident_blocks < 1 || config.resident_blocks * config.rows > 256)
    return "an SM has at most 256 rows";
  if (config.parts < 1) return "it has at least one part";
  if (config.takes_turns && config.rows == 64) return "one consumer cannot take turns";
  if (config.is_lean && (!kind.has_scores(1) || pieces_of(attention) > 1))
    return "only a 16-bit pass with two scores can be lean";
  if (config.finds_deltas && (!kind.is_of_queries() || config.uses_mma || pieces_of(attention) > 1))
    return "only Hopper's 16-bit pass for the gradient of Q finds the deltas";
  if (config.packs_heads && kind.has_key_rows) return "only queries are packed";
  if (config.rows_in_registers && pieces_of(attention) > 1)
    return "the pieces of f32 do not fit in registers";
  const double rows =
      1.0 * attention.batch * attention.query_heads * std::max(attention.queries, attention.keys);
  // A block has at least 64 rows or is the only one of its head, and deep values take up to four.
  if (std::max(rows, (rows / 64 + 1.0 * attention.batch * attention.query_heads) * 4 * config.parts) >=
      0x1p31)
    return "it counts rows and blocks in 31 bits";

  const FlashPass pass = flash_pass(attention, kind, config, device);
  const std::int64_t shared_bytes = shared_bytes_of_block(config, device);
  if (pass.shared_bytes > shared_bytes)
    return fmt::format("it needs {} bytes of shared memory, and has {}", pass.shared_bytes, shared_bytes);
  // Addresses and counters take at least this many.
  if (pass.tile_registers() + 20 > pass.consumer_registers)
    return fmt::format("its tiles need {} of a thread's {} registers", pass.tile_registers(),
                       pass.consumer_registers);
  // ptxas must fit each product, and 30 more, into the registers that a thread starts with.
  const int widest = std::max(
      {config.columns, kind.sums[0] ? pass.sides[0].channels : 0, kind.sums[1] ? pass.sides[1].channels : 0});
  if (!config.uses_mma && widest / 2 + 30 > pass.first_registers)
    return fmt::format("a product of {} columns needs more than the {} registers that a thread starts with",
                       widest, pass.first_registers);
  return {};
}

}  // namespace warpsmith
