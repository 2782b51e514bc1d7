#include "generate/conv/depthwise_conv.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "generate/core/config_name.hpp"
#include "generate/core/gpu_model.hpp"
#include "generate/core/params.hpp"
#include "generate/gemm/portable_gemm.hpp"
#include "problem/conv/conv_operands.hpp"

namespace warpsmith {
namespace depthwise_conv {
namespace {

constexpr std::int64_t block_threads = 256;
constexpr std::int64_t most_values = 128;

DepthwisePlanes planes_of(const ConvTensor& tensor) {
  return {to_int(tensor.stride_n), to_int(tensor.stride_c), to_int(tensor.stride_h),
          to_int(tensor.stride_w), to_int(tensor.h),        to_int(tensor.w)};
}

/// A strip along one axis.
struct Side {
  std::int64_t window_start, window;
  std::int64_t written;  ///< By one strip.
  std::int64_t strips;
};

Side side_of(const Conv& conv, const ConvAxis& axis, std::int64_t positions) {
  const std::int64_t reach = (axis.filter - 1) * axis.dilation;
  if (conv.direction != Direction::bwd)
    return {-axis.pad, (positions - 1) * axis.stride + reach + 1, positions,
            ceil_div(conv.output(axis), positions)};
  const std::int64_t written = positions * axis.stride;
  const std::int64_t first = ceil_div(axis.pad - reach, axis.stride);
  const std::int64_t last = (written - 1 + axis.pad) / axis.stride;
  return {first, last - first + 1, written, ceil_div(axis.input, written)};
}

struct Strip {
  Side down, across;
  std::int64_t channels;

  Strip(const Conv& conv, int rows)
      : down(side_of(conv, conv.h, rows)),
        across(side_of(conv, conv.w, 1)),
        channels(conv.direction == Direction::bwd ? conv.c : conv.k) {}

  std::int64_t loads() const { return down.window * across.window; }
  std::int64_t stores() const { return down.written * across.written; }
};

std::int64_t taps_of(const Conv& conv) { return conv.h.filter * conv.w.filter; }

std::string obstacle(const Conv& conv, int rows, const DeviceInfo& device) {
  if (conv.groups != conv.c || conv.groups == 1)
    return "it takes one input channel in each of several groups";
  if (is_integer(conv.type) && conv.direction != Direction::fwd) return "it takes i8 forward only";
  if (conv.filter_layout == ConvLayout::chwn) return "it takes filters in NCHW or NHWC";
  if (rows < 1 || rows > 16) return "a strip has 1 to 16 rows";
  for (const ConvAxis& axis : {conv.h, conv.w}) {
    if (std::max({axis.filter, axis.stride, axis.dilation, axis.pad}) > most_values)
      return "the filter, stride or padding is too large";
  }
  if (std::max({conv.input_elements(), conv.output_elements(), conv.filter_elements()}) >
      INT32_MAX - 2 * block_threads)
    return "it counts elements in 31 bits";
  const Strip strip(conv, rows);
  if (const std::int64_t values = strip.loads() + strip.stores() + taps_of(conv); values > most_values)
    return fmt::format("a thread would hold {} values, and has registers for {}", values, most_values);
  if (conv.direction == Direction::wrw &&
      taps_of(conv) * (block_threads + 1) * 4 > std::min(device.shared_bytes, 48 * kibibyte))
    return "the filter's sums do not fit shared memory";
  return {};
}

std::string config_name(int rows) { return fmt::format("depthwise_t{}", rows); }

/// Counts instructions, and has not been fitted.
std::vector<Estimate> estimates(const Conv& given, const DeviceInfo& device) {
  constexpr double instructions_per_ns = 150;
  const Conv conv = plain(given);
  std::vector<Estimate> all;
  for (const int rows : {1, 2, 4, 7, 8}) {
    if (!obstacle(conv, rows, device).empty()) continue;
    const Strip strip(conv, rows);
    std::int64_t each = 60 + 4 * (strip.loads() + strip.stores()) + (3 + rows) * taps_of(conv);
    // Where each store fills only part of its sectors, the shortest strips measure fastest.
    if (strip.across.written > 1 && conv.in_layout == ConvLayout::nchw) each *= rows;
    const std::int64_t strips = conv.n * conv.k * strip.down.strips * strip.across.strips;
    all.push_back({config_name(rows), ModelConstants{}.launch_ns + static_cast<double>(each * strips) /
                                                                       instructions_per_ns /
                                                                       std::max(device.compute_units, 1)});
  }
  return all;
}

KernelSource source_for(const Conv& conv, const Strip& strip, int rows, bool channels_last) {
  return portable_gemm_source(
      "portable/depthwise.cl", make_gemm(conv.type, 1, 1, 1),
      {{"DIRECTION", static_cast<int>(conv.direction)},
       {"FILTER_H", conv.h.filter},
       {"FILTER_W", conv.w.filter},
       {"STRIDE_H", conv.h.stride},
       {"STRIDE_W", conv.w.stride},
       {"DILATION_H", conv.h.dilation},
       {"DILATION_W", conv.w.dilation},
       {"PAD_H", conv.h.pad},
       {"PAD_W", conv.w.pad},
       {"MULTIPLIER", conv.k / conv.c},
       {"ROWS", rows},
       {"COLUMNS_ADJACENT",
        conv.in_layout == ConvLayout::nchw && conv.out_layout == ConvLayout::nchw ? 1 : 0},
       {"CHANNELS_LAST", channels_last ? 1 : 0},
       {"WINDOW_TOP", strip.down.window_start},
       {"WINDOW_LEFT", strip.across.window_start},
       {"WINDOW_H", strip.down.window},
       {"WINDOW_W", strip.across.window}});
}

KernelPlan plan(std::string_view config, const Conv& given, const DeviceInfo& device) {
  int rows = 0;
  read_field(config, "t", {&rows});
  if (config != config_name(rows))
    fail(ErrorKind::unsupported, "'{}' is not a name such as depthwise_t4", config);
  const Conv conv = plain(given);
  if (const std::string reason = obstacle(conv, rows, device); !reason.empty())
    fail(ErrorKind::unsupported, "{}: {}", config, reason);

  const auto [x, w, y] = conv_tensors(conv);
  const Strip strip(conv, rows);
  const bool channels_last = x.layout == ConvLayout::nhwc;
  const std::int64_t per_channel = conv.n * strip.down.strips * strip.across.strips;
  DepthwiseArguments arguments{planes_of(x),

                               planes_of(y),
                               divisor(strip.channels),
                               divisor(strip.across.strips),
                               divisor(strip.down.strips),
                               to_int(per_channel),
                               1};
  KernelPlan result{.config = std::string(config), .source = source_for(conv, strip, rows, channels_last)};
  const auto blocks = [](std::int64_t count) {
    return LaunchShape{.grid = {count, 1, 1}, .block = {block_threads, 1, 1}};
  };
  if (conv.direction != Direction::wrw) {
    arguments.count = to_int(per_channel * strip.channels);
    result.launches = {{"depthwise",
                        blocks(ceil_div(arguments.count, block_threads)),
                        {Place{operand_a}, Place{operand_b}, Place{operand_d}, by_value(arguments)}}};
    return result;
  }
  // Enough blocks to fill the device a few times, if each thread then has several strips.
  const std::int64_t block_channels = channels_last ? 32 : 1;
  const std::int64_t channel_blocks = ceil_div(conv.k, block_channels);
  arguments.splits = to_int(std::min(ceil_div(8 * std::max(device.compute_units, 1), channel_blocks),
                                     ceil_div(per_channel, 4 * block_threads / block_channels)));
  const Place partials = result.reserve(arguments.splits * w.elements() * 4);
  result.launches = {{"depthwise",
                      blocks(channel_blocks * arguments.splits),
                      {Place{operand_a}, Place{operand_b}, partials, by_value(arguments)}},
                     {"sum_splits",
                      blocks(ceil_div(w.elements(), block_threads)),
                      {partials, Place{operand_d}, by_value(arguments)}}};
  return result;
}

}  // namespace
}  // namespace depthwise_conv

const Family<Conv> depthwise_family{"depthwise", depthwise_conv::estimates, depthwise_conv::plan};

}  // namespace warpsmith
