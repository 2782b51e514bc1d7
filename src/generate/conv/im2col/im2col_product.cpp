#include "generate/conv/im2col/im2col_product.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/text/strings.hpp"
#include "generate/conv/conv_feed.hpp"
#include "generate/core/config_name.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view prefix = "im2col";
constexpr std::int64_t most_count = (std::int64_t{1} << 31) - 65536;

std::int64_t step_depth(const Conv& conv) { return WgmmaConfig::step_bytes / size_bytes(conv.type); }

Feed aligned_feed(GemmOperand operand, const Matrix& matrix, bool k_major) {
  return {operand, matrix, k_major, has_aligned_rows(matrix, 16) ? Repack::none : Repack::plain};
}

/// Sets the source to `tensor`, copied if it is not channels-last with aligned pixels.
void feed_source(ConvProduct& product, GemmOperand operand, const ConvTensor& tensor) {
  Feed& feed = product.feeds[0] = {operand, as_matrix(tensor)};
  const bool aligned = tensor.c * size_bytes(tensor.type) % 16 == 0;
  feed.repack = tensor.layout == ConvLayout::nchw ? Repack::transposing
                : aligned                         ? Repack::none
                                                  : Repack::plain;
  product.source = as_fed(tensor, feed);
}

/// Sets the other operand to the filter. Returns whether it is K-major, which all but 16-bit ones must be.
bool feed_filter(ConvProduct& product, const Conv& conv) {
  const std::int64_t taps = conv.h.filter * conv.w.filter;
  const bool forward = conv.direction == Direction::fwd;
  Feed& feed = product.feeds[1];
  if (conv.filter_layout == ConvLayout::nhwc || taps == 1) {
    feed = aligned_feed(operand_b, {conv.type.stored, taps, conv.k, conv.c, taps * conv.c, conv.c}, forward);
    if (!forward && size_bytes(conv.type) != 2) feed.repack = Repack::transposing;
    product.other = feed.matrix();
    return feed.k_major();
  }
  // Either copy has a row for each output channel and tap, in that order.
  feed = {operand_b,
          forward ? Matrix{conv.type.stored, conv.k, conv.c, taps, taps, conv.c * taps}
                  : Matrix{conv.type.stored, 1, conv.k, conv.c * taps, conv.c * taps, 0},
          false, Repack::transposing};
  const Matrix copy = feed.matrix();
  product.other = {conv.type.stored,  taps,      forward ? conv.k : conv.c, copy.columns,
                   taps * copy.pitch, copy.pitch};
  return true;
}

/// Sets the other operand to y, summed over its pixels. Returns whether it is K-major.
bool feed_gradient(ConvProduct& product, const ConvTensor& y) {
  const bool channels_first = y.layout == ConvLayout::nchw;
  const bool any_major = size_bytes(y.type) == 2;
  Feed& feed = product.feeds[1] = aligned_feed(operand_a, as_matrix(y), channels_first);
  // If it must be copied anyway, one run of all the pixels wastes no step at the end of each image.
  const bool joins_images = channels_first && any_major && product.gathers && feed.repack != Repack::none;
  if (joins_images || (!channels_first && !any_major)) feed.repack = Repack::transposing;
  product.other = feed.matrix();
  if (joins_images) product.other = {y.type, 1, y.n * y.h * y.w, y.c, product.other.pitch, 0};
  return feed.k_major();
}

/// As `feed_gradient`, where y is split from where it lies.
void split_gradient(ConvProduct& product, const ConvTensor& y, InputType type) {
  product.feeds[1] = {operand_a, as_matrix(y), y.layout == ConvLayout::nchw};
  product.unsplit = lines_of(as_matrix(y), y.layout == ConvLayout::nchw);
  if (product.gathers) product.unsplit = product.unsplit.joined();
  product.other = product.unsplit.pieces(type);
}

/// The stand-in's operands need no repack, and TMA can store its output only if `tma_stores`.
Gemm with_pitches(Gemm gemm, bool tma_stores) {
  gemm.m = std::max<std::int64_t>(gemm.m, 2);
  gemm = packed(gemm);
  for (std::int64_t* stride :
       {&gemm.lda, &gemm.ldb, &gemm.ldd, &gemm.stride_a, &gemm.stride_b, &gemm.stride_d})
    *stride = round_up(*stride, 16);
  if (!tma_stores) ++gemm.ldd;
  return gemm;
}

/// Lanes go along a tile's rows, and take as much as lies together in `d`.
void choose_stores(ConvProduct& product, const ConvConfig& config, const ConvTensor& d) {
  const OutputBlock block = config.block;
  const bool channels_last = d.layout == ConvLayout::nhwc;
  const bool whole_rows = block.down == 1 && product.walk.phases_down == 1;
  std::int64_t run = 1;
  if (!config.swap) {
    run = block.across * (channels_last ? d.c : 1);
  } else if (!channels_last && block.across <= 2 && product.walk.phases_across.value == 1) {
    run = (whole_rows ? d.h * d.w : d.w) / block.across;
    product.store_rows = block.across;
  }
  product.store_unit = to_int(std::gcd(run * size_bytes(d.type), 16 / product.store_rows));
  if (product.store_unit == 16 && !config.swap && channels_last && whole_rows &&
      phase_count(product.walk) == 1)
    product.store_unit = 0;
}

void sum_taps(ConvProduct& product, const ConvConfig& config, const Conv& conv) {
  const ConvTensor d = conv_operands(conv).d;
  const Walk& walk = product.walk;
  std::int64_t steps = 0;
  for (int phase = 0; phase < phase_count(walk); ++phase) {
    const std::int64_t taps = std::int64_t{walk.down.taps[phase / walk.phases_across.value]} *
                              walk.across.taps[phase % walk.phases_across.value];
    steps += std::max<std::int64_t>(1, taps * product.tap_channels / step_depth(conv));
  }
  const std::int64_t k = ceil_div(steps, phase_count(walk)) * step_depth(conv);
  const std::int64_t filters = d.c * config.block.outputs();
  choose_stores(product, config, d);
  product.gemm = with_pitches(
      config.swap
          ? make_gemm(conv.type, filters, walk.pixels, k, !product.other_k_major, true, phase_count(walk))
          : make_gemm(conv.type, walk.pixels, filters, k, false, product.other_k_major, phase_count(walk)),
      product.store_unit == 0);
  // A staged program needs the product's rows and columns to be the output's. A repair stores single
  // elements.
  const bool repairs_sums = needs_repair(config, conv) &&
                            std::ranges::any_of(conv.epilogue.steps, is_reduction, &EpilogueStep::kind);
  if (config.block == OutputBlock{} && !repairs_sums) product.gemm.epilogue.program = conv.epilogue;
}

void sum_pixels(ConvProduct& product, const ConvConfig& config, const Conv& conv) {
  const ConvTensor gradient = conv_tensors(conv).y;
  if (has_pieces(conv.type)) {
    split_gradient(product, gradient, conv.type);
  } else {
    product.other_k_major = feed_gradient(product, gradient);
  }
  const bool y_k_major = product.other_k_major;
  if (config.pick && gradient.layout == ConvLayout::nchw && !y_k_major) product.picked[1] = gradient;
  const Matrix& y = product.other;
  product.slab_steps = ceil_div(y_k_major ? y.columns : y.rows, step_depth(conv) * piece_count(conv.type));
  const std::int64_t taps = std::int64_t{product.walk.down.taps[0]} * product.walk.across.taps[0];
  Gemm gemm = make_gemm(conv.type, taps * product.tap_channels, partial_sums(conv, 1, 1).columns,
                        ceil_div(product.slab_steps * y.batch, config.parts) * step_depth(conv),
                        product.gathers, y_k_major, config.parts);
  gemm.out_type = ElementType::f32;
  product.gemm = with_pitches(gemm, true);
}

constexpr std::string_view long_stride = "TMA takes strides up to 8, and a longer one needs a fold";
bool has_long_stride(const Conv& conv) { return std::max(conv.h.stride, conv.w.stride) > most_phases; }

std::string fold_obstacle(const Conv& conv) {
  if (conv.direction == Direction::bwd || conv.h.dilation != 1 || conv.w.dilation != 1)
    return "a fold is for forward and backward-weight passes with no dilation";
  if (conv.c * size_bytes(conv.type) > 64) return "a fold is for pixels of up to 64 bytes";
  const Folding folding = folding_of(conv);
  if (std::max(folding.image_bytes(), folding.filter.span_bytes()) / 16 > most_count)
    return "a fold counts its chunks in 31 bits";
  return {};
}

}  // namespace

std::string name(const ConvConfig& config) {
  const OutputBlock block = config.block;
  return fmt::format("{}{}{}{}{}{}", tile_name(prefix, config.tile), config.swap ? "_swap" : "",
                     config.fold ? "_fold" : "", config.pick ? "_pick" : "",
                     block != OutputBlock{} ? fmt::format("_b{}x{}", block.down, block.across) : "",
                     parts_suffix(config.parts));
}

std::optional<ConvConfig> parse_conv_config(std::string_view text) {
  const std::optional<WgmmaConfig> tile = parse_leading_tile(text);
  if (!tile) return std::nullopt;
  ConvConfig config{*tile, contains(text, "_swap"), contains(text, "_fold"), contains(text, "_pick")};
  config.tile.upward = contains(text, "_up");
  read_field(text, "b", {&config.block.down, &config.block.across});
  read_field(text, "r", {&config.parts});
  return name(config) == text ? std::optional(config) : std::nullopt;
}

std::string im2col_obstacle(const Conv& conv, const DeviceInfo& device) {
  if (std::string obstacle = wgmma_obstacle(make_gemm(conv.type, 1, 1, 1), device); !obstacle.empty())
    return obstacle;
  if (is_8_bit_float(conv.type) || (is_integer(conv.type) && conv.direction != Direction::fwd))
    return "of the 8-bit types it takes only i8, forward";
  if (conv.groups != 1) return "it takes one group";
  if (conv.type == f16x3 &&
      std::max(conv.input_elements(), conv.output_elements()) / conv.n >= most_piece_lines)
    return "an image has too many elements for one scale";
  if (std::ranges::count(std::array{conv.in_layout, conv.filter_layout, conv.out_layout}, ConvLayout::chwn) >
      0)
    return "it takes NCHW and NHWC";
  if (has_long_stride(conv) && !fold_obstacle(conv).empty()) return std::string(long_stride);
  for (const ConvAxis& axis : {conv.h, conv.w}) {
    if (std::max({axis.pad, axis.filter, axis.dilation}) > 1024)
      return "the padding or the filter is beyond TMA's reach";
  }
  if (std::max({conv.input_elements() / conv.c, conv.output_elements() / conv.k,
                round_up(std::max(conv.c, conv.k), 128) * conv.h.filter * conv.w.filter}) > most_count) {
    return "it counts pixels and a filter's elements in 31 bits";
  }
  return {};
}

std::string im2col_obstacle(const ConvConfig& config, const Conv& conv, const DeviceInfo& device) {
  if (std::string obstacle = im2col_obstacle(conv, device); !obstacle.empty()) return obstacle;
  if (std::string obstacle = config.fold ? fold_obstacle(conv) : ""; !obstacle.empty()) return obstacle;
  if (has_long_stride(conv) && !config.fold) return std::string(long_stride);
  if (config.pick && (config.fold || (conv.direction == Direction::bwd ? conv.out_layout : conv.in_layout) !=
                                         ConvLayout::nchw))
    return "a pick is for a channels-first input that is not folded";
  if (std::string obstacle = block_obstacle(config.block, walked_conv(config, conv)); !obstacle.empty())
    return obstacle;
  const bool sums_pixels = conv.direction == Direction::wrw;
  if (sums_pixels && config.swap) return "backward-weight has no swap";
  if (has_pieces(conv.type) && config.swap) return "products of pieces have no swap";
  if (conv.type == f16x3 && (config.fold || config.block != OutputBlock{}))
    return "f16x3 has no fold and no blocks";
  if (config.parts < 1 || (!sums_pixels && config.parts != 1))
    return "only backward-weight has parts, and at least one";
  const ConvProduct product = conv_product(config, conv);
  if (!is_within_reach(product.source, product.walk))
    return "the padding or the filter is beyond TMA's reach";
  if (const std::int64_t steps = product.slab_steps * product.other.batch;
      sums_pixels && config.parts > steps)
    return fmt::format("the pixels have {} steps, too few for {} parts", steps, config.parts);
  return wgmma_obstacle(tile_of(config, conv), product.gemm, device);
}

Conv walked_conv(const ConvConfig& config, const Conv& conv) {
  if (config.fold) return folding_of(conv).conv;
  return config.pick && conv.direction != Direction::bwd && has_one_tap(conv) ? without_strides(conv) : conv;
}

bool needs_repair(const ConvConfig& config, const Conv& conv) {
  if (is_integer(conv.type) || conv.direction == Direction::wrw) return false;
  // A fold rounds the filter's rows up to a multiple of the stride.
  return config.block != OutputBlock{} || (config.fold && conv.h.filter % conv.h.stride != 0);
}

WgmmaConfig tile_of(const ConvConfig& config, const Conv& conv) {
  WgmmaConfig tile = config.tile;
  tile.stores_directly = has_pieces(conv.type) && conv.direction != Direction::wrw &&
                         conv_operands(conv).d.layout == ConvLayout::nchw;
  const ConvTensor d = conv_operands(conv).d;
  tile.scatters_rows = conv.direction == Direction::bwd && conv.h.stride * conv.w.stride > 1 &&
                       !config.swap && d.layout == ConvLayout::nhwc && d.c * size_bytes(d.type) % 16 == 0;
  return tile;
}

ConvProduct conv_product(const ConvConfig& config, const Conv& conv) {
  const bool sums_pixels = conv.direction == Direction::wrw;
  const Conv walked = walked_conv(config, conv);
  ConvTensor source = sums_pixels ? conv_operands(conv).b : conv_operands(conv).a;
  ConvProduct product{.walk = walk_of(walked, config.block),
                      .gathers = !sums_pixels || config.fold || config.pick || !is_pointwise(conv) ||
                                 conv.in_layout != ConvLayout::nchw || conv.out_layout != ConvLayout::nchw};
  if (config.pick) product.picked[0] = source = walked == conv ? source : every_pixel_read(conv, source);
  product.feeds[1].operand = operand_b;
  feed_source(product, sums_pixels ? operand_b : operand_a, source);
  if (!product.gathers) product.feeds[0] = aligned_feed(operand_b, as_matrix(source), true);
  if (config.fold) {
    const Folding folding = folding_of(conv);
    product.source = folding.image;
    product.other = folding.filter;
    product.feeds[0].repack = Repack::none;
  }
  product.tap_channels = round_up(product.source.c, step_depth(conv));
  if (sums_pixels) {
    sum_pixels(product, config, conv);
    return product;
  }
  if (config.block != OutputBlock{}) {
    // The copy keeps the filter's order where the tensor cores allow.
    product.other_k_major = conv.direction == Direction::fwd || size_bytes(conv.type) != 2;
    product.other = spread_filter(walked, config.block, product.other_k_major);
  } else if (!config.fold) {
    product.other_k_major = feed_filter(product, conv);
  }
  if (has_pieces(conv.type)) {
    product.unsplit = lines_of(product.other, product.other_k_major);
    product.other = product.unsplit.pieces(conv.type);
  }
  sum_taps(product, config, conv);
  return product;
}

}  // namespace warpsmith
