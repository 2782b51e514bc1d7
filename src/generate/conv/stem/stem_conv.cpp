#include "generate/conv/stem/stem_conv.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "generate/conv/conv_passes.hpp"
#include "generate/conv/stem/stem_window.hpp"
#include "generate/wgmma/wgmma_source.hpp"
#include "problem/problem.hpp"

namespace warpsmith {
namespace stem_conv {
namespace {

constexpr int side = StemConfig::tile_side;
constexpr int block_threads = 128;
constexpr std::size_t listed = 6;

std::int64_t segment_count(const ConvTensor& y) { return y.n * y.h * ceil_div(y.w, side); }

/// Blocks along the segments, and along the filters.
std::array<std::int64_t, 2> grid_of(const StemConfig& config, const Conv& conv, const DeviceInfo& device) {
  const std::int64_t columns = ceil_div(conv.k, side);
  return {std::clamp<std::int64_t>(config.blocks * device.compute_units / columns, 1,
                                   segment_count(conv_tensors(conv).y)),
          columns};
}

Matrix parts_of(const Conv& conv, std::int64_t parts) {
  return partial_sums(conv, conv_tensors(conv).w.stride_n, parts);
}

/// The busiest units are shared memory, and the threads that copy x.
double predicted_ns(const StemConfig& config, const Conv& conv, const DeviceInfo& device) {
  constexpr double copy_ns = 12;
  const ModelConstants model;
  const StemWindow window = stem_window(conv);
  const bool sums_pixels = conv.direction == Direction::wrw;
  const auto [blocks, columns] = grid_of(config, conv, device);
  const std::int64_t stage_bytes = window.rows * window.row_bytes;
  const std::int64_t shared_rows = round_up(window.groups(), sums_pixels ? 8 : 2) * (window.pairs ? 16 : 24) +
                                   (sums_pixels ? side : 2 * side) + stage_bytes / 128;
  const double segment_ns =
      std::max(static_cast<double>(shared_rows) / model.shared_rows_per_ns,
               copy_ns * static_cast<double>(ceil_div(stage_bytes / window.copy_bytes, block_threads)));
  // A block does one thing at a time, and only its neighbours fill the gaps.
  const double turn_ns =
      soft_max({segment_ns * static_cast<double>(ceil_div(blocks * columns, device.compute_units)),
                2 * segment_ns + model.least_register_step_ns, model.load_latency_ns / (config.stages - 1)},
               model.step_blend);
  const auto turns = static_cast<double>(ceil_div(segment_count(conv_tensors(conv).y), blocks));
  return model.launch_ns +
         (sums_pixels ? 2 * reduce_ns(parts_of(conv, blocks), model) : 4 * model.load_latency_ns) +
         soft_max({turns * turn_ns,
                   static_cast<double>(conv.signature().moved_bytes()) / model.memory_bytes_per_ns},
                  model.memory_blend);
}

std::vector<Estimate> estimates(const Conv& given, const DeviceInfo& device) {
  const Conv conv = plain(given);
  std::vector<Estimate> all;
  for (const int blocks : {1, 2, 3, 4}) {
    for (const int stages : {2, 3, 4, 6}) {
      if (const StemConfig config{stages, blocks}; stem_obstacle(config, conv, device).empty())
        all.push_back({name(config), predicted_ns(config, conv, device)});
    }
  }
  return best_estimates(std::move(all), listed);
}

/// The slices of 16 pixels that lie within y's row in every segment. Only backward-weight sums over them.
std::int64_t whole_slices(const Conv& conv) {
  return conv.direction == Direction::wrw ? ((conv.output(conv.w) - 1) % side + 1) / 16 : 0;
}

Settings settings_for(const StemConfig& config, const Conv& conv, const DeviceInfo& device) {
  const auto [x, w, y] = conv_tensors(conv);
  const StemWindow window = stem_window(conv);
  const bool channels_last = y.layout == ConvLayout::nhwc;
  // The GEMM of one tile, with its first operand in registers.
  const WgmmaConfig tile{side, side, WgmmaSchedule::solo, config.stages};
  const Gemm gemm =
      make_gemm(conv.type, side, side, side, false, conv.direction == Direction::fwd || !channels_last);
  WgmmaLayout layout = lay_out(tile, gemm, device);
  layout.a_in_registers = true;
  layout.resident_blocks = config.blocks;
  layout.shared_bytes = to_int(shared_bytes(config, conv));
  return wgmma_settings(tile, gemm, layout)
      .number("filter_h", w.h)
      .number("filter_w", w.w)
      .number("stride_h", conv.h.stride)
      .number("pad_h", conv.h.pad)
      .number("dilation_h", conv.h.dilation)
      .number("dilation_w", conv.w.dilation)
      .number("filter_elements", w.stride_n)
      .number("w_channel_stride", w.stride_c)
      .number("w_tap_stride", w.stride_w)
      .number("row_channels", window.row_channels)
      .number("rows", window.rows)
      .number("pixel_step", window.pixel_step)
      .number("margin", window.margin)
      .number("lead", window.lead)
      .number("window_start", window.start)
      .number("run_groups", window.run_groups)
      .number("copy_bytes", window.copy_bytes)
      .number("row_bytes", window.row_bytes)
      .number("whole_slices", whole_slices(conv))
      .flag("pairs", window.pairs)
      .flag("y_channels_last", channels_last);
}

/// A matrix of pixels and filters for each row of y. In NCHW they interleave, and those of a first filter are
/// used.
Matrix rows_of(const ConvTensor& y) {
  if (y.layout == ConvLayout::nhwc) return {y.type, y.n * y.h, y.w, y.c, y.stride_w, y.stride_h};
  return {y.type, (y.n - 1) * y.c * y.h + y.h, y.c, y.w, y.stride_c, y.stride_h};
}

KernelPlan plan(std::string_view text, const Conv& given, const DeviceInfo& device) {
  const std::optional<StemConfig> config = parse_stem_config(text);
  if (!config) fail(ErrorKind::unsupported, "'{}' is not a name such as stem_s4_b3", text);
  const Conv conv = plain(given);
  if (const std::string obstacle = stem_obstacle(*config, conv, device); !obstacle.empty())
    fail(ErrorKind::unsupported, "{}: {}", text, obstacle);

  const auto [x, w, y] = conv_tensors(conv);
  const bool sums_pixels = conv.direction == Direction::wrw;
  const auto [blocks, columns] = grid_of(*config, conv, device);
  const LaunchShape shape{.grid = {blocks, columns, 1},
                          .block = {block_threads, 1, 1},
                          .shared_bytes = to_int(shared_bytes(*config, conv)),
                          .overlaps_previous = true,
                          .carveout_percent = 100};
  const StemWork work{divisor(ceil_div(y.w, side)),
                      divisor(y.h),
                      to_int(segment_count(y)),
                      to_int(x.h),
                      to_int(x.stride_h),
                      to_int(y.stride_n / y.stride_h),
                      to_int(y.c),
                      to_int(y.w)};
  const PlannedTileMap map{{sums_pixels ? operand_a : operand_d}, boxes_of(rows_of(y), side, side)};
  KernelPlan result{
      .config = name(*config),
      .source = settings_for(*config, conv, device)
                    .source(sums_pixels ? "cuda/stem/stem_weights.cu" : "cuda/stem/stem_conv.cu"),
      .alignment_bytes = 16};
  if (!sums_pixels) {
    result.launches = {{"stem_conv", shape, {Place{operand_a}, Place{operand_b}, map, by_value(work)}}};
    return result;
  }
  const Matrix sums = parts_of(conv, blocks);
  const Place written = result.reserve(sums.span_bytes());
  result.launches = {{"stem_weights", shape, {Place{operand_b}, map, written, by_value(work)}}};
  plan_ordered_reduce(conv, sums, written, device, result);
  return result;
}

}  // namespace
}  // namespace stem_conv

const Family<Conv> stem_family{"stem", stem_conv::estimates, stem_conv::plan};

}  // namespace warpsmith
