#include "generate/conv/gather/gather_plan.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "generate/conv/conv_passes.hpp"
#include "generate/core/config_name.hpp"

namespace warpsmith {
namespace {

GatherWork work_of(const GatherKernel& kernel, const Conv& conv, const GatherProduct& product,
                   const DeviceInfo& device) {
  const int phases = phase_count(product.geometry.walk);
  const std::int64_t steps = ceil_div(product.gemm.k, kernel.tile.depth);
  return {product.geometry,
          order_patches(output_of(product.gemm), conv.groups * kernel.parts, kernel.tile.rows,
                        kernel.tile.columns, device.compute_units * kernel.resident_blocks / phases),
          divisor(phases),
          divisor(conv.groups),
          to_int(steps / kernel.parts),
          to_int(steps % kernel.parts),
          product.sums_pixels ? to_int(partial_sums(conv, product.gemm.m, 1).batch_stride) : 0};
}

}  // namespace

std::vector<int> part_counts(const TileShape& tile, int resident_blocks, const GatherProduct& product,
                             const DeviceInfo& device) {
  if (!product.sums_pixels) return {1};
  const std::int64_t tiles = tile.count(product.gemm);
  const std::int64_t wave = device.compute_units * resident_blocks;
  const std::int64_t most = std::min<std::int64_t>(most_parts, ceil_div(product.gemm.k, tile.depth));
  std::vector<int> counts;
  for (const std::int64_t waves : {1, 2, 3, 5}) {
    const int count = to_int(std::clamp<std::int64_t>(waves * wave / tiles, 1, most));
    if (counts.empty() || (counts.back() != count && counts.back() * tiles % wave < wave * 19 / 20))
      counts.push_back(count);
  }
  return counts;
}

KernelPlan plan_gather(const GatherKernel& kernel, Settings settings, const Conv& conv,
                       const GatherProduct& product, const DeviceInfo& device) {
  KernelPlan plan{.source = settings.flag("sums_pixels", product.sums_pixels)
                                .flag("pixels_across", product.pixels_across)
                                .number("store_unit", product.store_unit)
                                .number("stretch", kernel.tables.stretch)
                                .number("table_bytes", kernel.tables.bytes)
                                .source(kernel.file, product.feeds),
                  .alignment_bytes = 16};
  const auto [source, other] = plan_repack(product.feeds, device, plan);
  const Matrix sums = partial_sums(conv, product.gemm.m, kernel.parts);
  const Place written = product.sums_pixels ? plan.reserve(sums.span_bytes()) : Place{operand_d};
  const GatherWork work = work_of(kernel, conv, product, device);
  plan.launches.push_back({kernel.name,
                           {.grid = {std::int64_t{work.order.count} * work.phases.value, 1, 1},
                            .block = {kernel.tile.threads, 1, 1},
                            .shared_bytes = kernel.shared_bytes,
                            .overlaps_previous = cuda_capability(device) >= 90},
                           {source, other, written, by_value(work)}});
  if (product.sums_pixels) plan_reduce(conv, false, sums, conv.c / conv.groups, written, device, plan);
  return plan;
}

}  // namespace warpsmith
