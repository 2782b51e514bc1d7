#include "problem/conv/conv.hpp"

#include "base/text/strings.hpp"

namespace warpsmith {

std::int64_t Conv::output(const ConvAxis& axis) const {
  const std::int64_t window = axis.dilation * (axis.filter - 1) + 1;
  if (transposed) return axis.stride * (axis.input - 1) + window - 2 * axis.pad + axis.output_pad;
  const std::int64_t room = axis.input + 2 * axis.pad - window;
  return room < 0 ? 0 : room / axis.stride + 1;
}

std::string_view name(Direction direction) {
  if (direction == Direction::fwd) return "fwd";
  return direction == Direction::bwd ? "bwd" : "wrw";
}

std::string_view name(ConvLayout layout, bool is_3d) {
  if (layout == ConvLayout::nchw) return is_3d ? "NCDHW" : "NCHW";
  if (layout == ConvLayout::nhwc) return is_3d ? "NDHWC" : "NHWC";
  return is_3d ? "CDHWN" : "CHWN";
}

std::optional<Direction> parse_direction(std::string_view text) {
  for (const Direction direction : {Direction::fwd, Direction::bwd, Direction::wrw}) {
    if (to_lower(text) == name(direction)) return direction;
  }
  return std::nullopt;
}

std::optional<ConvLayout> parse_layout(std::string_view text) {
  for (const ConvLayout layout : {ConvLayout::nchw, ConvLayout::nhwc, ConvLayout::chwn}) {
    for (const bool is_3d : {false, true}) {
      if (to_lower(text) == to_lower(name(layout, is_3d))) return layout;
    }
  }
  return std::nullopt;
}

}  // namespace warpsmith
