#include "generate/conv/gather/gather_conv.hpp"

#include "base/error.hpp"
#include "generate/async/async_model.hpp"
#include "generate/async/async_source.hpp"
#include "generate/conv/conv_passes.hpp"
#include "generate/conv/gather/gather_plan.hpp"
#include "generate/core/pieces.hpp"
#include "problem/problem.hpp"

namespace warpsmith {
namespace gather_conv {
namespace {

constexpr std::size_t listed = 24;
/// Over a GEMM of the same tiles, for the tables. It is a guess, and errs towards the other families.
constexpr double gather_slowdown = 1.15;

double predicted_ns(const GatherConfig& config, const Conv& conv, const GatherProduct& product,
                    const DeviceInfo& device) {
  const ModelConstants model;
  const Gemm gemm = product.in_parts(config.parts);
  double least_ns = static_cast<double>(conv.signature().moved_bytes()) / model.memory_bytes_per_ns;
  if (product.pixels_across && product.geometry.walk.phases_across.value > 1) {
    least_ns += static_cast<double>(conv.input_elements()) /
                (strided_lane_speed * model.lane_elements_per_ns * device.compute_units);
  }
  return gather_slowdown * predicted_ns(config.tile, gemm, lay_out(config.tile, product, device).pipeline,
                                        least_ns, device, model) +
         (product.sums_pixels ? reduce_ns(partial_sums(conv, gemm.m, config.parts), model) : 0);
}

std::vector<Estimate> estimates(const Conv& given, const DeviceInfo& device) {
  const Conv conv = plain(given);
  if (!gather_obstacle(conv, device).empty()) return {};
  const GatherProduct product = gather_product(conv);
  std::vector<Estimate> all;
  for (const GatherConfig& config : gather_configs(conv, device))
    all.push_back({name(config), predicted_ns(config, conv, product, device)});
  return best_estimates(std::move(all), listed);
}

KernelPlan plan(std::string_view text, const Conv& given, const DeviceInfo& device) {
  const std::optional<GatherConfig> parsed = parse_gather_config(text);
  if (!parsed) fail(ErrorKind::unsupported, "'{}' is not a name such as gather_mma_128x128x32_w2x2_s4", text);
  const GatherConfig& config = *parsed;
  const Conv conv = plain(given);
  const auto require = [&](const std::string& obstacle) {
    if (!obstacle.empty()) fail(ErrorKind::unsupported, "{}: {}", text, obstacle);
  };
  require(gather_obstacle(conv, device));
  const GatherProduct product = gather_product(conv);
  require(gather_obstacle(config, product, device));
  const GatherLayout layout = lay_out(config.tile, product, device);
  KernelPlan result =
      plan_gather({"async_conv", "cuda/async_conv.cu", config.tile.shape(), config.parts,
                   layout.pipeline.shared_bytes, layout.pipeline.resident_blocks, layout.tables},
                  async_settings(config.tile, product.gemm, layout.pipeline), conv, product, device);
  result.config = name(config);
  return result;
}

}  // namespace
}  // namespace gather_conv

std::vector<GatherConfig> gather_configs(const Conv& conv, const DeviceInfo& device) {
  std::vector<GatherConfig> configs;
  if (!gather_obstacle(conv, device).empty()) return configs;
  const GatherProduct product = gather_product(conv);
  std::vector<AsyncConfig> tiles = async_configs(false, product.gemm, device);
  if (!is_too_short_for_pieces(conv.type, product.gemm.k))
    std::ranges::copy(async_configs(true, product.gemm, device), std::back_inserter(tiles));
  for (const AsyncConfig& tile : tiles) {
    // Beyond these the addresses spill.
    const int most_copies = tile.sums() <= 64 ? 128 : 16;
    if (tile.split > 1) continue;
    const GatherLayout layout = lay_out(tile, product, device);
    if (layout.copies > most_copies) continue;
    for (const int parts : part_counts(tile.shape(), layout.pipeline.resident_blocks, product, device)) {
      if (gather_obstacle({tile, parts}, product, device).empty()) configs.push_back({tile, parts});
    }
  }
  return configs;
}

const Family<Conv> gather_family{"gather", gather_conv::estimates, gather_conv::plan};

}  // namespace warpsmith
