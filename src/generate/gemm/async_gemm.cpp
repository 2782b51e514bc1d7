#include "generate/gemm/async_gemm.hpp"

#include "base/error.hpp"
#include "generate/async/async_model.hpp"
#include "generate/async/async_source.hpp"
#include "generate/core/pieces.hpp"

namespace warpsmith {
namespace async_gemm {
namespace {

PlannedLaunch launch(const AsyncConfig& config, const Gemm& gemm, const AsyncLayout& layout,
                     const std::array<Place, 2>& places, const DeviceInfo& device) {
  const PatchOrder order = order_patches(output_of(gemm), gemm.batch, config.tile_m, config.tile_n,
                                         device.compute_units * layout.resident_blocks / config.split);
  return {"async_gemm",
          {.grid = {std::int64_t{order.count} * config.split, 1, 1},
           .block = {config.threads(), 1, 1},
           .shared_bytes = layout.shared_bytes,
           .cluster = {config.split, 1, 1},
           .overlaps_previous = cuda_capability(device) >= 90},
          gemm_arguments(gemm, layout.feeds, places, order)};
}

KernelPlan plan(std::string_view text, const Gemm& gemm, const DeviceInfo& device) {
  const std::optional<AsyncConfig> parsed = parse_async_config(text);
  if (!parsed) {
    fail(ErrorKind::unsupported, "'{}' is not a name such as mma_128x128x32_w2x2_s4 or fma_128x128x8_w2x2_s4",
         text);
  }
  const AsyncConfig& config = *parsed;
  if (const std::string obstacle = async_obstacle(config, gemm, device); !obstacle.empty()) {
    fail(ErrorKind::unsupported, "{}: {}", name(config), obstacle);
  }
  const AsyncLayout layout = lay_out(config, gemm, device);
  KernelPlan result{.config = name(config)};
  for (std::size_t i = 0; i < layout.feeds.size(); ++i) {
    if (layout.feeds[i].repack == Repack::none)
      result.alignment_bytes = std::max(result.alignment_bytes, layout.tiles[i].copy_bytes);
  }
  const std::array<Place, 2> places = plan_repack(layout.feeds, device, result);
  result.source = async_settings(config, gemm, layout).source("cuda/async_gemm.cu", layout.feeds);
  PlannedPieces scales;
  if (gemm.a_type == f16x3) {
    scales = plan_scales(whole_operand(layout.feeds[0]), whole_operand(layout.feeds[1]), result);
    add_pieces_source(gemm.a_type, result);
    for (PlannedLaunch& pass : result.launches) pass.shape.overlaps_previous = cuda_capability(device) >= 90;
  }
  PlannedLaunch product = launch(config, gemm, layout, places, device);
  product.arguments.insert(product.arguments.end(), {scales.maxima, by_value(scales.work)});
  result.launches.push_back(std::move(product));
  return result;
}

}  // namespace
}  // namespace async_gemm

const Family<Gemm> mma_family{"mma", mma_estimates, async_gemm::plan};
const Family<Gemm> fma_family{"fma", fma_estimates, async_gemm::plan};

}  // namespace warpsmith
