#include "generate/conv/conv_repair.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "generate/core/cuda_source.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t repair_threads = 256;
/// Few enough to start together, since on finite data all that they do is start and end.
constexpr std::int64_t blocks_per_unit = 4;

RepairAxis repair_axis(const Conv& conv, const ConvAxis& axis, std::int64_t source_stride,
                       std::int64_t filter_stride) {
  const bool forward = conv.direction == Direction::fwd;
  return {.source_stride = source_stride,
          .filter_stride = filter_stride,
          .outputs = to_int(forward ? conv.output(axis) : axis.input),
          .taps = to_int(axis.filter),
          .extent = to_int(forward ? axis.input : conv.output(axis)),
          .first = to_int(forward ? -axis.pad : axis.pad),
          .per_output = to_int(forward ? axis.stride : 1),
          .per_tap = to_int(forward ? axis.dilation : -axis.dilation),
          .spacing = divisor(forward ? 1 : axis.stride)};
}

}  // namespace

void plan_repair(const Conv& conv, Place alarm, const DeviceInfo& device, KernelPlan& plan) {
  const auto [source, w, d] = conv_operands(conv);
  const bool forward = conv.direction == Direction::fwd;
  const RepairJob job{.down = repair_axis(conv, conv.h, source.stride_h, w.stride_h),
                      .across = repair_axis(conv, conv.w, source.stride_w, w.stride_w),
                      .elements = d.elements(),
                      .source_image_stride = source.stride_n,
                      .source_channel_stride = source.stride_c,
                      .filter_stride = forward ? w.stride_n : w.stride_c,
                      .filter_channel_stride = forward ? w.stride_c : w.stride_n,
                      .filters = to_int(d.c),
                      .channels = to_int(source.c),
                      .channels_last = d.layout == ConvLayout::nhwc ? 1 : 0};
  const std::int64_t blocks =
      std::min(ceil_div(d.elements(), repair_threads), blocks_per_unit * device.compute_units);
  plan.launches.push_back(
      {"repair",
       {.grid = {blocks, 1, 1}, .block = {repair_threads, 1, 1}, .overlaps_previous = true},
       {alarm, Place{operand_a}, Place{operand_b}, Place{operand_d}, by_value(job)}});
  Settings(make_gemm(conv.type, 1, 1, 1)).append_to(plan.source, "repairing", "cuda/conv_repair.cuh");
}

}  // namespace warpsmith
