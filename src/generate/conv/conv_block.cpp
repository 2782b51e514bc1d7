#include "generate/conv/conv_block.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "generate/core/gpu_model.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t block_threads = 256;
constexpr std::int64_t most_filter_bytes = gibibyte;

bool is_backward(const Conv& conv) { return conv.direction == Direction::bwd; }
std::int64_t filters_of(const Conv& conv) { return is_backward(conv) ? conv.c : conv.k; }

/// One axis of the walk over blocks.
struct BlockAxis {
  WalkAxis walk;
  int phases;
  std::int64_t positions;
  std::int64_t taps;  ///< Of the spread filter.
  SpreadAxis spread;
};

BlockAxis block_axis(const Conv& conv, const ConvAxis& axis, const WalkAxis& own, int outputs) {
  const int stride = to_int(axis.stride);
  const int phases = is_backward(conv) ? stride : 1;
  const std::int64_t extent = is_backward(conv) ? axis.input : conv.output(axis);
  if (outputs == 1)
    return {own, phases, ceil_div(extent, phases), axis.filter, {0, 0, 1, to_int(axis.filter)}};
  int reach = 1;
  for (int phase = 0; phase < phases; ++phase)
    reach = std::max(reach, own.first_offset[phase] + own.taps[phase]);
  const int taps = reach + (outputs / phases - 1) * own.stride;
  const SpreadAxis spread =
      is_backward(conv) ? SpreadAxis{to_int(axis.pad) - own.start * stride, 1, -stride, to_int(axis.filter)}
                        : SpreadAxis{0, -stride, 1, to_int(axis.filter)};
  return {WalkAxis{.start = own.start,
                   .stride = outputs / phases * own.stride,
                   .tap_distance = 1,
                   .tap_step = 1,
                   .taps = {taps}},
          1, extent / outputs, taps, spread};
}

std::array<BlockAxis, 2> block_axes(const Conv& conv, OutputBlock block) {
  const Walk own = walk_of(conv);
  return {block_axis(conv, conv.h, own.down, block.down), block_axis(conv, conv.w, own.across, block.across)};
}

/// For each output, in the time that the tensor cores take for one column of one tap.
double cost_of(OutputBlock block, const Conv& conv) {
  // An H100's L2 delivers a pixel's step in the time of about this many columns.
  constexpr double load_columns = 170;
  const auto [down, across] = block_axes(conv, block);
  return static_cast<double>(down.taps * across.taps) / (block.outputs() * down.phases * across.phases) *
         soft_max({static_cast<double>(round_up(filters_of(conv) * block.outputs(), 16)), load_columns}, 3);
}

}  // namespace

std::string block_obstacle(OutputBlock block, const Conv& conv) {
  if (block == OutputBlock{}) return {};
  if (conv.direction == Direction::wrw) return "backward-weight has no blocks";
  for (const auto& [axis, outputs] : {std::pair{conv.h, block.down}, {conv.w, block.across}}) {
    if (outputs == 1) continue;
    if (outputs < 1 || (is_backward(conv) ? axis.input : conv.output(axis)) % outputs != 0)
      return "a block's sides must divide the output's";
    if (axis.dilation != 1) return "a block needs a dilation of 1";
    if (is_backward(conv) && outputs % axis.stride != 0)
      return "in backward-data a block's side is a multiple of the stride";
    if ((is_backward(conv) ? outputs / axis.stride : outputs * axis.stride) > most_phases)
      return "TMA takes blocks up to 8 positions of the source apart";
  }
  if (std::max(spread_filter(conv, block, true).span_bytes(),
               spread_filter(conv, block, false).span_bytes()) > most_filter_bytes)
    return "the blocks' filter would pass 1 GiB";
  return {};
}

std::vector<OutputBlock> promising_blocks(const Conv& conv, ConvLayout layout) {
  constexpr std::size_t kept = 3;
  constexpr std::int64_t widest_tile = 256;
  constexpr int longest_side = 16;
  std::vector<std::pair<double, OutputBlock>> ranked;
  const double worthwhile = 0.8 * cost_of({}, conv);
  for (int down = 1; down <= longest_side; ++down) {
    for (int across = 1; across <= longest_side && down * across * filters_of(conv) <= widest_tile;
         ++across) {
      if (!block_obstacle({down, across}, conv).empty()) continue;
      if (const double cost = cost_of({down, across}, conv); cost < worthwhile)
        ranked.emplace_back(cost, OutputBlock{down, across});
    }
  }
  std::ranges::stable_sort(ranked, {}, &std::pair<double, OutputBlock>::first);
  std::vector<OutputBlock> blocks;
  for (std::size_t i = 0; i < std::min(kept, ranked.size()); ++i) blocks.push_back(ranked[i].second);
  // Two phases side by side are stored as whole sectors.
  constexpr OutputBlock pair{1, 2};
  if (is_backward(conv) && conv.w.stride == 2 && layout == ConvLayout::nchw &&
      block_obstacle(pair, conv).empty() && std::ranges::count(blocks, pair) == 0)
    blocks.push_back(pair);
  return blocks;
}

Walk walk_of(const Conv& conv, OutputBlock block) {
  const auto [down, across] = block_axes(conv, block);
  return {.down = down.walk,
          .across = across.walk,
          .per_image = divisor(down.positions * across.positions),
          .per_row = divisor(across.positions),
          .phases_across = divisor(across.phases),
          .phases_down = down.phases,
          .pixels = to_int(conv.n * down.positions * across.positions),
          .filter_width = to_int(across.taps)};
}

Placement placement_of(const ConvTensor& d, OutputBlock block) {
  const bool channels_last = d.layout == ConvLayout::nhwc;
  return {.stride_n = d.stride_n,
          .stride_c = channels_last && block.outputs() > 1 ? d.stride_h : d.stride_c,
          .stride_h = d.stride_h * block.down,
          .stride_w = d.stride_w * block.across,
          .stride_run = d.stride_h,
          .channels = to_int(d.c * block.outputs()),
          .height = to_int(d.h / block.down),
          .width = to_int(d.w / block.across),
          .run = divisor(block.across * (channels_last ? d.c : 1)),
          .runs = divisor(channels_last ? 1 : block.down)};
}

Matrix spread_filter(const Conv& conv, OutputBlock block, bool k_major) {
  const auto [down, across] = block_axes(conv, block);
  std::int64_t rows = filters_of(conv) * block.outputs();
  std::int64_t columns = is_backward(conv) ? conv.k : conv.c;
  if (!k_major) std::swap(rows, columns);
  const std::int64_t pitch = round_up(columns, 16 / size_bytes(conv.type));
  return {conv.type.stored, down.taps * across.taps, rows, columns, pitch, rows * pitch};
}

Place plan_spread(const Conv& conv, OutputBlock block, bool k_major, const ConvTensor& w, ConvLayout layout,
                  Place from, Place alarm, KernelPlan& plan) {
  const auto [down, across] = block_axes(conv, block);
  const Matrix copy = spread_filter(conv, block, k_major);
  const std::int64_t bytes = size_bytes(conv.type);
  const SpreadJob job{bytes * (is_backward(conv) ? w.stride_c : w.stride_n),
                      bytes * (is_backward(conv) ? w.stride_n : w.stride_c),
                      bytes * w.stride_h,
                      bytes * w.stride_w,
                      down.spread,
                      across.spread,
                      divisor(copy.pitch * bytes / 16),
                      divisor(copy.rows),
                      divisor(across.taps),
                      divisor(filters_of(conv)),
                      divisor(block.across),
                      divisor(block.outputs()),
                      layout == ConvLayout::nhwc ? 1 : 0,
                      k_major ? 1 : 0,
                      to_int(copy.columns),
                      to_int(copy.batch * copy.batch_stride * bytes / 16)};
  const Place to = plan.reserve(std::int64_t{16} * job.chunks);
  plan.launches.push_back({"spread",
                           {.grid = {ceil_div(job.chunks, block_threads), 1, 1},
                            .block = {block_threads, 1, 1},
                            .overlaps_previous = true},
                           {from, to, alarm, by_value(job)}});
  Settings().number("element_bytes", bytes).append_to(plan.source, "spreading", "cuda/conv_spread.cuh");
  return to;
}

}  // namespace warpsmith
