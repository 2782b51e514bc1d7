#include "generate/conv/im2col/im2col_model.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "base/arithmetic.hpp"
#include "generate/wgmma/wgmma_model.hpp"
#include "problem/problem.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t listed = 48;

/// The numbers of parts that fill whole waves of blocks.
std::vector<int> part_counts(const WgmmaConfig& tile, const Gemm& whole, const DeviceInfo& device) {
  const std::int64_t tiles = round_up(ceil_div(whole.m, tile.tile_m), tile.cluster_m) *
                             round_up(ceil_div(whole.n, tile.tile_n), tile.cluster_n);
  std::vector<int> counts;
  for (const std::int64_t waves : {1, 2, 3}) {
    const int count =
        to_int(std::clamp<std::int64_t>(waves * device.compute_units / tiles, 1, wgmma_steps(whole)));
    if (counts.empty() || (counts.back() != count && counts.back() * tiles < device.compute_units * 9 / 10))
      counts.push_back(count);
  }
  // Tiles that just exceed a wave need finer parts to even out. The model weighs those against their sums.
  const auto idle_share = [&](int count) {
    return 1 - static_cast<double>(count * tiles) /
                   static_cast<double>(round_up(count * tiles, device.compute_units));
  };
  for (int count = counts.back() + 1; count <= std::min<std::int64_t>(8, wgmma_steps(whole)); ++count) {
    if (idle_share(count) + 0.03 < std::ranges::min(counts | std::views::transform(idle_share)))
      counts.push_back(count);
  }
  return counts;
}

/// A repack's tile is 256 bytes of a plane wide, so a small plane leaves some of its threads idle.
bool may_pick(const Conv& conv) {
  const ConvTensor source = conv.direction == Direction::bwd ? conv_tensors(conv).y : conv_tensors(conv).x;
  return source.h * source.w * size_bytes(conv.type) < 512 || walked_conv({.pick = true}, conv) != conv;
}

/// The valid ways of moving the data, each with a tile that any of them can have.
std::vector<ConvConfig> arrangements(const Conv& conv, const DeviceInfo& device) {
  std::vector<ConvConfig> found;
  for (const auto& [fold, pick] : {std::pair{false, false}, {true, false}, {false, true}}) {
    const ConvConfig plainest{{64, 16, WgmmaSchedule::solo, 2}, false, fold, pick};
    if (!im2col_obstacle(plainest, conv, device).empty() || (pick && !may_pick(conv))) continue;
    std::vector<OutputBlock> blocks =
        promising_blocks(walked_conv(plainest, conv), conv_operands(conv).d.layout);
    blocks.insert(blocks.begin(), OutputBlock{});
    for (const OutputBlock block : blocks) {
      for (const bool swap : {false, true}) {
        const ConvConfig config{plainest.tile, swap, fold, pick, block};
        if (im2col_obstacle(config, conv, device).empty()) found.push_back(config);
      }
    }
  }
  return found;
}

std::vector<ConvConfig> with_every_tile(ConvConfig config, const Conv& conv, const DeviceInfo& device) {
  std::vector<ConvConfig> configs;
  const Gemm whole = conv_product(config, conv).gemm;
  for (const WgmmaConfig& tile : wgmma_configs(whole, device, tile_of(config, conv).scatters_rows)) {
    if (tile.split > 1 || tile.swap) continue;
    // Beside pieces the producer has few registers, and the taps of so many boxes would spill.
    if (has_pieces(conv.type) && conv.direction == Direction::wrw && tile.tile_m > 128) continue;
    // Memory serves a program's tensors slowly in narrow pieces of every other pixel.
    if (tile.scatters_rows && !conv.epilogue.empty() && tile.tile_n < std::min<std::int64_t>(128, whole.n))
      continue;
    config.tile = tile;
    config.tile.prefetches = 0;
    config.tile.scatters_rows = false;
    for (const int parts :
         conv.direction == Direction::wrw ? part_counts(tile, whole, device) : std::vector{1}) {
      config.parts = parts;
      configs.push_back(config);
    }
  }
  return configs;
}

/// Of the lanes' stores, against single elements along a row.
double lane_speed(const ConvConfig& config, const ConvProduct& product, const ConvTensor& d) {
  const int unit_bytes = product.store_unit * product.store_rows;
  const bool channels_first = d.layout == ConvLayout::nchw;
  const bool follows_order =
      config.swap ? channels_first && config.block.across <= 2 : !channels_first || unit_bytes >= 8;
  // Otherwise each lane touches a sector of its own.
  if (!follows_order && d.c > 4) return 0.1;
  if (channels_first && product.walk.phases_across.value > 1) return strided_lane_speed;
  return std::clamp(1.0 * unit_bytes / size_bytes(d.type), 1.0, 3.0);
}

double passes_ns(const ConvConfig& config, const Conv& conv, const ConvProduct& product,
                 const ModelConstants& model) {
  const auto pass_ns = [&](std::int64_t bytes) {
    return model.repack_launch_ns + static_cast<double>(bytes) / model.transpose_bytes_per_ns;
  };
  double total = repack_ns(product.feeds, model);
  if (config.fold) total += model.repack_launch_ns + pass_ns(folding_of(conv).image_bytes());
  if (config.block != OutputBlock{}) total += pass_ns(product.other.span_bytes());
  if (needs_repair(config, conv)) total += pass_ns(0);
  // A pick reads the pixels that it skips along a row.
  if (config.pick)
    total += pass_ns(product.feeds[0].workspace_bytes() * (product.picked[0]->stride_w - 1) / 2);
  if (conv.direction == Direction::wrw)
    total += reduce_ns(partial_sums(conv, product.gemm.m, config.parts), model);
  return total;
}

double predicted_ns(const ConvConfig& config, const Conv& conv, const DeviceInfo& device) {
  const ModelConstants model;
  const ConvProduct product = conv_product(config, conv);
  const Conv moved = config.pick ? walked_conv(config, conv) : conv;
  const Traffic traffic{
      .memory_ns = static_cast<double>(moved.signature().moved_bytes()) / model.memory_bytes_per_ns,
      .lane_speed = lane_speed(config, product, conv_operands(conv).d),
      .gathered_from = product.source.elements(),
      .program = conv.direction == Direction::wrw ? nullptr : &conv.epilogue};
  return passes_ns(config, conv, product, model) +
         product_ns(tile_of(config, conv), product.gemm, traffic, device, model);
}

}  // namespace

std::vector<ConvConfig> im2col_configs(const Conv& conv, const DeviceInfo& device) {
  std::vector<ConvConfig> configs;
  for (const ConvConfig& arrangement : arrangements(conv, device))
    std::ranges::copy(with_every_tile(arrangement, conv, device), std::back_inserter(configs));
  return configs;
}

std::vector<Estimate> im2col_estimates(const Conv& given, const DeviceInfo& device) {
  const Conv conv = plain(given);
  if (is_too_short_for_pieces(conv.type, reduction_length(conv))) return {};
  std::vector<std::vector<Estimate>> rankings;
  double best_ns = std::numeric_limits<double>::infinity();
  for (const ConvConfig& arrangement : arrangements(conv, device)) {
    std::vector<Estimate> own;
    for (const ConvConfig& config : with_every_tile(arrangement, conv, device))
      own.push_back({name(config), predicted_ns(config, conv, device)});
    if (own.empty()) continue;
    rankings.push_back(best_estimates(std::move(own), listed));
    best_ns = std::min(best_ns, rankings.back().front().predicted_ns);
  }
  // The model is surer of tiles than of arrangements, so the plausible ones share the places.
  std::erase_if(rankings, [&](const auto& ranking) { return ranking.front().predicted_ns > 1.5 * best_ns; });
  std::vector<Estimate> all;
  for (const std::vector<Estimate>& ranking : rankings)
    std::ranges::copy(best_estimates(ranking, std::max<std::size_t>(4, 32 / rankings.size())),
                      std::back_inserter(all));
  return best_estimates(std::move(all), listed);
}

}  // namespace warpsmith
