#include "generate/conv/planes/planes_model.hpp"

#include <algorithm>
#include <array>

#include "base/arithmetic.hpp"
#include "generate/conv/conv_passes.hpp"
#include "generate/core/config_name.hpp"
#include "generate/wgmma/wgmma_model.hpp"
#include "problem/problem.hpp"

namespace warpsmith {
namespace {

using enum WgmmaSchedule;
constexpr auto tiles = std::to_array<WgmmaConfig>({{128, 256, cooperative},
                                                   {128, 192, cooperative},
                                                   {128, 128, cooperative},
                                                   {128, 64, cooperative},
                                                   {256, 128, cooperative},
                                                   {256, 96, cooperative},
                                                   {256, 64, cooperative},
                                                   {256, 32, cooperative},
                                                   {64, 256, ping_pong},
                                                   {128, 128, ping_pong},
                                                   {128, 64, ping_pong}});
constexpr std::size_t listed = 13;
constexpr std::ptrdiff_t listed_per_tile = 3;
constexpr int longest_ring = 8;

// A copying warp's time for a slab, from the stall counts of its instructions. Backward-weight also finds the
// slab's chunks and fills its table.
constexpr double slab_ns = 60;
constexpr double copy_ns = 5.5;
constexpr double pixel_slab_ns = 220;

struct Rated {
  PlanesConfig config;
  double predicted_ns;
};

/// Of the GEMM's form and with its constants.
class Model {
 public:
  Model(const Conv& conv, const DeviceInfo& device)
      : device_(device),
        product_(planes_product(conv)),
        memory_ns_(static_cast<double>(conv.signature().moved_bytes()) / constants_.memory_bytes_per_ns) {}

  /// `config` with its best parts, and the best way to share the memory between the two rings.
  std::optional<Rated> completed(PlanesConfig config) const {
    config.tile.stages = 3;
    if (!planes_obstacle(config, product_, device_).empty() ||
        ceil_div(product_.gemm.m, config.tile.tile_m) < config.tile.cluster_m)
      return std::nullopt;
    const SlabShape slab = slab_shape(config, product_);
    const std::int64_t most = product_.sums_pixels() ? std::min<std::int64_t>(slab.count, most_parts) : 1;
    std::optional<Rated> best;
    for (; config.tile.stages <= longest_ring; ++config.tile.stages) {
      config.slabs = longest_ring;
      while (config.slabs >= 2 && shared_bytes(config, product_, slab) > device_.shared_bytes) --config.slabs;
      if (config.slabs < 2) break;
      for (const std::int64_t waves : {1, 2, 3, 4}) {
        config.parts = to_int(
            std::clamp<std::int64_t>(waves * device_.compute_units / tile_count(config.tile), 1, most));
        const double ns = predicted_ns(config, slab);
        if (!best || ns < best->predicted_ns) best = {config, ns};
      }
    }
    return best;
  }

 private:
  std::int64_t tile_count(const WgmmaConfig& tile) const {
    return round_up(ceil_div(product_.gemm.m, tile.tile_m), tile.cluster_m) *
           ceil_div(product_.gemm.n, tile.tile_n);
  }

  double slab_steps(const PlanesConfig& config, const SlabShape& slab) const {
    return (product_.sums_pixels() ? slab.pixels : config.depth * product_.taps()) /
           double{PlanesProduct::step_elements};
  }

  double predicted_ns(const PlanesConfig& config, const SlabShape& slab) const {
    const WgmmaConfig& tile = config.tile;
    const std::int64_t blocks = tile_count(tile) * config.parts;
    const auto waves = static_cast<double>(ceil_div(blocks, usable_units(tile.cluster_m, device_)));
    const double multiply = static_cast<double>(ceil_div(slab.count, config.parts)) *
                            slab_steps(config, slab) *
                            step_ns(config, slab, static_cast<double>(blocks) / waves);
    const double store = constants_.store_latency_ns + tile.tile_m * tile.tile_n / stored_per_ns();
    return passes_ns(config) + constants_.launch_ns +
           (tile.cluster_m > 1 ? constants_.cluster_launch_ns : 0) +
           soft_max({tiles_ns(tile.schedule, waves, multiply, store, constants_), memory_ns_},
                    constants_.memory_blend);
  }

  /// Of a tile's sums.
  double stored_per_ns() const {
    if (product_.sums_pixels()) return constants_.staged_bytes_per_ns / 4;
    const int scale = product_.doubles ? 2 : 1;
    return constants_.lane_elements_per_ns * std::min(product_.unit_pixels() * scale, 3) / (scale * scale);
  }

  double passes_ns(const PlanesConfig& config) const {
    const auto copied = static_cast<double>(product_.gemm.b().span_bytes());
    return (product_.copies_other ? constants_.repack_launch_ns + copied / constants_.transpose_bytes_per_ns
                                  : 0) +
           (product_.sums_pixels()
                ? reduce_ns(partial_sums(product_.conv, product_.gemm.m, config.parts), constants_)
                : 0);
  }

  double step_ns(const PlanesConfig& config, const SlabShape& slab, double busy_blocks) const {
    const WgmmaConfig& tile = config.tile;
    const double m = tile.tile_m;
    const double n = tile.tile_n;
    // A load of single elements takes as long as one of words. Backward-weight's often meet in a bank.
    const double gathered_rows = (product_.pairs ? 64 : 128) * (product_.sums_pixels() ? 1.75 : 1);
    const double steps = slab_steps(config, slab);
    const double l2_rows = static_cast<double>(slab.chunks * slab.rows) / 8 / steps +
                           n * (tile.cluster_m > 1 ? 0.5 : constants_.neighbour_share);
    // A shallow slab has more waits, and more changes of tap.
    const double least = constants_.least_register_step_ns * (1 + 16.0 / config.depth);
    const double copier = slab_ns + copy_ns * static_cast<double>(slab.thread_copies) +
                          (product_.sums_pixels() ? pixel_slab_ns : 0);
    return soft_max({least, copier / steps, m * n / constants_.sums_per_ns,
                     m / 64 * (n + gathered_rows) / constants_.shared_rows_per_ns,
                     l2_rows * busy_blocks / constants_.l2_requests_per_ns,
                     constants_.load_latency_ns / (tile.stages - 1),
                     2 * constants_.load_latency_ns / ((config.slabs - 1) * steps)},
                    constants_.step_blend);
  }

  const DeviceInfo& device_;
  ModelConstants constants_;
  PlanesProduct product_;
  double memory_ns_;
};

std::vector<Rated> candidates(const Conv& conv, const DeviceInfo& device) {
  std::vector<Rated> found;
  if (!planes_obstacle(conv, device).empty()) return found;
  const Model model(conv, device);
  for (WgmmaConfig tile : tiles) {
    for (tile.cluster_m = 1; tile.cluster_m <= 2; ++tile.cluster_m) {
      for (const int depth : {256, 128, 64, 32, 16}) {
        if (const std::optional<Rated> rated = model.completed({tile, depth})) found.push_back(*rated);
      }
    }
  }
  return found;
}

}  // namespace

std::vector<PlanesConfig> planes_configs(const Conv& conv, const DeviceInfo& device) {
  std::vector<PlanesConfig> configs;
  for (const Rated& candidate : candidates(conv, device)) configs.push_back(candidate.config);
  return configs;
}

std::vector<Estimate> planes_estimates(const Conv& given, const DeviceInfo& device) {
  std::vector<Rated> all = candidates(plain(given), device);
  std::ranges::stable_sort(all, {}, &Rated::predicted_ns);
  // The model may be wrong about tiles, so none takes many places with its clusters and depths.
  std::vector<WgmmaConfig> seen;
  std::vector<Estimate> estimates;
  for (const auto& [config, ns] : all) {
    const WgmmaConfig tile{config.tile.tile_m, config.tile.tile_n, config.tile.schedule};
    if (estimates.size() == listed || std::ranges::count(seen, tile) == listed_per_tile) continue;
    seen.push_back(tile);
    estimates.push_back({name(config), ns});
  }
  return estimates;
}

}  // namespace warpsmith
