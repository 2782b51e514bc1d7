#include "generate/conv/im2col/im2col_conv.hpp"

#include "base/error.hpp"
#include "generate/conv/conv_feed.hpp"
#include "generate/conv/conv_repair.hpp"
#include "generate/conv/im2col/im2col_model.hpp"
#include "generate/wgmma/wgmma_source.hpp"

namespace warpsmith {
namespace im2col_conv {
namespace {

/// `places` are those of the source, the other operand, what the kernel writes and the alarm.
PlannedLaunch launch(const ConvConfig& config, const Conv& conv, const ConvProduct& product,
                     const WgmmaLayout& layout, const std::array<Place, 4>& places,
                     const DeviceInfo& device) {
  const bool sums_pixels = conv.direction == Direction::wrw;
  const ConvTensor d = conv_operands(conv).d;
  const Walk& walk = product.walk;
  const std::int64_t filters = d.c * config.block.outputs();
  const Matrix written = sums_pixels ? partial_sums(conv, product.gemm.m, config.parts)
                                     : Matrix{d.type, 1, walk.pixels, filters, filters, 0};
  Output output{.m = to_int(written.rows), .n = to_int(written.columns), .alpha = 1};
  if (config.swap) std::swap(output.m, output.n);
  const auto [order, shape] = wgmma_grid(config.tile, layout, output, config.parts, device);
  const std::int64_t steps = product.slab_steps * product.other.batch;
  const Im2colWork work{order,
                        walk,
                        divisor(product.tap_channels),
                        divisor(product.slab_steps),
                        divisor(walk.filter_width),
                        to_int(walk.per_image.value),
                        to_int(written.rows),
                        to_int(steps / config.parts),
                        to_int(steps % config.parts)};

  const OperandLayout& source_tile = layout.tiles.at(config.swap ? 1 : 0);
  PlannedTileMap source = operand_map(places[0], product.feeds[0].matrix(), source_tile);
  if (product.gathers) {
    const TileMapSpec boxes = source.spec;
    source.spec = pixels_of(product.source, walk);
    source.spec.type = boxes.type;
    source.spec.box = boxes.box;
  }
  const PlannedTileMap other = operand_map(places[1], product.other, layout.tiles.at(config.swap ? 0 : 1));
  return {"wgmma_conv",
          shape,
          {config.swap ? other : source, config.swap ? source : other, output_map(places[2], written, layout),
           places[2], places[3], by_value(output), by_value(placement_of(d, config.block)), by_value(work)}};
}

/// Without those that are picked.
std::array<Feed, 2> repacked_feeds(const ConvProduct& product) {
  std::array feeds = product.feeds;
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    if (product.picked[i]) feeds[i].repack = Repack::none;
  }
  return feeds;
}

/// Adds the pre-passes and their kernels. Returns where the source and the other operand then are.
std::array<Place, 2> plan_inputs(const ConvConfig& config, const Conv& conv, const ConvProduct& product,
                                 Place alarm, const DeviceInfo& device, KernelPlan& plan) {
  std::array places = plan_repack(repacked_feeds(product), device, plan);
  auto& [source, other] = places;
  if (config.fold && conv.direction != Direction::wrw) other = plan_filter_fold(conv, other, alarm, plan);
  if (config.block != OutputBlock{}) {
    other = plan_spread(walked_conv(config, conv), config.block, product.other_k_major,
                        config.fold ? folding_of(conv).filter_tensor() : conv_tensors(conv).w,
                        conv_operands(conv).d.layout, other, alarm, plan);
  }
  if (config.fold) {
    source = plan_image_fold(conv, source, alarm, plan);
    add_fold_source(conv, plan);
  }
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (product.picked[i]) places[i] = plan_pick(*product.picked[i], product.feeds[i], plan);
  }
  if (config.pick) add_pick_source(conv, plan);
  return places;
}

/// Adds the passes that split the other operand, which is at `other`. For f16x3 a scale must not vary along a
/// sum, so the source has one for each image, or in backward-weight for each channel.
PlannedPieces plan_conv_pieces(const Conv& conv, const ConvProduct& product, Place other, KernelPlan& plan) {
  const bool sums_pixels = conv.direction == Direction::wrw;
  const ConvTensor source = sums_pixels ? conv_operands(conv).b : conv_operands(conv).a;
  const OperandLines lines =
      sums_pixels ? lines_of(as_matrix(source), source.layout == ConvLayout::nchw).joined()
                  : lines_of({source.type, 1, source.n, source.stride_n, source.stride_n, 0}, true);
  PlannedPieces pieces =
      plan_pieces(conv.type, {{product.feeds[0].operand}, lines}, {other, product.unsplit, true}, plan);
  pieces.work.rows.per = sums_pixels ? divisor(product.tap_channels) : product.walk.per_image;
  pieces.work.rows.takes_remainder = sums_pixels ? 1 : 0;
  add_pieces_source(conv.type, plan);
  return pieces;
}

KernelPlan plan(std::string_view text, const Conv& given, const DeviceInfo& device) {
  const std::optional<ConvConfig> parsed = parse_conv_config(text);
  if (!parsed) fail(ErrorKind::unsupported, "'{}' is not a name such as im2col_128x256_coop_s4_c1x2", text);
  const ConvConfig& config = *parsed;
  const Conv conv = plain(given);
  if (const std::string obstacle = im2col_obstacle(config, conv, device); !obstacle.empty())
    fail(ErrorKind::unsupported, "{}: {}", name(config), obstacle);
  const bool sums_pixels = conv.direction == Direction::wrw;
  const ConvProduct product = conv_product(config, conv);
  const WgmmaLayout layout = lay_out(tile_of(config, conv), product.gemm, device);

  KernelPlan result{
      .config = name(config),
      .source = wgmma_settings(config.tile, product.gemm, layout)
                    .flag("sums_pixels", sums_pixels)
                    .flag("pixels_across", config.swap)
                    .number("store_unit", product.store_unit == 0 ? 16 : product.store_unit)
                    .number("store_rows", product.store_rows)
                    .number("block_down", config.block.down)
                    .number("block_across", config.block.across)
                    .flag("block_channels_last",
                          config.block != OutputBlock{} && conv_operands(conv).d.layout == ConvLayout::nhwc)
                    .flag("needs_repair", needs_repair(config, conv))
                    .source("cuda/wgmma_conv.cu", repacked_feeds(product)),
      .alignment_bytes = 16,
      .epilogue = epilogue_site(config.tile, product.gemm, layout)};
  // A fold and a spread clear it whether or not it is used, and no other pre-pass does.
  const Place alarm =
      config.fold || config.block != OutputBlock{} ? result.reserve(sizeof(std::uint32_t)) : Place{operand_c};
  const auto [source, other] = plan_inputs(config, conv, product, alarm, device, result);
  const PlannedPieces pieces =
      has_pieces(conv.type) ? plan_conv_pieces(conv, product, other, result) : PlannedPieces{other};
  const Matrix sums = partial_sums(conv, product.gemm.m, config.parts);
  const Place written = sums_pixels ? result.reserve(sums.span_bytes()) : Place{operand_d};
  result.launches.push_back(
      launch(config, conv, product, layout, {source, pieces.pieces, written, alarm}, device));
  add_piece_arguments(config.tile, product.gemm, pieces, result.launches.back(), result);
  if (sums_pixels) plan_reduce(conv, config.fold, sums, product.tap_channels, written, device, result);
  if (needs_repair(config, conv)) plan_repair(conv, alarm, device, result);
  return result;
}

}  // namespace
}  // namespace im2col_conv

const Family<Conv> im2col_family{"im2col", im2col_estimates, im2col_conv::plan, true};

}  // namespace warpsmith
