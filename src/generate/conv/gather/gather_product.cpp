#include "generate/conv/gather/gather_product.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "base/arithmetic.hpp"
#include "generate/conv/conv_feed.hpp"
#include "generate/conv/conv_passes.hpp"
#include "generate/core/config_name.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view prefix = "gather_";
constexpr std::int64_t most_count = (std::int64_t{1} << 31) - 65536;
/// A mask has a bit for each row of the taps and for each column.
constexpr std::int64_t most_taps = 30;
/// The narrowest copy that a thread need not wait for.
constexpr int async_bytes = 4;

/// `grouped` is the stride of the index that the groups divide, and `size` one group's share of it.
TensorSteps tensor_of(const ConvTensor& tensor, std::int64_t grouped, std::int64_t size) {
  return {to_int(tensor.stride_n), to_int(tensor.stride_c), to_int(tensor.stride_h), to_int(tensor.stride_w),
          to_int(grouped * size),  to_int(tensor.h),        to_int(tensor.w)};
}

/// The bytes of the longest run, up to 16, that each of `counts` of elements is a whole number of.
int run_bytes(ElementType type, std::initializer_list<std::int64_t> counts) {
  std::int64_t elements = 16 / size_bytes(type);
  for (const std::int64_t count : counts) elements = std::gcd(elements, count);
  return to_int(elements * size_bytes(type));
}

/// Whether the walk takes every position of an axis in turn, with at most the one tap that is on it.
bool is_in_order(const WalkAxis& axis, std::int64_t positions, std::int64_t extent) {
  return axis.start == 0 && axis.stride == 1 && positions == extent && std::ranges::max(axis.taps) <= 1 &&
         std::ranges::max(axis.first_offset) == 0;
}

bool stays_inside(const WalkAxis& axis, std::int64_t positions, std::int64_t extent) {
  std::int64_t reach = 0;
  for (std::size_t i = 0; i < std::size(axis.taps); ++i)
    reach = std::max(reach, axis.first_offset[i] + std::int64_t{axis.taps[i] - 1} * axis.tap_distance);
  return axis.start >= 0 && axis.start + (positions - 1) * axis.stride + reach < extent;
}

/// `k_major` here says that the runs are of channels. They are of pixels only where those are `in_order`.
Reading runs_of_image(const ConvTensor& image, std::int64_t group_channels, bool in_order) {
  if (image.layout == ConvLayout::nhwc)
    return {true, run_bytes(image.type, {group_channels, image.stride_w})};
  return {false,
          run_bytes(image.type, {in_order && image.layout == ConvLayout::nchw ? image.h * image.w : 1})};
}

/// `filter` has the written channels as its N.
Reading runs_of_filter(const ConvTensor& w, const ConvGeometry& geometry) {
  const TensorSteps& filter = geometry.filter;
  const std::int64_t channels = geometry.channels.value;
  const std::int64_t taps = w.h * w.w;
  const std::int64_t tap_stride = taps > 1 ? filter.stride_w : 0;
  if (filter.stride_n == 1)
    return {false, run_bytes(w.type, {geometry.filters, filter.stride_c, tap_stride, filter.group_stride})};
  if (filter.stride_c == 1 && (geometry.channels_fastest != 0 || taps == 1))
    return {true, run_bytes(w.type, {channels, filter.stride_n, tap_stride, filter.group_stride})};
  const bool in_order = geometry.channels_fastest == 0 && filter.stride_w == 1 && filter.stride_c == taps &&
                        geometry.walk.down.tap_step == 1;
  return {true, run_bytes(w.type, {in_order ? channels * taps : 1, filter.stride_n})};
}

/// Sets the geometry, the readings and the stores for tensors that lie as `source` and `other` do.
void describe(GatherProduct& product, const Conv& conv, const ConvTensor& source, const ConvTensor& other) {
  ConvGeometry& geometry = product.geometry;
  const Walk& walk = geometry.walk;
  const ConvTensor image = product.sums_pixels ? other : conv_operands(conv).d;
  const std::int64_t channels = geometry.channels.value;
  geometry.channels_fastest = source.layout == ConvLayout::nhwc ? 1 : 0;
  geometry.source = tensor_of(source, source.stride_c, channels);
  geometry.image = tensor_of(image, image.stride_c, geometry.filters);
  product.readings[0] = runs_of_image(source, channels,
                                      is_in_order(walk.down, row_count(walk), source.h) &&
                                          is_in_order(walk.across, walk.per_row.value, source.w));
  const Reading of_image = runs_of_image(image, geometry.filters, phase_count(walk) == 1);
  if (product.sums_pixels) {
    const std::int32_t pitch = to_int(partial_sums(conv, 1, 1).pitch);
    const std::int32_t tap = to_int(channels * pitch);
    geometry.filter = {1, pitch, to_int(conv.w.filter * tap), tap, geometry.filters};
    product.readings = {Reading{!product.readings[0].k_major, product.readings[0].run_bytes},
                        Reading{!of_image.k_major, of_image.run_bytes}};
    product.store_unit = geometry.filters % 4 == 0 ? 4 : 1;
    return;
  }
  geometry.filter = tensor_of(other, other.stride_n, conv.k / conv.groups);
  if (conv.direction == Direction::bwd) std::swap(geometry.filter.stride_n, geometry.filter.stride_c);
  product.readings[1] = runs_of_filter(other, geometry);
  product.pixels_across = !of_image.k_major;
  product.store_unit = of_image.run_bytes >= 4 * size_bytes(image.type) ? 4 : 1;
}

/// Copies a channels-first operand whose runs are too short, if its channels make longer ones.
void choose_feeds(GatherProduct& product, const Conv& conv, bool may_copy) {
  const ConvOperands operands = conv_operands(conv);
  std::array tensors{operands.a, operands.b};
  product.feeds = {Feed{operand_a}, Feed{operand_b}};
  if (product.sums_pixels) {
    std::swap(tensors[0], tensors[1]);
    std::swap(product.feeds[0], product.feeds[1]);
  }
  describe(product, conv, tensors[0], tensors[1]);
  for (std::size_t i = 0; may_copy && i < tensors.size(); ++i) {
    if (product.readings[i].run_bytes >= async_bytes || tensors[i].layout != ConvLayout::nchw) continue;
    GatherProduct copied = product;
    std::array fed = tensors;
    copied.feeds[i] = {product.feeds[i].operand, as_matrix(tensors[i]), false, Repack::transposing};
    fed[i] = as_fed(tensors[i], copied.feeds[i]);
    describe(copied, conv, fed[0], fed[1]);
    if (copied.readings[i].run_bytes < async_bytes || fed[i].n * fed[i].stride_n > most_count) continue;
    product = copied;
    tensors = fed;
  }
}

/// The bytes of `length` entries, of which every `unit`th is kept.
int table_bytes(int length, int unit) { return to_int(round_up(length / unit * 8, 16)); }

}  // namespace

std::string name(const GatherConfig& config) {
  return fmt::format("{}{}{}", prefix, name(config.tile), parts_suffix(config.parts));
}

std::optional<GatherConfig> parse_gather_config(std::string_view text) {
  const std::optional<Wrapped> wrapped = unwrap(text, prefix);
  const std::optional<AsyncConfig> tile = wrapped ? parse_async_config(wrapped->inner) : std::nullopt;
  if (!tile || tile->split != 1 || tile->any_address) return std::nullopt;
  return GatherConfig{*tile, wrapped->parts};
}

std::string gather_obstacle(const Conv& conv, const DeviceInfo& device) {
  if (conv.type == f16x3) return "gather has no scales for f16x3";
  const Gemm unit = make_gemm(conv.type, 1, 1, 1);
  const std::string obstacle = async_obstacle(true, unit, device);
  return obstacle.empty() ? gather_obstacle(conv) : obstacle;
}

std::string gather_obstacle(const Conv& conv) {
  if (conv.direction == Direction::bwd && std::max(conv.h.stride, conv.w.stride) > most_phases)
    return "backward-data takes strides up to 8";
  if (conv.h.filter + conv.w.filter > most_taps) return "a filter's sides must add up to at most 30";
  for (const ConvAxis& axis : {conv.h, conv.w}) {
    if (std::max({axis.pad, axis.stride, axis.dilation}) > 65536 || axis.input > most_count / 2)
      return "it counts positions in 31 bits";
  }
  if (std::max({conv.input_elements(), conv.output_elements(),
                conv.filter_elements() / conv.k * round_up(conv.k, 4)}) > most_count)
    return "it counts a tensor's elements in 31 bits";
  return {};
}

GatherProduct gather_product(const Conv& conv, bool may_copy) {
  const bool backward = conv.direction == Direction::bwd;
  GatherProduct product{.sums_pixels = conv.direction == Direction::wrw};
  ConvGeometry& geometry = product.geometry;
  const Walk& walk = geometry.walk = walk_of(conv);
  for (std::size_t i = 0; i < most_phases; ++i) {
    geometry.taps_down[i] = divisor(std::max(walk.down.taps[i], 1));
    geometry.taps_across[i] = divisor(std::max(walk.across.taps[i], 1));
  }
  geometry.channels = divisor((backward ? conv.k : conv.c) / conv.groups);
  geometry.filters = to_int((backward ? conv.c : conv.k) / conv.groups);
  choose_feeds(product, conv, may_copy);
  const bool inside = stays_inside(walk.down, row_count(walk), geometry.source.height) &&
                      stays_inside(walk.across, walk.per_row.value, geometry.source.width);
  geometry.padded = inside ? 0 : 1;

  const std::int64_t products = conv.h.filter * conv.w.filter * geometry.channels.value;
  product.gemm = product.sums_pixels ? make_gemm(conv.type, products, geometry.filters, walk.pixels)
                                     : make_gemm(conv.type, walk.pixels, geometry.filters,
                                                 ceil_div(products, phase_count(walk)));
  product.gemm.batch = conv.groups * phase_count(walk);
  if (product.pixels_across) std::swap(product.gemm.m, product.gemm.n);
  if (product.sums_pixels) product.gemm.out_type = ElementType::f32;
  return product;
}

std::string gather_obstacle(const GatherConfig& config, const GatherProduct& product,
                            const DeviceInfo& device) {
  if (std::string obstacle = async_obstacle(config.tile, product.gemm, device); !obstacle.empty())
    return obstacle;
  if (std::string obstacle = parts_obstacle(config.tile.shape(), config.parts, product); !obstacle.empty())
    return obstacle;
  return memory_obstacle(lay_out(config.tile, product, device).pipeline, device);
}

std::string parts_obstacle(const TileShape& tile, int parts, const GatherProduct& product) {
  if (parts < 1 || (!product.sums_pixels && parts != 1))
    return "only backward-weight has parts, and at least one";
  if (const std::int64_t steps = ceil_div(product.gemm.k, tile.depth); parts > steps)
    return fmt::format("the pixels have {} steps, too few for {} parts", steps, parts);
  return parts * tile.count(product.gemm) > most_count ? "it counts blocks in 31 bits" : "";
}

GatherTables gather_tables(const TileShape& tile, const std::array<PaddedLayout, 2>& operands,
                           const GatherProduct& product) {
  const auto unit = [&](const PaddedLayout& operand, bool along_k) {
    return operand.k_major == along_k ? operand.copy_bytes / size_bytes(product.gemm.a_type) : 1;
  };
  // Long enough for every thread to work out an entry, and for the first stages to need no renewal.
  const int stretch = std::max(tile.threads * std::min(unit(operands[0], true), unit(operands[1], true)),
                               to_int(std::bit_ceil(tile.stages - 1U)) * tile.depth);
  int bytes = 0;
  for (const PaddedLayout& operand : operands)
    bytes +=
        table_bytes(operand.extent, unit(operand, false)) + 2 * table_bytes(stretch, unit(operand, true));
  return {stretch,
          std::max(bytes, table_bytes(tile.rows, 1) + table_bytes(tile.columns, product.store_unit))};
}

GatherLayout lay_out(const AsyncConfig& tile, const GatherProduct& product, const DeviceInfo& device) {
  const std::array readings = product.operand_readings();
  const std::array tiles = lay_out(tile, product.gemm, readings, {}, device).tiles;
  const GatherTables tables = gather_tables(tile.shape(), tiles, product);
  int copies = 0;
  for (const PaddedLayout& operand : tiles) {
    copies +=
        operand.extent * tile.depth * size_bytes(product.gemm.a_type) / operand.copy_bytes / tile.threads();
  }
  // A thread holds the addresses of its copies, and the elements that are too narrow for cp.async.
  const bool loads = std::min(tiles[0].copy_bytes, tiles[1].copy_bytes) < async_bytes;
  const int registers = (copies > 16 ? 32 : 0) + (loads ? copies / 2 : 0);
  GatherLayout layout{lay_out(tile, product.gemm, readings, {tables.bytes, registers}, device), tables,
                      copies};
  layout.pipeline.feeds = product.feeds;
  return layout;
}

}  // namespace warpsmith
