#include "generate/conv/planes/planes_product.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"
#include "generate/conv/conv_passes.hpp"
#include "generate/core/config_name.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t chunk_elements = PlanesProduct::chunk_elements;
constexpr std::int64_t step_elements = PlanesProduct::step_elements;
constexpr int most_sums = 128;
constexpr int copying_threads = 96;
/// A copying thread keeps an offset in a register for each of its chunks of a row.
constexpr std::int64_t most_chunks = 288;

bool exchanges_images(const Conv& conv) {
  return conv.direction == Direction::wrw && is_pointwise(conv) && conv.k > conv.c;
}

/// The same work on the same filter in memory, with x and y in each other's places.
Conv with_images_exchanged(Conv conv) {
  std::swap(conv.c, conv.k);
  conv.filter_layout = conv.filter_layout == ConvLayout::chwn ? ConvLayout::nchw : ConvLayout::chwn;
  return conv;
}

bool doubles_output(const Conv& conv) {
  return conv.direction == Direction::bwd && has_one_tap(conv) &&
         std::ranges::all_of(std::array{conv.h, conv.w},
                             [](const ConvAxis& axis) { return axis.stride == 2 && axis.input % 2 == 0; });
}

ConvTensor source_of(const Conv& conv) {
  return conv.direction == Direction::bwd || exchanges_images(conv) ? conv_tensors(conv).y
                                                                    : conv_tensors(conv).x;
}

bool leaves_source(const WalkAxis& axis, std::int64_t positions, std::int64_t size) {
  const std::int64_t reach = std::int64_t{axis.taps[0] - 1} * axis.tap_distance;
  return axis.start < 0 || axis.start + (positions - 1) * axis.stride + reach >= size;
}

void sum_taps(PlanesProduct& product) {
  const Conv& conv = product.conv;
  product.copies_other =
      product.taps() > 1 || conv.filter_layout == ConvLayout::chwn || conv.c % chunk_elements != 0;
  product.steps = ceil_div(product.source.c, step_elements) * product.taps();
  product.gemm = make_gemm(conv.type, product.walk.pixels, product.walked.c, product.steps * step_elements,
                           false, product.copies_other || conv.direction == Direction::fwd);
}

void sum_pixels(PlanesProduct& product) {
  const Conv& conv = product.conv;
  const std::int64_t plane = product.walk.per_image.value;
  product.copies_other = plane % chunk_elements != 0;
  product.group_pixels = product.copies_other ? product.walk.pixels : plane;
  product.steps = product.walk.pixels / product.group_pixels * ceil_div(product.group_pixels, step_elements);
  product.gemm = make_gemm(conv.type, conv.c * product.taps(), partial_sums(conv, 1, 1).columns,
                           product.steps * step_elements, false, !product.copies_other);
  product.gemm.out_type = ElementType::f32;
}

/// The least and the most by which the origin of any pixel of a run can follow an earlier one's.
std::pair<std::int64_t, std::int64_t> origin_distances(const PlanesProduct& product, int pixels) {
  const Walk& walk = product.walk;
  // Origins are a stride apart, and move further, or back, at the end of each row and each image.
  const std::int64_t row_distance = walk.down.stride * product.source.w;
  const std::array<std::array<std::int64_t, 2>, 2> jumps{
      {{walk.per_row.value, row_distance - std::int64_t{walk.per_row.value} * walk.across.stride},
       {walk.per_image.value, product.plane_chunks * chunk_elements - row_count(walk) * row_distance}}};
  std::int64_t least = 0;
  std::int64_t most = 0;
  for (std::int64_t apart = 1; apart < pixels; ++apart) {
    std::int64_t low = apart * walk.across.stride;
    std::int64_t high = low;
    for (const auto& [period, jump] : jumps) {
      const auto [smaller, larger] = std::minmax({apart / period * jump, ceil_div(apart, period) * jump});
      low += smaller;
      high += larger;
    }
    least = std::min(least, low);
    most = std::max(most, high);
  }
  return {least, most};
}

std::string tile_obstacle(const WgmmaConfig& tile, bool sums_pixels) {
  if (tile.schedule == WgmmaSchedule::solo || (sums_pixels && tile.schedule != WgmmaSchedule::cooperative))
    return "its schedule is coop or, except in backward-weight, ping";
  const int rows = tile.consumer_rows();
  if ((rows != 64 && rows != 128) || tile.tile_m % 64 != 0)
    return "a consumer takes 64 or 128 of a tile's rows";
  if (tile.tile_n < 16 || tile.tile_n % 16 != 0 || rows * tile.tile_n / 128 > most_sums)
    return fmt::format("a tile's columns must be a multiple of 16, up to {}", most_sums * 128 / rows);
  if (tile.cluster_m < 1 || tile.cluster_m > 2 || tile.cluster_n != 1) return "a cluster is 1x1 or 2x1";
  return {};
}

}  // namespace

std::string name(const PlanesConfig& config) {
  return fmt::format("{}_d{}x{}{}", tile_name("planes", config.tile), config.depth, config.slabs,
                     parts_suffix(config.parts));
}

std::optional<PlanesConfig> parse_planes_config(std::string_view text) {
  const std::optional<WgmmaConfig> tile = parse_leading_tile(text);
  if (!tile) return std::nullopt;
  PlanesConfig config{*tile};
  read_field(text, "d", {&config.depth, &config.slabs});
  read_field(text, "r", {&config.parts});
  return name(config) == text ? std::optional(config) : std::nullopt;
}

std::int64_t PlanesProduct::tap_offset(int tap) const {
  const std::int64_t down = tap / walk.across.taps[0];
  const std::int64_t across = tap % walk.across.taps[0];
  return down * walk.down.tap_distance * source.w + across * walk.across.tap_distance;
}

int PlanesProduct::unit_pixels() const {
  return to_int(doubles ? std::gcd(walked.w, chunk_elements / 2)
                        : std::gcd(walked.h * walked.w, chunk_elements));
}

std::string planes_obstacle(const Conv& conv, const DeviceInfo& device) {
  if (std::string obstacle = wgmma_obstacle(make_gemm(conv.type, 1, 1, 1), device); !obstacle.empty())
    return obstacle;
  if (size_bytes(conv.type) != 2) return "it takes f16 and bf16";
  if (conv.groups != 1) return "it takes one group";
  if (conv.in_layout != ConvLayout::nchw || conv.out_layout != ConvLayout::nchw)
    return "it takes NCHW images, in and out";
  if (conv.direction == Direction::bwd && (conv.h.stride != 1 || conv.w.stride != 1) && !doubles_output(conv))
    return "its backward-data takes a stride of 1, or of 2 for a 1x1 filter on even sides";
  // With a copy of the program for each of the blanks, such a kernel takes minutes to compile.
  if (doubles_output(conv) && !conv.epilogue.empty())
    return "its backward-data has no epilogue with a stride of 2";
  const std::int64_t taps = conv.h.filter * conv.w.filter;
  if (taps > most_plane_taps) return "it takes filters of up to 32 taps";
  if (conv.direction == Direction::wrw && (taps > 16 || (taps > 1 && conv.filter_layout == ConvLayout::nhwc)))
    return "its backward-weight takes filters of up to 16 taps, with their channels first";
  for (const ConvAxis& axis : {conv.h, conv.w}) {
    if (std::max({axis.pad, axis.stride, axis.dilation}) > 128)
      return "it takes padding, strides and dilation up to 128";
  }
  if (source_of(conv).stride_n % chunk_elements != 0)
    return "an image that it gathers must be a multiple of 16 bytes";
  // With room to spare for a last tile and a slab that run on past the tensor.
  const std::int64_t plane =
      std::max(conv_tensors(conv).x.stride_c, conv_tensors(conv).y.stride_c) + step_elements;
  const std::int64_t channels = std::max(conv.c, conv.k) + 512;
  if (plane > 1 << 20) return "it takes planes of under about a million pixels";
  if (channels > 1 << 20 || conv.n > 1 << 30 ||
      std::max({channels * (plane + 8192), (conv.n + 512) * std::max(plane, channels),
                channels * channels * taps}) > 1 << 30)
    return "it counts positions, planes and a filter's elements in 30 bits";
  return {};
}

PlanesProduct planes_product(const Conv& given) {
  PlanesProduct product{
      .exchanged = exchanges_images(given), .doubles = doubles_output(given), .source = source_of(given)};
  const Conv& conv = product.conv = product.exchanged ? with_images_exchanged(given)
                                    : product.doubles ? without_strides(given)
                                                      : given;
  const ConvTensor& source = product.source;
  const ConvTensor& walked = product.walked =
      conv.direction == Direction::bwd ? conv_tensors(conv).x : conv_tensors(conv).y;
  product.walk = walk_of(conv);
  const std::int64_t plane = source.h * source.w;
  product.most_shift = chunk_elements - std::gcd(plane, chunk_elements);
  product.plane_chunks = ceil_div(plane + product.most_shift, chunk_elements);
  product.padded = leaves_source(product.walk.down, walked.h, source.h) ||
                   leaves_source(product.walk.across, walked.w, source.w);
  product.pairs = is_pointwise(conv) && plane % 2 == 0;
  (product.sums_pixels() ? sum_pixels : sum_taps)(product);
  return product;
}

SlabShape slab_shape(const PlanesConfig& config, const PlanesProduct& product) {
  SlabShape slab{.rows = config.depth, .pixels = config.tile.tile_m};
  slab.count = product.steps * step_elements / product.taps() / config.depth;
  if (product.sums_pixels()) {
    slab.rows = to_int(round_up(ceil_div(config.tile.tile_m - 1, product.taps()) + 1, 8));
    slab.pixels = config.depth;
    slab.count = ceil_div(product.steps * step_elements, config.depth);
  }
  const auto [least, most] = origin_distances(product, slab.pixels);
  slab.before = -least;
  slab.after = product.tap_offset(product.taps() - 1) + product.most_shift - least;
  slab.chunks = ceil_div(slab.before + most + slab.after, chunk_elements) + 1;
  slab.lines = slab.chunks <= copying_threads / 8 ? 8 : 4;
  slab.thread_copies = ceil_div(slab.chunks, copying_threads / slab.lines) * slab.rows / slab.lines;
  return slab;
}

int box_filters(const WgmmaConfig& tile) {
  return tile.consumer_rows() == 64 && tile.tile_n % 32 == 0 ? 32 : 16;
}

std::int64_t shared_bytes(const PlanesConfig& config, const PlanesProduct& product, const SlabShape& slab) {
  const WgmmaConfig& tile = config.tile;
  const int stages = tile.stages * tile.tile_n * WgmmaConfig::step_bytes;
  const int barriers = 16 * (tile.stages + 3 + config.slabs);
  const int table = product.sums_pixels() ? 4 * slab.pixels : 0;
  // Each warp's 16 rows of sums, or each consumer's two boxes.
  const int staging =
      product.sums_pixels() ? 8 * 16 * 128 : 4 * box_filters(tile) * (2 * tile.consumer_rows() + 16);
  return stages + staging + round_up(barriers, 128) +
         config.slabs * ((slab.chunks | 1) * 16 * slab.rows + table);
}

std::string planes_obstacle(const PlanesConfig& config, const PlanesProduct& product,
                            const DeviceInfo& device) {
  const bool sums_pixels = product.sums_pixels();
  if (std::string obstacle = tile_obstacle(config.tile, sums_pixels); !obstacle.empty()) return obstacle;
  if (std::min(config.tile.stages, config.slabs) < 2 || std::max(config.tile.stages, config.slabs) > 32)
    return "there must be 2 to 32 stages, and 2 to 32 slabs";
  if (const int least = sums_pixels ? 64 : 16;
      config.depth != least && config.depth != 2 * least && config.depth != 4 * least)
    return fmt::format("a slab has {}, {} or {} {}", least, 2 * least, 4 * least,
                       sums_pixels ? "pixels" : "channels");
  if (config.parts < 1 || (!sums_pixels && config.parts != 1))
    return "only backward-weight has parts, and at least one";
  const SlabShape slab = slab_shape(config, product);
  if (config.parts > slab.count)
    return fmt::format("the pixels fill {} slabs, too few for {} parts", slab.count, config.parts);
  if (slab.chunks > most_chunks)
    return fmt::format("a slab's rows would have {} bytes, and can have {}", 16 * slab.chunks,
                       16 * most_chunks);
  if (const std::int64_t bytes = shared_bytes(config, product, slab); bytes > device.shared_bytes)
    return fmt::format("it needs {} bytes of shared memory, and a block can have {}", bytes,
                       device.shared_bytes);
  return {};
}

}  // namespace warpsmith
