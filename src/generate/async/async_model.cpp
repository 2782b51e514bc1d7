#include "generate/async/async_model.hpp"

#include <algorithm>
#include <span>

#include "base/arithmetic.hpp"
#include "base/gpu/architectures.hpp"
#include "generate/core/cuda_source.hpp"
#include "generate/core/pieces.hpp"

namespace warpsmith {
namespace {

struct Shape {
  int tile_m, tile_n;
  int depth_bytes;
  int warps_m, warps_n;
  int stages;
};

constexpr auto mma_shapes = std::to_array<Shape>({
    {256, 128, 128, 4, 2, 3},
    {128, 256, 128, 2, 4, 3},
    {128, 128, 64, 2, 2, 4},
    {128, 128, 64, 2, 4, 4},
    {128, 64, 64, 2, 2, 4},
    {64, 128, 64, 2, 2, 4},
    {64, 128, 128, 2, 2, 3},
    {64, 64, 128, 2, 2, 4},
    {64, 64, 64, 2, 2, 2},
    {32, 64, 128, 2, 2, 6},
    {32, 32, 256, 2, 2, 4},
    {16, 128, 128, 1, 4, 4},
    {16, 64, 128, 1, 4, 6},
    {16, 64, 256, 1, 4, 4},
    {16, 32, 256, 1, 2, 6},
    {64, 16, 128, 4, 1, 6},
});
constexpr auto piece_shapes = std::to_array<Shape>({{128, 128, 128, 4, 2, 3},
                                                    {128, 64, 128, 4, 1, 3},
                                                    {64, 128, 128, 2, 2, 3},
                                                    {64, 64, 128, 2, 2, 3},
                                                    {128, 32, 128, 4, 1, 3},
                                                    {32, 64, 128, 2, 2, 4},
                                                    {32, 32, 128, 2, 2, 4},
                                                    {16, 128, 128, 1, 4, 4},
                                                    {16, 64, 128, 1, 4, 6},
                                                    {64, 16, 128, 4, 1, 6}});
constexpr auto fma_shapes = std::to_array<Shape>({{256, 128, 32, 4, 2, 4},
                                                  {128, 128, 32, 2, 2, 4},
                                                  {128, 128, 64, 4, 2, 3},
                                                  {128, 64, 32, 2, 1, 4},
                                                  {128, 64, 64, 4, 1, 3},
                                                  {128, 64, 32, 4, 1, 4},
                                                  {64, 128, 64, 2, 2, 3},

                                                  {64, 64, 64, 2, 2, 4},
                                                  {64, 64, 64, 2, 1, 3},
                                                  {32, 128, 64, 1, 4, 4},
                                                  {32, 128, 64, 1, 2, 3},
                                                  {32, 64, 64, 2, 2, 4},
                                                  {32, 32, 128, 2, 1, 3},
                                                  {16, 128, 64, 1, 4, 4},
                                                  {8, 128, 64, 1, 4, 6},
                                                  {8, 64, 128, 1, 2, 4},
                                                  {128, 32, 64, 4, 1, 4}});
constexpr std::size_t listed = 40;

/// A stage of products of pieces. Whether they beat FMAs depends on the GPU's own rates, so the H100's
/// constants are scaled by those.
double piece_step_ns(const AsyncConfig& config, InputType type, const DeviceInfo& device,
                     const ModelConstants& model) {
  const Architecture& fitted = *find_architecture("sm_90");
  const Architecture* own = find_architecture(device.arch);
  if (own == nullptr) return 6.0 * config.tile_m * config.tile_n * config.depth / model.fma_products_per_ns;
  const double lanes = 1.0 * own->limits.f32_flops_per_clock / fitted.limits.f32_flops_per_clock;
  // From Hopper to the large Blackwell, mma.sync reaches only part of the tensor cores' rate.
  const bool is_held_back = cuda_capability(device) >= 90 && cuda_capability(device) < 120;
  const double sums_per_ns =
      is_held_back ? model.mma_sums_per_ns : model.sums_per_ns * own->rates.bf16 / fitted.rates.bf16 / lanes;
  const double sums = config.tile_m * config.tile_n;
  // A lane takes about 6.5 instructions to split an element, and 2 to add a sum.
  const double elements = (config.tile_m * config.warps_n + config.tile_n * config.warps_m) * config.depth;
  const double slots = (6.5 * elements + 2 * sums) / 32;
  return product_count(type) * sums * config.depth / 64 / sums_per_ns +
         slots * lanes / model.piece_slots_per_ns / 2;
}

/// One stage of one block, if the SM had nothing to wait for.
double busy_step_ns(const AsyncConfig& config, const Gemm& gemm, const AsyncLayout& layout,
                    const DeviceInfo& device, const ModelConstants& model) {
  const double depth_bytes = config.depth * size_bytes(gemm.a_type);
  const double warps = config.warps_m * config.warps_n;
  const double sums = config.tile_m * config.tile_n;
  const double rows = 1.0 * config.tile_m / config.warps_m;
  const double columns = 1.0 * config.tile_n / config.warps_n;
  double copies = 0;
  double copying = 0;
  for (const PaddedLayout& tile : layout.tiles) {
    const double count = tile.extent * depth_bytes / (32 * tile.copy_bytes);
    copies += count;
    // Wide copies are bound by their bytes. The narrowest are loads, which a thread waits for.
    copying += tile.copy_bytes > 4 ? count * tile.copy_bytes / 16 / model.copies_per_ns
                                   : count * (tile.copy_bytes < 4 ? 3 : 1) / model.narrow_copies_per_ns;
  }
  if (config.tensor_cores) {
    const double reading = warps * (rows + columns) * depth_bytes / 128 / model.mma_rows_per_ns;
    const double multiplying = has_pieces(gemm.a_type) ? piece_step_ns(config, gemm.a_type, device, model)
                                                       : sums * depth_bytes / 128 / model.mma_sums_per_ns;
    return soft_max({multiplying, reading, copying}, model.async_blend);
  }
  // Every instruction takes an issue slot from the products.
  const double loads = warps * config.depth * (std::max(rows / 16, 1.0) + columns / 32);
  const double slots =
      loads * model.fma_load_slots + copies * model.copy_slots + warps * model.fma_step_slots;
  return soft_max({(sums * config.depth + 32 * slots) / model.fma_products_per_ns,
                   loads / model.fma_loads_per_ns + copying},
                  model.async_blend);
}

std::vector<Estimate> estimates(bool tensor_cores, const Gemm& gemm, const DeviceInfo& device) {
  if (tensor_cores && is_too_short_for_pieces(gemm.a_type, gemm.k)) return {};
  return fastest_estimates(async_configs(tensor_cores, gemm, device), gemm, device, listed);
}

}  // namespace

double predicted_ns(const AsyncConfig& config, const Gemm& gemm, const DeviceInfo& device,
                    const ModelConstants& model) {
  return predicted_ns(config, gemm, lay_out(config, gemm, device), memory_ns(gemm, model), device, model);
}

double predicted_ns(const AsyncConfig& config, const Gemm& gemm, const AsyncLayout& layout, double least_ns,
                    const DeviceInfo& device, const ModelConstants& model) {
  const auto steps = static_cast<double>(ceil_div(ceil_div(gemm.k, config.depth), config.split));
  const double busy = busy_step_ns(config, gemm, layout, device, model);
  const auto elements = static_cast<double>(std::min<std::int64_t>(config.tile_m, gemm.m) * config.tile_n);
  const double ends = model.async_tile_ns + (config.split > 1 ? model.async_split_ns : 0);

  // The time for `together` blocks on one SM, whose four schedulers each want more than one warp.
  const auto round_ns = [&](double together) {
    const double warps = together * config.threads() / 32;
    const double issue = together * busy * std::max(1.0, 4 / warps) *
                         (1 + model.lone_warp_cost * std::min(1.0, 16 / (warps * warps)));
    const double step = soft_max(
        {issue, busy + model.async_step_ns, model.async_latency_ns / (config.stages - 1)}, model.async_blend);
    return steps * step + ends + elements / model.async_elements_per_ns;
  };
  const int units = layout.resident_blocks > 1 ? device.compute_units : usable_units(config.split, device);
  const std::int64_t per_unit = ceil_div(config.shape().count(gemm) * config.split, units);
  const std::int64_t full_rounds = per_unit / layout.resident_blocks;
  const std::int64_t rest = per_unit % layout.resident_blocks;
  const double all_tiles = static_cast<double>(full_rounds) * round_ns(layout.resident_blocks) +
                           (rest > 0 ? round_ns(static_cast<double>(rest)) : 0);
  const std::int64_t inputs = layout.feeds[0].elements() + layout.feeds[1].elements();
  return repack_ns(layout.feeds, model) + scales_ns(gemm.a_type, inputs, model) +
         (config.tensor_cores ? model.mma_launch_ns : model.fma_launch_ns) +
         soft_max({all_tiles * (config.split > 1 ? model.async_split_slowdown : 1), least_ns},
                  model.memory_blend);
}

std::vector<AsyncConfig> async_configs(bool tensor_cores, const Gemm& gemm, const DeviceInfo& device) {
  std::vector<AsyncConfig> configs;
  if (!async_obstacle(tensor_cores, gemm, device).empty()) return configs;
  std::span<const Shape> shapes = fma_shapes;
  if (tensor_cores) shapes = has_pieces(gemm.a_type) ? std::span<const Shape>(piece_shapes) : mma_shapes;
  for (const Shape& shape : shapes) {
    for (const int split : {1, 2, 3, 4, 6, 8}) {
      const AsyncConfig config{
          tensor_cores,  shape.tile_m,  shape.tile_n, shape.depth_bytes / size_bytes(gemm.a_type),
          shape.warps_m, shape.warps_n, shape.stages, split};
      // Rearranging tf32 or 8-bit operands leaves no registers for so deep a step beside so many sums.
      if (tensor_cores && size_bytes(gemm.a_type) != 2 && config.sums() > 64 && shape.depth_bytes > 64) break;
      // A split is for evening out a few waves.
      if (split > 1 && config.shape().count(gemm) * split > std::int64_t{12} * device.compute_units) break;
      if (async_obstacle(config, gemm, device).empty()) configs.push_back(config);
    }
  }
  return configs;
}

std::vector<Estimate> mma_estimates(const Gemm& gemm, const DeviceInfo& device) {
  return estimates(true, gemm, device);
}
std::vector<Estimate> fma_estimates(const Gemm& gemm, const DeviceInfo& device) {
  return estimates(false, gemm, device);
}

}  // namespace warpsmith
