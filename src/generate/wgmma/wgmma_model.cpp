#include "generate/wgmma/wgmma_model.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "base/arithmetic.hpp"
#include "generate/epilogue/epilogue_model.hpp"
#include "problem/problem.hpp"

namespace warpsmith {
namespace {

struct Shape {
  int tile_m;
  int tile_n;
  WgmmaSchedule schedule;
};

using enum WgmmaSchedule;
constexpr auto shapes = std::to_array<Shape>({
    {256, 192, cooperative}, {256, 128, cooperative}, {256, 96, cooperative},  {256, 64, cooperative},
    {128, 256, cooperative}, {128, 224, cooperative}, {128, 192, cooperative}, {128, 160, cooperative},
    {128, 128, cooperative}, {128, 112, cooperative}, {128, 96, cooperative},  {128, 64, cooperative},
    {128, 32, cooperative},  {128, 16, cooperative},  {128, 192, ping_pong},   {128, 128, ping_pong},
    {128, 96, ping_pong},    {128, 64, ping_pong},    {64, 256, ping_pong},    {64, 192, ping_pong},
    {64, 128, ping_pong},    {64, 192, solo},         {64, 128, solo},         {64, 96, solo},
    {64, 64, solo},          {64, 32, solo},          {64, 16, solo},
});
/// The widest that leaves registers for a program, which 128x192 does not.
constexpr Shape for_programs{128, 160, ping_pong};
constexpr std::size_t listed = 64;
/// About what memory delivers while a block sets up. More would be in the way of the first step's loads.
constexpr double prefetched_bytes = mebibyte;
/// Of the best configurations, this many are also tried with other numbers of prefetched steps.
constexpr std::size_t varied = 3;

std::int64_t tile_count(const WgmmaConfig& config, const WgmmaLayout& layout, const Gemm& gemm) {
  return gemm.batch * round_up(ceil_div(layout.m, config.tile_m), config.cluster_m) *
         round_up(ceil_div(layout.n, config.tile_n), config.cluster_n);
}

/// A repacked operand has just passed through the L2, and a batch's first matrices are a small part of it.
int usual_prefetches(const WgmmaLayout& layout, const Gemm& gemm) {
  if (gemm.batch > 1 || layout.has_pre_pass()) return 0;
  const double steps = prefetched_bytes / static_cast<double>((gemm.m + gemm.n) * WgmmaConfig::step_bytes);
  return static_cast<int>(
      std::min<std::int64_t>(std::llround(steps), std::min<std::int64_t>(wgmma_steps(gemm), 32)));
}

/// Adds `config` with each ring worth trying: the deepest that leaves each warp two buffers for its stores,
/// the deepest that leaves it all it can use if K is short, and the deepest that leaves room for a second
/// block.
void add_rings(std::vector<WgmmaConfig>& configs, WgmmaConfig config, const Gemm& gemm,
               const DeviceInfo& device) {
  config.stages = 3;
  if (!wgmma_obstacle(config, gemm, device).empty()) return;
  const WgmmaLayout least = lay_out(config, gemm, device);
  const std::int64_t blocks = tile_count(config, least, gemm) * config.split;
  if (config.split > 1 && blocks > std::int64_t{2} * device.compute_units) return;
  if (ceil_div(least.m, config.tile_m) < config.cluster_m ||
      ceil_div(least.n, config.tile_n) < config.cluster_n)
    return;

  config.prefetches = usual_prefetches(least, gemm);
  const int enough_buffers = std::min(2, least.useful_store_buffers);
  bool wants_deep = true;
  bool wants_roomy = wgmma_steps(gemm) <= 8;
  bool wants_light = blocks <= std::int64_t{2} * device.compute_units;
  // A program's buffers can take so much of the ring that a long K does better with the fewest.
  bool wants_deepest = least.load_buffers > 0 && wgmma_steps(gemm) > 8;
  for (config.stages = 16; config.stages >= 3; --config.stages) {
    const WgmmaLayout layout = lay_out(config, gemm, device);
    if (layout.shared_bytes > device.shared_bytes) continue;
    const bool deep = (layout.store_buffers >= enough_buffers &&
                       layout.load_buffers >= std::min(2, layout.useful_load_buffers)) ||
                      config.stages == 3;
    const bool roomy = layout.store_buffers == layout.useful_store_buffers &&
                       layout.load_buffers == layout.useful_load_buffers;
    const bool light = layout.resident_blocks > 1;
    if (wants_deepest || (wants_deep && deep) || (wants_roomy && roomy) || (wants_light && light))
      configs.push_back(config);
    wants_deepest = false;
    wants_deep &= !deep;
    wants_roomy &= !roomy;
    wants_light &= !light;
  }
}

/// One stage, on an SM that `busy_blocks` others compete with for the L2.
double step_ns(const WgmmaConfig& config, const Gemm& gemm, const WgmmaLayout& layout, double busy_blocks,
               const ModelConstants& model) {
  const double m = config.tile_m;
  const double n = config.tile_n;
  double tensor = m * n / model.sums_per_ns;
  if (is_8_bit_float(gemm.a_type)) tensor *= model.promotion_slowdown;
  double least = layout.a_in_registers ? model.least_register_step_ns : model.least_step_ns;
  if (layout.pieces > 1) {
    tensor = m * n * product_count(gemm.a_type) / model.piece_sums_per_ns + m * model.piece_row_ns;
    // A consumer multiplies its share, and then splits and adds.
    least = tensor / config.consumers() + model.piece_step_ns;
  }

  double requests = 0;
  double boxes = 0;
  double l2_requests = 0;
  for (std::size_t i = 0; i < layout.tiles.size(); ++i) {
    const OperandLayout& tile = layout.tiles[i];
    const double rows = 1.0 * tile.extent * tile.depth_bytes / tile.span;
    requests += rows;
    boxes += rows / tile.sharers / tile.box_rows;
    // Without clusters, neighbouring blocks are in one GPC, which merges their requests for the same tile.
    const bool has_neighbours = i == 0 ? layout.n > config.tile_n : layout.m > config.tile_m;
    const double share =
        config.cluster_blocks() == 1 && has_neighbours ? model.neighbour_share : 1.0 / tile.sharers;
    l2_requests +=
        rows * share * std::min(1.0, static_cast<double>(i == 0 ? layout.m : layout.n) / tile.extent);
  }
  return soft_max(
      {least, tensor, m / 64 * (64 + n) / model.shared_rows_per_ns, requests / model.requests_per_ns,
       boxes * model.box_ns, l2_requests * busy_blocks / model.l2_requests_per_ns,
       model.load_latency_ns / (config.stages - 1)},
      model.step_blend);
}

/// How long a tile's consumers are kept from multiplying.
double store_ns(const WgmmaConfig& config, const Gemm& gemm, const WgmmaLayout& layout, double lane_speed,
                const ModelConstants& model) {
  const auto elements = static_cast<double>(std::min<std::int64_t>(config.tile_m, round_up(layout.m, 16)) *
                                            std::min<std::int64_t>(config.tile_n, round_up(layout.n, 8)));
  const double own = elements / std::min(config.split, 4);
  if (!layout.tma_stores)
    return model.store_latency_ns + own / (layout.store_buffers > 0 ? lane_speed * model.lane_elements_per_ns
                                                                    : model.direct_elements_per_ns);
  const double bytes = own * size_bytes(gemm.out_type);
  const double buffered =
      64.0 * config.tile_m / config.consumer_rows() * layout.store_buffers * layout.store_span;
  return model.store_latency_ns + bytes / model.staged_bytes_per_ns +
         std::max(0.0, bytes - buffered) / model.stalled_bytes_per_ns;
}

/// What an epilogue program adds to that.
double program_ns(const WgmmaConfig& config, const WgmmaLayout& layout, const EpilogueProgram& program) {
  if (program.empty()) return 0;
  const double elements = 1.0 * config.tile_m * config.tile_n / config.split;
  const int warps_at_once = config.schedule == cooperative ? 2 : 1;
  // A unit with no buffer at the tile's start waits for the L2, less the time of the units between.
  constexpr double load_wait_ns = 700;
  const double waits_ns = layout.load_buffers == 0
                              ? 0
                              : load_wait_ns * (layout.useful_load_buffers - layout.load_buffers) /
                                    layout.load_buffers / layout.load_buffers;
  return elements * epilogue_element_ns(program, layout.load_buffers > 0, warps_at_once) + waits_ns;
}

/// The passes that split B and, for f16x3, find the scales.
double piece_passes_ns(const Gemm& gemm, const WgmmaLayout& layout, const Traffic& traffic,
                       const ModelConstants& model) {
  if (layout.pieces == 1) return 0;
  const std::int64_t first = traffic.gathered_from > 0 ? traffic.gathered_from : layout.feeds[0].elements();
  const std::int64_t second = layout.feeds[1].elements();
  // `memory_ns` counts B once, as f32. Here it is also written as pieces, and read again as those.
  return model.piece_launch_ns +
         static_cast<double>(second) * 4 * layout.pieces / model.piece_pass_bytes_per_ns +
         scales_ns(gemm.a_type, first + second, model);
}

}  // namespace

double predicted_ns(const WgmmaConfig& config, const Gemm& gemm, const DeviceInfo& device,
                    const ModelConstants& model) {
  return product_ns(config, gemm, {.memory_ns = memory_ns(gemm, model)}, device, model);
}

double tiles_ns(WgmmaSchedule schedule, double waves, double multiply_ns, double store_ns,
                const ModelConstants& model) {
  const double one = multiply_ns + store_ns;
  if (schedule != ping_pong) return waves * one;
  return one + (waves - 1) * std::max(multiply_ns + model.ping_pong_interference * store_ns, one / 2);
}

double product_ns(const WgmmaConfig& config, const Gemm& gemm, const Traffic& traffic,
                  const DeviceInfo& device, const ModelConstants& model) {
  const WgmmaLayout layout = lay_out(config, gemm, device);
  const std::int64_t blocks = tile_count(config, layout, gemm) * config.split;
  const auto waves = static_cast<double>(ceil_div(blocks, usable_units(config.cluster_blocks(), device)));
  // Blocks of a split that share an SM hide each other's waits, and so cost less than a wave.
  const bool shares_units = config.split > 1 && layout.resident_blocks > 1 && waves > 1;

  const double step = step_ns(config, gemm, layout, static_cast<double>(blocks) / waves, model);
  const double multiply = static_cast<double>(ceil_div(wgmma_steps(gemm), config.split)) * step;
  double store = store_ns(config, gemm, layout, traffic.lane_speed, model);
  if (layout.lag > 0 && wgmma_steps(gemm) >= config.stages) store *= model.staggered_store_share;
  store += program_ns(config, layout, traffic.program != nullptr ? *traffic.program : gemm.epilogue.program);
  if (config.split > 1) {
    store += model.split_latency_ns + 4.0 * config.tile_m * config.tile_n * (config.split - 1) /
                                          config.split / model.split_bytes_per_ns;
  }
  const double all_tiles = shares_units ? waves / 2 * multiply * model.shared_unit_slowdown + store
                                        : tiles_ns(config.schedule, waves, multiply, store, model);
  const double launch = config.prefetches > 0 ? model.prefetching_launch_ns : model.launch_ns;
  return repack_ns(layout.feeds, model) + piece_passes_ns(gemm, layout, traffic, model) + launch +
         (config.cluster_blocks() > 1 ? model.cluster_launch_ns : 0) +
         soft_max({all_tiles, traffic.memory_ns}, model.memory_blend);
}

std::vector<WgmmaConfig> wgmma_configs(const Gemm& gemm, const DeviceInfo& device, bool scatters_rows) {
  constexpr auto clusters = std::to_array<std::array<int, 3>>(
      {{1, 1, 1}, {1, 2, 1}, {2, 1, 1}, {1, 1, 2}, {1, 1, 3}, {1, 1, 4}, {1, 1, 6}, {1, 1, 8}});
  // A swap stores slowly, so it is for few rows, or for a B that would otherwise be transposed or split
  // first.
  const bool may_swap =
      gemm.m <= 256 || has_pieces(gemm.a_type) || (!gemm.trans_b && size_bytes(gemm.b_type) != 2);
  std::vector<WgmmaConfig> configs;
  if (!wgmma_obstacle(gemm, device).empty()) return configs;
  if (has_pieces(gemm.a_type) &&
      std::max({gemm.k, gemm.batch * gemm.m, gemm.batch * gemm.n}) >= most_piece_lines)
    return configs;
  std::vector<Shape> tried(shapes.begin(), shapes.end());
  if (!gemm.epilogue.program.empty()) tried.push_back(for_programs);
  for (const bool swap : {false, true}) {
    if (swap && !may_swap) continue;
    for (const Shape& shape : tried) {
      for (const auto& [cluster_m, cluster_n, split] : clusters) {
        WgmmaConfig config{shape.tile_m, shape.tile_n, shape.schedule, 0, cluster_m, cluster_n, split, swap};
        config.scatters_rows = scatters_rows && !swap;
        add_rings(configs, config, gemm, device);
      }
    }
  }
  return configs;
}

std::vector<Estimate> wgmma_estimates(const Gemm& gemm, const DeviceInfo& device) {
  if (is_too_short_for_pieces(gemm.a_type, gemm.k)) return {};
  std::vector<Estimate> estimates = fastest_estimates(wgmma_configs(gemm, device), gemm, device, listed);
  // The model cannot tell how many steps are best to prefetch, so it ranks the others a little behind.
  constexpr double doubt = 1.02;
  const std::vector<Estimate> best = best_estimates(estimates, varied);
  for (const auto& [text, ns] : best) {
    WgmmaConfig config = parse_wgmma_config(text).value();
    const int usual = config.prefetches;
    for (const int steps : std::set{0, usual / 2, 2 * usual}) {
      config.prefetches = steps;
      if (steps != usual && steps <= wgmma_steps(gemm)) estimates.push_back({name(config), doubt * ns});
    }
  }
  return estimates;
}

}  // namespace warpsmith
