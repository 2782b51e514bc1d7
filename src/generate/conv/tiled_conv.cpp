#include "generate/conv/tiled_conv.hpp"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "generate/tiled/tiled_config.hpp"
#include "problem/conv/conv_operands.hpp"

namespace warpsmith {
namespace tiled_conv {
namespace {

#include <params/tiled_conv.h>

/// The kernel adds positions in 32 bits.
constexpr std::int64_t max_padded_side = std::int64_t{1} << 29;
/// A shorter split would spend more on its partial sums than on its products.
constexpr std::int64_t min_split_depth = 256;
constexpr std::int64_t blocks_per_unit = 4;

std::int64_t extent(const Digits& digits) { return digits.major * digits.h * digits.w; }

Digits channels(std::int64_t count) { return {count, 1, 1, 1}; }
Digits pixels(const ConvTensor& image) {
  return {image.n, image.h, image.w, image.layout == ConvLayout::chwn};
}

/// In the order that `image`, which they are read from, has in memory.
Digits taps(std::int64_t channel_count, std::int64_t h, std::int64_t w, const ConvTensor& image) {
  return {channel_count, h, w, image.layout == ConvLayout::nhwc};
}

Steps along(std::int64_t stride) { return {.major = stride}; }

/// Moves by `major`, and by `rows` and `columns` of `tensor` for each step of h and w.
Steps across(std::int64_t major, const ConvTensor& tensor, std::int64_t rows = 1, std::int64_t columns = 1) {
  return {major, rows * tensor.stride_h, columns * tensor.stride_w, rows, columns};
}

View view(const ConvTensor& tensor, const Steps& outer, const Steps& inner, std::int64_t group_step) {
  return {.outer = outer, .inner = inner, .group_step = group_step, .rows = tensor.h, .columns = tensor.w};
}

/// x as a matrix of output pixels by taps.
View windows(const Conv& conv, const ConvTensor& x) {
  View matrix = view(x, across(x.stride_n, x, conv.h.stride, conv.w.stride),
                     across(x.stride_c, x, conv.h.dilation, conv.w.dilation), x.c / conv.groups * x.stride_c);
  matrix.first_row = -conv.h.pad;
  matrix.first_column = -conv.w.pad;
  matrix.origin = -conv.h.pad * x.stride_h - conv.w.pad * x.stride_w;
  return matrix;
}

View transposed(View matrix) {
  std::swap(matrix.outer, matrix.inner);
  return matrix;
}

Phases phases(const ConvAxis& axis, const ConvTensors& tensors, std::int64_t ConvTensor::* stride) {
  return {.count = std::min(axis.stride, axis.input),
          .input = axis.input,
          .filter = axis.filter,
          .pad = axis.pad,
          .stride = axis.stride,
          .dilation = axis.dilation,
          .tap_step = axis.stride / std::gcd(axis.stride, axis.dilation),
          .x_stride = tensors.x.*stride,
          .w_stride = tensors.w.*stride,
          .y_stride = tensors.y.*stride};
}

/// Pixels of x by its channels, summed over y's channels and the taps. The kernel sets each phase's origins.
ConvArguments backward_data(const Conv& conv, const ConvTensors& tensors) {
  const auto& [x, w, y] = tensors;
  const std::int64_t filters = conv.k / conv.groups;
  const Phases down = phases(conv.h, tensors, &ConvTensor::stride_h);
  const Phases right = phases(conv.w, tensors, &ConvTensor::stride_w);
  const auto back = [](const Phases& axis) { return -axis.tap_step * axis.dilation / axis.stride; };
  return {.m = {x.n, ceil_div(x.h, down.stride), ceil_div(x.w, right.stride), y.layout == ConvLayout::chwn},
          .n = channels(w.c),
          .k = taps(filters, ceil_div(w.h, down.tap_step), ceil_div(w.w, right.tap_step), y),
          .a = view(y, across(y.stride_n, y), across(y.stride_c, y, back(down), back(right)),
                    filters * y.stride_c),
          .b = view(w, along(w.stride_c), across(w.stride_n, w, down.tap_step, right.tap_step),
                    filters * w.stride_n),
          .d = view(x, across(x.stride_n, x, down.stride, right.stride), along(x.stride_c), w.c * x.stride_c),
          .phases_h = down,
          .phases_w = right,
          .a_along_k = y.layout == ConvLayout::nhwc,
          .b_along_k = w.layout != ConvLayout::nhwc};
}

ConvArguments in_direction(const Conv& conv) {
  const ConvTensors tensors = conv_tensors(conv);
  if (conv.direction == Direction::bwd) return backward_data(conv, tensors);
  const auto& [x, w, y] = tensors;
  const std::int64_t filters = conv.k / conv.groups;
  const View filter = view(w, along(w.stride_n), across(w.stride_c, w), filters * w.stride_n);
  const View output = view(y, across(y.stride_n, y), along(y.stride_c), filters * y.stride_c);
  if (conv.direction == Direction::fwd) {
    return {.m = pixels(y),
            .n = channels(filters),
            .k = taps(w.c, w.h, w.w, x),
            .a = windows(conv, x),
            .b = filter,
            .d = output,
            .a_along_k = x.layout == ConvLayout::nhwc,
            .b_along_k = w.layout != ConvLayout::chwn};
  }
  return {.m = channels(filters),
          .n = taps(w.c, w.h, w.w, x),
          .k = pixels(y),
          .a = transposed(output),
          .b = transposed(windows(conv, x)),
          .d = filter,
          .a_along_k = y.layout != ConvLayout::nhwc,
          .b_along_k = x.layout != ConvLayout::nhwc};
}

struct ImplicitGemm {
  ConvArguments arguments;
  Gemm gemm;  ///< Its types and sizes, with a batch of every group and phase.
};

ImplicitGemm implicit_gemm(const Conv& written) {
  const Conv conv = plain(written);
  for (const ConvAxis& axis : {conv.h, conv.w}) {
    if (axis.input + 2 * axis.pad >= max_padded_side)
      fail(ErrorKind::unsupported, "an image's side, with its padding, must be below {}", max_padded_side);
  }
  ConvArguments arguments = in_direction(conv);
  arguments.groups = conv.groups;
  arguments.d_elements = conv_operands(conv).d.elements();
  arguments.splits = 1;
  arguments.split_depth = extent(arguments.k);
  const std::int64_t phase_count = std::max(arguments.phases_h.count * arguments.phases_w.count, 1L);
  return {arguments, make_gemm(conv.type, extent(arguments.m), extent(arguments.n), extent(arguments.k),
                               false, false, conv.groups * phase_count)};
}

std::vector<Estimate> estimates(const Conv& conv, const DeviceInfo& device) {
  return square_tile_estimates(implicit_gemm(conv).gemm, device);
}

KernelPlan plan(std::string_view config, const Conv& conv, const DeviceInfo& device) {
  const SquareTile tile = parse_square_tile(config, device);
  auto [arguments, gemm] = implicit_gemm(conv);
  const std::int64_t tiles = tile_count(gemm, tile);
  if (conv.direction == Direction::wrw) {
    const std::int64_t wanted = ceil_div(blocks_per_unit * std::max(device.compute_units, 1), tiles);
    arguments.split_depth = round_up(std::max(ceil_div(gemm.k, wanted), min_split_depth), tile.depth);
    arguments.splits = ceil_div(gemm.k, arguments.split_depth);
  }
  const bool is_split = arguments.splits > 1;
  const Place partials = is_split ? Place{} : Place{operand_d};
  KernelPlan planned{.config = name(tile),
                     .source = tiled_source("portable/tiled_conv.cl", gemm, tile),
                     .launches = tiled_launches("tiled_conv", tiles * arguments.splits,
                                                {Place{operand_a}, Place{operand_b}, Place{operand_d},
                                                 partials, by_value(arguments)}),
                     .workspace_bytes = is_split ? arguments.splits * arguments.d_elements * 4 : 0};
  if (is_split) {
    std::ranges::move(tiled_launches("sum_splits", ceil_div(arguments.d_elements, tiled_block_threads),
                                     {partials, Place{operand_d}, by_value(arguments.splits),
                                      by_value(arguments.d_elements)}),
                      std::back_inserter(planned.launches));
  }
  return planned;
}

}  // namespace
}  // namespace tiled_conv

const Family<Conv> tiled_conv_family{"tiled", tiled_conv::estimates, tiled_conv::plan};

}  // namespace warpsmith
