#include "generate/conv/conv_walk.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "base/arithmetic.hpp"

namespace warpsmith {
namespace {

WalkAxis forward_axis(const ConvAxis& axis) {
  return {.start = to_int(-axis.pad),
          .stride = to_int(axis.stride),
          .tap_distance = to_int(axis.dilation),
          .tap_step = 1,
          .taps = {to_int(axis.filter)}};
}

/// Position `i * stride + phase` of x is read by tap r from position `i + (phase + pad - r * dilation) /
/// stride` of y, where that is whole. The taps go backwards, so that their offsets rise.
WalkAxis backward_axis(const ConvAxis& axis) {
  const std::int64_t common = std::gcd(axis.stride, axis.dilation);
  const std::int64_t taps_apart = axis.stride / common;
  WalkAxis walk{.stride = 1, .tap_distance = to_int(axis.dilation / common), .tap_step = to_int(-taps_apart)};
  std::optional<std::int32_t> lowest;
  for (int phase = 0; phase < axis.stride; ++phase) {
    for (std::int64_t r = axis.filter - 1; r >= std::max<std::int64_t>(0, axis.filter - taps_apart); --r) {
      const std::int64_t distance = phase + axis.pad - r * axis.dilation;
      if (distance % axis.stride != 0) continue;
      walk.taps[phase] = to_int(r / taps_apart + 1);
      walk.first_tap[phase] = to_int(r);
      walk.first_offset[phase] = to_int(distance / axis.stride);
      lowest = std::min(lowest.value_or(INT32_MAX), walk.first_offset[phase]);
    }
  }
  walk.start = lowest.value_or(0);
  for (int phase = 0; phase < axis.stride; ++phase) {
    if (walk.taps[phase] > 0) walk.first_offset[phase] -= walk.start;
  }
  return walk;
}

/// From the source's last position to the walk's.
std::int64_t overhang(const WalkAxis& axis, std::int64_t positions, std::int64_t extent) {
  return axis.start + (positions - 1) * axis.stride + 1 - extent;
}

bool is_within_reach(const WalkAxis& axis, std::int64_t positions, std::int64_t extent) {
  const auto fits = [](std::int64_t corner) { return corner >= -128 && corner <= 127; };
  for (std::size_t phase = 0; phase < std::size(axis.taps); ++phase) {
    if (axis.first_offset[phase] + std::int64_t{axis.taps[phase] - 1} * axis.tap_distance > 255) return false;
  }
  return fits(axis.start) && fits(overhang(axis, positions, extent));
}

}  // namespace

bool has_one_tap(const Conv& conv) {
  return conv.h.filter == 1 && conv.w.filter == 1 && conv.h.pad == 0 && conv.w.pad == 0;
}

bool is_pointwise(const Conv& conv) { return has_one_tap(conv) && conv.h.stride == 1 && conv.w.stride == 1; }

Conv without_strides(Conv conv) {
  conv.h = {.input = conv.output(conv.h)};
  conv.w = {.input = conv.output(conv.w)};
  return conv;
}

Walk walk_of(const Conv& conv) {
  const bool backward = conv.direction == Direction::bwd;
  const auto positions = [&](const ConvAxis& axis) {
    return backward ? ceil_div(axis.input, axis.stride) : conv.output(axis);
  };
  const auto walk = backward ? backward_axis : forward_axis;
  return {.down = walk(conv.h),
          .across = walk(conv.w),
          .per_image = divisor(positions(conv.h) * positions(conv.w)),
          .per_row = divisor(positions(conv.w)),
          .phases_across = divisor(backward ? conv.w.stride : 1),
          .phases_down = to_int(backward ? conv.h.stride : 1),
          .pixels = to_int(conv.n * positions(conv.h) * positions(conv.w)),
          .filter_width = to_int(conv.w.filter)};
}

TileMapSpec pixels_of(const ConvTensor& source, const Walk& walk) {
  const auto size = [](std::int64_t value) { return static_cast<std::uint64_t>(value); };
  const auto bytes = [&](std::int64_t elements) { return size(elements * size_bytes(source.type)); };
  return {.type = source.type,
          .rank = 4,
          .sizes = {size(source.c), size(source.w), size(source.h), size(source.n)},
          .stride_bytes = {bytes(source.stride_w), bytes(source.stride_h), bytes(source.stride_n)},
          .walk = PixelWalk{.lower = {walk.across.start, walk.down.start},
                            .upper = {to_int(overhang(walk.across, walk.per_row.value, source.w)),
                                      to_int(overhang(walk.down, row_count(walk), source.h))},
                            .strides = {static_cast<std::uint32_t>(walk.across.stride),
                                        static_cast<std::uint32_t>(walk.down.stride)}}};
}

bool is_within_reach(const ConvTensor& source, const Walk& walk) {
  return is_within_reach(walk.down, row_count(walk), source.h) &&
         is_within_reach(walk.across, walk.per_row.value, source.w);
}

}  // namespace warpsmith
