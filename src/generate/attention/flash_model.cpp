#include "generate/attention/flash_model.hpp"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.hpp"

namespace warpsmith {
namespace {

/// What one tile costs one consumer, in the cycles of one of an SM's four schedulers.
struct TileCycles {
  double tensor = 0, issue = 0, exponentials = 0;
};

TileCycles tile_cycles(const FlashPass& pass, const Attention& attention, const ModelConstants& constants) {
  const double columns = pass.config.columns, scores = columns / 2;
  const double products = pass.pieces > 1 ? 6 : 1;
  // A product of 16 channels takes a cycle for every two columns, unless shared memory cannot keep up.
  const double read = constants.flash_read_cycles * (columns / 4 + (pass.config.rows_in_registers ? 0 : 16));
  double tensor = 0, slots_of_score = 2;
  for (std::size_t side = 0; side < 2; ++side) {
    const int channels = pass.sides[side].channels;
    if (pass.kind.has_scores(side))
      tensor += static_cast<double>(ceil_div(channels, 16)) * std::max(scores, read);
    if (!pass.kind.sums[side]) continue;
    tensor += columns / 16 * std::max(channels / 2.0, constants.flash_least_sum_cycles);
    slots_of_score += pass.pieces > 1 ? 5.5 + channels / columns : 0.5;
  }
  slots_of_score += pass.kind.is_forward() ? 1 : pass.kind.sums[0] ? 2 : 0;
  if (attention.has_bias) slots_of_score += summarises_mask(attention) ? 2 : constants.flash_bias_slots;
  return {products * tensor * (pass.config.uses_mma ? constants.flash_mma_slowdown : 1),
          scores * slots_of_score + constants.flash_step_slots, 8 * scores};
}

/// The means over a head's blocks of rows.
struct ItemWork {
  double tiles = 0, most_tiles = 0;
  double consumer_tiles = 0, edge_tiles = 0, consumers = 0;
};

ItemWork item_work(const FlashPass& pass) {
  const AttentionPass& work = pass.work;
  const auto tiles_of = [&](std::int64_t first, std::int64_t end) {
    const std::int64_t seen = std::min<std::int64_t>(work.columns, end + work.ahead) -
                              std::max<std::int64_t>(0, first - work.behind);
    return static_cast<double>(
        ceil_div(ceil_div(std::max<std::int64_t>(seen, 0), pass.config.columns), pass.config.parts));
  };
  const double heads = pass.kind.has_key_rows ? work.group.value : 1;
  const bool has_diagonal = std::min(work.behind, work.ahead) < std::max(work.rows, work.columns);
  const double edges = has_diagonal                              ? 1 + 48.0 / pass.config.columns
                       : work.columns % pass.config.columns != 0 ? 1
                                                                 : 0;
  const int samples = std::min(work.blocks, 8);
  ItemWork mean;
  for (int sample = 0; sample < samples; ++sample) {
    const std::int64_t first =
        (2 * sample + 1) * std::int64_t{work.blocks} / (2 * samples) * work.block_positions;
    const auto position = [&](int consumer) {
      return std::min<std::int64_t>(first + ceil_div(64 * std::int64_t{consumer}, work.packed.value),
                                    work.rows);
    };
    const double tiles = heads * tiles_of(first, position(pass.consumers()));
    mean.tiles += tiles / samples;
    mean.most_tiles = std::max(mean.most_tiles, tiles);
    for (int consumer = 0; consumer < pass.consumers() && position(consumer) < work.rows; ++consumer) {
      mean.consumer_tiles += heads * tiles_of(position(consumer), position(consumer + 1)) / samples;
      mean.edge_tiles += heads * edges / samples;
      mean.consumers += 1.0 / samples;
    }
  }
  return mean;
}

/// Of each side, summed over the heads and the positions.
double side_bytes(const Attention& attention, bool of_keys, std::size_t side) {
  const std::int64_t rows =
      of_keys ? attention.key_heads * attention.keys : attention.query_heads * attention.queries;
  return static_cast<double>(attention.batch * rows *
                             (side == 0 ? attention.key_depth : attention.value_depth)) *
         2;
}

/// To load one position of a side. A strip that holds only part of a cache line costs more than a whole one.
double row_cycles(const FlashPass& pass, std::size_t side, const ModelConstants& constants) {
  const SideLayout& layout = pass.sides[side];
  const double strip = layout.channels % 64 == 0   ? constants.flash_line_cycles
                       : layout.channels % 32 == 0 ? constants.flash_half_line_cycles
                                                   : constants.flash_ragged_line_cycles;
  return pass.pieces * layout.strips * strip;
}

/// Either a pre-pass reads O and its gradient, or the next pass cannot start until this one has ended.
double statistics_ns(const FlashPass& pass, const Attention& attention, const ModelConstants& constants) {
  if (pass.config.finds_deltas) return constants.flash_lost_overlap_ns;
  return constants.flash_row_launch_ns +
         side_bytes(attention, false, 1) * size_bytes(attention.type) / constants.flash_memory_bytes_per_ns;
}

}  // namespace

double pass_ns(const FlashPass& pass, const Attention& attention, const DeviceInfo& device,
               const ModelConstants& constants) {
  const PassConfig& config = pass.config;
  const TileCycles tile = tile_cycles(pass, attention, constants);
  const ItemWork item = item_work(pass);
  double channels = 0, tile_loads = 0, resident_loads = 0, read_bytes = 0, written_bytes = 0;
  for (std::size_t side = 0; side < 2; ++side) {
    const double own = side_bytes(attention, pass.kind.has_key_rows, side);
    const double row = row_cycles(pass, side, constants);
    tile_loads += config.columns * row;
    resident_loads += pass.residents(side) * item.consumers * 64 * row;
    read_bytes +=
        pass.pieces * (side_bytes(attention, !pass.kind.has_key_rows, side) + pass.residents(side) * own);
    if (!pass.kind.sums[side]) continue;
    channels += pass.sides[side].channels;
    written_bytes += own * (config.parts > 1 || pass.pieces > 1 ? 2 * config.parts : 1);
  }

  // Every instruction that a scheduler issues delays its tensor core a little.
  const double share = config.uses_mma      ? 1
                       : config.takes_turns ? constants.flash_turns_issue_share
                                            : constants.flash_issue_share;
  const double edge_slots = item.edge_tiles * (0.6 * config.columns + 48);
  // With so few registers to spare, a pass over the keys spills between items.
  const bool spills = pass.kind.has_key_rows && pass.tile_registers() + 40 > pass.consumer_registers;
  const double item_slots = constants.flash_item_slots + (spills ? constants.flash_spill_slots : 0) +
                            constants.flash_channel_slots * channels +
                            (config.finds_deltas ? constants.flash_delta_slots * pass.sides[1].channels : 0);
  const double slots = item.consumer_tiles * tile.issue + edge_slots + item.consumers * item_slots;
  const double busy = soft_max({item.consumer_tiles * tile.tensor + share * slots,
                                item.consumer_tiles * tile.exponentials * constants.flash_exponential_cost,
                                item.tiles * tile_loads + resident_loads, 1},
                               constants.flash_blend);
  // A consumer's own steps follow each other, and wait for loads that the rings are too short to start early.
  const int spare_stages = config.stages - (pass.kind.has_scores(1) && !config.uses_mma ? 2 : 1);
  const double arithmetic = constants.flash_lone_slot_cycles * std::max(tile.issue, tile.exponentials / 2);
  const double step = tile.tensor + arithmetic +
                      constants.flash_step_cycles * (config.is_lean ? constants.flash_lean_cost : 1);
  const double waiting =
      std::max(0.0, constants.flash_load_cycles - spare_stages * step) / (spare_stages + 1);
  const bool waits_for_rows = config.uses_mma || (config.resident_stages == 1 && !config.rows_in_registers);
  const double chain = item.tiles * (step + waiting) + item_slots * constants.flash_item_cycles_per_slot +
                       (waits_for_rows ? constants.flash_row_wait_cycles : 0);

  const AttentionPass& work = pass.work;
  const std::int64_t units_of_sm = ceil_div(work.units, device.compute_units);
  const double items_of_unit = work.folds != 0 ? 1.0 * work.blocks / work.units_per_head.value
                               : item.most_tiles > 0 && units_of_sm == 1 ? item.most_tiles / item.tiles
                                                                         : 1;
  const double rounds = static_cast<double>(ceil_div(units_of_sm, config.resident_blocks));
  // Idle SMs leave the others more power.
  const double idle = 1.0 * units_of_sm - 1.0 * work.units / device.compute_units;
  const double own_units = 1.0 * units_of_sm - (units_of_sm > 1 ? constants.flash_idle_gain * idle : 0);
  // Nothing hides the first item's loads and the last one's stores.
  const double ramp = constants.flash_ramp_cycles * item.consumers * channels;
  const double cycles =
      items_of_unit * soft_max({own_units * busy, rounds * chain}, constants.flash_chain_blend) + ramp;
  const double memory = (read_bytes + written_bytes) / constants.flash_memory_bytes_per_ns;
  const double joining = constants.flash_row_launch_ns + written_bytes / constants.flash_joined_bytes_per_ns;
  return constants.flash_launch_ns +
         (pass.kind.is_of_queries() ? statistics_ns(pass, attention, constants) : 0) +
         soft_max({cycles / constants.flash_cycles_per_ns, memory}, constants.flash_memory_blend) +
         (config.parts > 1 ? joining : 0);
}

double row_passes_ns(const Attention& attention, bool any_address, const ModelConstants& constants) {
  const std::vector<TensorSpec> tensors = attention.signature().tensors;
  double ns = 0;
  const auto add = [&](Attention::Operand operand, double bytes_of_element) {
    double bytes = bytes_of_element;
    for (const Axis& axis : tensors[operand].axes)
      bytes *= axis.stride == 0 ? 1 : static_cast<double>(axis.extent);
    ns += constants.flash_row_launch_ns + bytes / constants.flash_memory_bytes_per_ns;
  };
  const int bytes = size_bytes(attention.type), pieces = pieces_of(attention);
  for (const auto& [operand, flag] : Attention::stride_flags) {
    const TensorSpec& tensor = tensors[operand];
    const bool is_tiled = tensor.role == Role::input && operand != Attention::bias && operand != Attention::o;
    const bool is_aligned = !any_address && has_aligned_rows(tensor);
    if (is_tiled && (!is_aligned || pieces > 1)) add(operand, bytes + 2 * pieces);
    if (tensor.role == Role::output && !is_aligned) add(operand, bytes + 6);
  }
  if (summarises_mask(attention)) add(Attention::bias, bytes);
  return ns;
}

double predicted_ns(const FlashConfig& config, const Attention& attention, const DeviceInfo& device,
                    const ModelConstants& constants) {
  double ns = row_passes_ns(attention, config.any_address, constants);
  for (std::size_t i = 0; const PassKind& kind : pass_kinds(attention, config.passes.size()))
    ns += pass_ns(flash_pass(attention, kind, config.passes[i++], device), attention, device, constants);
  return ns;
}

}  // namespace warpsmith
