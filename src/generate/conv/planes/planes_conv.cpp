#include "generate/conv/planes/planes_conv.hpp"

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "generate/conv/conv_feed.hpp"
#include "generate/conv/conv_passes.hpp"
#include "generate/conv/planes/planes_model.hpp"
#include "generate/wgmma/wgmma_source.hpp"

namespace warpsmith {
namespace planes_conv {
namespace {

/// What both kernels' plans start from.
struct Basis {
  PlanesConfig config;
  PlanesProduct product;
  SlabShape slab;
  WgmmaLayout layout;
  Planes planes;
  Settings settings;
};

Planes planes_of(const PlanesProduct& product, const SlabShape& slab) {
  const ConvTensor& source = product.source;
  Planes planes{product.walk,           divisor(product.plane_chunks),
                to_int(source.h),       to_int(source.w),
                to_int(source.c),       to_int(source.n * product.plane_chunks),
                to_int(slab.before),    to_int(slab.after),
                divisor(product.taps())};
  for (int tap = 0; tap < product.taps(); ++tap) planes.tap_bytes[tap] = to_int(2 * product.tap_offset(tap));
  return planes;
}

Basis basis_of(const PlanesConfig& config, const PlanesProduct& product, const DeviceInfo& device) {
  const SlabShape slab = slab_shape(config, product);
  // The GEMM's, with the first operand in registers and not in the ring.
  WgmmaLayout layout = lay_out(config.tile, product.gemm, device);
  layout.tiles[0].extent = 0;
  layout.a_in_registers = layout.moves_registers = true;
  layout.resident_blocks = 1;
  layout.tma_stores = product.sums_pixels();
  layout.store_buffers = layout.tma_stores ? 1 : 0;
  layout.shared_bytes = to_int(shared_bytes(config, product, slab));
  return {config,
          product,
          slab,
          layout,
          planes_of(product, slab),
          wgmma_settings(config.tile, product.gemm, layout)
              .number("slabs", config.slabs)
              .number("slab_rows", slab.rows)
              .number("slab_pixels", slab.pixels)
              .number("slab_chunks", slab.chunks)
              .number("copying_lines", slab.lines)
              .flag("sums_pixels", product.sums_pixels())
              .flag("padded", product.padded)
              .flag("pairs", product.pairs)};
}

/// Adds any pre-pass and its kernel. Returns the filter as TMA then reads it.
PlannedTileMap plan_filter(const Basis& basis, KernelPlan& plan) {
  const PlanesProduct& product = basis.product;
  const Conv& conv = product.conv;
  const OperandLayout& tile = basis.layout.tiles[1];
  if (!product.copies_other)
    return operand_map({operand_b}, {conv.type.stored, 1, conv.k, conv.c, conv.c, 0}, tile);
  constexpr std::int64_t block_threads = 256;
  const bool forward = conv.direction == Direction::fwd;
  const ConvTensor w = conv_tensors(conv).w;
  const Matrix copy = product.gemm.b();
  const std::int64_t taps = product.taps();
  // Backward-data takes the taps from the last.
  const OrderJob job{forward ? 0 : (taps - 1) * w.stride_w,
                     forward ? w.stride_n : w.stride_c,
                     forward ? w.stride_c : w.stride_n,
                     forward ? w.stride_w : -w.stride_w,
                     divisor(taps),
                     divisor(forward ? copy.columns / taps / 16 : copy.rows),
                     divisor(basis.config.depth),
                     forward ? 0 : 1,
                     to_int(product.source.c),
                     to_int(copy.pitch),
                     to_int(copy.span_bytes() / 16)};
  const Place to = plan.reserve(copy.span_bytes());
  plan.launches.push_back({"order_filter",
                           {.grid = {ceil_div(job.chunks, block_threads), 1, 1},
                            .block = {block_threads, 1, 1},
                            .overlaps_previous = true},
                           {Place{operand_b}, to, by_value(job)}});
  Settings().append_to(plan.source, "ordering", "cuda/planes/planes_filter.cuh");
  return operand_map(to, copy, tile);
}

void plan_taps(const Basis& basis, const DeviceInfo& device, KernelPlan& plan) {
  const PlanesProduct& product = basis.product;
  plan.source = Settings(basis.settings)
                    .number("box_filters", box_filters(basis.config.tile))
                    .number("unit_pixels", product.unit_pixels())
                    .flag("doubles", product.doubles)
                    .flag("one_tap", product.taps() == 1)
                    .source("cuda/planes/planes_conv.cu");
  const PlannedTileMap filter = plan_filter(basis, plan);
  const auto [order, shape] = wgmma_grid(basis.config.tile, basis.layout, output_of(product.gemm), 1, device);
  const TapWork work{order, basis.planes, to_int(product.walked.c), to_int(product.steps),
                     to_int(basis.slab.count)};
  plan.launches.push_back(
      {"planes_conv", shape, {Place{operand_a}, filter, Place{operand_d}, by_value(work)}});
}

/// Sets the source, and adds any pre-pass. Returns y as TMA then reads it.
PlannedTileMap plan_gradient(const Basis& basis, const DeviceInfo& device, KernelPlan& plan) {
  const PlanesProduct& product = basis.product;
  const ConvTensor& y = product.walked;
  const Feed feed{product.exchanged ? operand_b : operand_a, as_matrix(y), true,
                  product.copies_other ? Repack::transposing : Repack::none};
  // A small plane would leave most of a repack's threads idle.
  const bool picks = product.copies_other && y.h * y.w < 128;
  const std::array feeds{picks ? Feed{} : feed, Feed{}};
  plan.source = basis.settings.source("cuda/planes/planes_weights.cu", feeds);
  if (picks) add_pick_source(product.conv, plan);
  const Place place = picks ? plan_pick(y, feed, plan) : plan_repack(feeds, device, plan)[0];
  const Matrix copy{y.type, 1, product.group_pixels, y.c, feed.matrix().pitch, 0};
  return operand_map(place, product.copies_other ? copy : feed.given, basis.layout.tiles[1]);
}

void plan_pixels(const Basis& basis, const DeviceInfo& device, KernelPlan& plan) {
  const PlanesProduct& product = basis.product;
  const int parts = basis.config.parts;
  const PlannedTileMap y = plan_gradient(basis, device, plan);
  const Matrix sums = partial_sums(product.conv, product.gemm.m, parts);
  const Place written = plan.reserve(sums.span_bytes());
  const Output output = output_of(product.gemm);
  const auto [order, shape] = wgmma_grid(basis.config.tile, basis.layout, output, parts, device);
  const PixelWork work{order,
                       basis.planes,
                       divisor(ceil_div(product.group_pixels, PlanesProduct::step_elements)),
                       to_int(product.group_pixels),
                       to_int(basis.slab.count / parts),
                       to_int(basis.slab.count % parts)};
  plan.launches.push_back({"planes_weights",
                           shape,
                           {Place{product.exchanged ? operand_a : operand_b}, y,
                            output_map(written, sums, basis.layout), by_value(output), by_value(work)}});
  plan_ordered_reduce(product.conv, sums, written, device, plan);
}

KernelPlan plan(std::string_view text, const Conv& given, const DeviceInfo& device) {
  const std::optional<PlanesConfig> config = parse_planes_config(text);
  if (!config)
    fail(ErrorKind::unsupported, "'{}' is not a name such as planes_128x256_coop_s4_c2x1_d64x3", text);
  const auto refuse_for = [&](const std::string& obstacle) {
    if (!obstacle.empty()) fail(ErrorKind::unsupported, "{}: {}", text, obstacle);
  };
  refuse_for(planes_obstacle(plain(given), device));
  const PlanesProduct product = planes_product(plain(given));
  refuse_for(planes_obstacle(*config, product, device));
  KernelPlan result{.config = name(*config), .alignment_bytes = 16};
  (product.sums_pixels() ? plan_pixels : plan_taps)(basis_of(*config, product, device), device, result);
  return result;
}

}  // namespace
}  // namespace planes_conv

const Family<Conv> planes_family{"planes", planes_estimates, planes_conv::plan};

}  // namespace warpsmith
