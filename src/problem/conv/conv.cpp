#include "problem/conv/conv.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/strings.hpp"
#include "problem/canonical.hpp"
#include "problem/epilogue/common_epilogue.hpp"
#include "problem/epilogue/epilogue_tensors.hpp"

namespace warpsmith {
namespace {

std::string layout_names(const Conv& conv) {
  const std::string_view in = name(conv.in_layout, conv.is_3d);
  if (conv.filter_layout == conv.in_layout && conv.out_layout == conv.in_layout) return std::string(in);
  return fmt::format("{}/{}/{}", in, name(conv.filter_layout, conv.is_3d), name(conv.out_layout, conv.is_3d));
}

}  // namespace

std::int64_t Conv::output(const ConvAxis& axis) const {
  const std::int64_t window = axis.dilation * (axis.filter - 1) + 1;
  if (transposed) return axis.stride * (axis.input - 1) + window - 2 * axis.pad + axis.output_pad;
  const std::int64_t room = axis.input + 2 * axis.pad - window;
  return room < 0 ? 0 : room / axis.stride + 1;
}

std::string Conv::label() const {
  const auto extent = [this](std::int64_t ConvAxis::* field) {
    const std::string depth = is_3d ? fmt::format("{}x", d.*field) : "";
    return fmt::format("{}{}x{}", depth, h.*field, w.*field);
  };
  std::string text = fmt::format("{} {} {} {}x{}x{} k{} {}", name(type), name(direction), layout_names(*this),
                                 n, c, extent(&ConvAxis::input), k, extent(&ConvAxis::filter));
  const auto note = [&](char letter, std::int64_t ConvAxis::* field) {
    const std::int64_t usual = ConvAxis{}.*field;
    if (h.*field != w.*field || (is_3d && d.*field != h.*field)) {
      text += fmt::format(" {}{}", letter, extent(field));
    } else if (h.*field != usual) {
      text += fmt::format(" {}{}", letter, h.*field);
    }
  };
  note('s', &ConvAxis::stride);
  note('p', &ConvAxis::pad);
  note('d', &ConvAxis::dilation);
  if (groups > 1) text += fmt::format(" g{}", groups);
  if (transposed) text += " trans";
  return text + epilogue_label(epilogue, out_type());
}

std::string Conv::family() const { return fmt::format("conv {} {}", name(type), layout_names(*this)); }

std::string Conv::unsupported_reason() const {
  if (std::string common = common_unsupported_reason(type, extras); !common.empty()) return common;
  if (is_3d) return "3D convolutions are not supported";
  if (h.output_pad >= h.stride || w.output_pad >= w.stride)
    return "an output padding must be below its stride";
  if (std::string obstacle = epilogue_obstacle(signature()); !obstacle.empty()) return obstacle;
  const auto needs_grid = [](const EpilogueStep& step) {
    return is_reduction(step.kind) || step.kind == StepKind::per_row || step.kind == StepKind::per_column;
  };
  if (direction == Direction::wrw && std::ranges::any_of(epilogue.steps, needs_grid))
    return "a filter's gradient has no pixels or channels for the epilogue's vectors and sums";
  if (size_bytes(type) > 1 || direction == Direction::fwd) return {};
  return fmt::format("{} convolutions are forward only", name(type));
}

/// The batch goes first, and then the height and the width, which some kernels have compiled in.
std::vector<Conv> Conv::smaller() const {
  std::vector halves(3, *this);
  halves[0].n = halved(n, 2);
  halves[1].h.input = halved(h.input, 64);
  halves[2].w.input = halved(w.input, 64);
  std::erase_if(halves, [this](const Conv& half) {
    return half == *this || half.output(half.h) < 1 || half.output(half.w) < 1;
  });
  return halves;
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
