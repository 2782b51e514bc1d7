#include "measure/conv/conv_checker.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "measure/check/sweep_kernels.hpp"
#include "measure/conv/conv_images.hpp"
#include "measure/conv/conv_reference.hpp"

namespace warpsmith {
namespace {

/// The position along an axis from which an input's last summed row is never zero. Between them, the two
/// inputs then put the last term into every sum that has it, and add few products to a long one.
std::int64_t dense_from(const Conv& conv, const ConvAxis& axis, GemmOperand operand) {
  if (conv.direction != Direction::wrw) return operand == operand_a ? 0 : axis.filter - 1;
  const std::int64_t last = conv.output(axis) - 1;
  return operand == operand_a ? last : last * axis.stride - axis.pad;
}

/// The input whose every position can enter one sum.
GemmOperand selector_of(const Conv& conv) { return conv.direction == Direction::wrw ? operand_a : operand_b; }

/// Moves the infinities and NaNs of an input that a window slides over to where they show most.
void place_non_finite(FillRule& rule, const Conv& conv, const Image& image) {
  if (conv.direction == Direction::wrw) {
    // Only some taps read an edge of x, so even a single channel can have one.
    rule.line_period = 2;
    rule.first_line = 0;
    return;
  }
  // A quarter of the windows have one, up to a number that keeps the kernels' slow paths short.
  constexpr double windows = 0.25, most_cells = 1024;
  const double taps = static_cast<double>(reduction_length(conv)) / static_cast<double>(image.rows);
  const auto cells = static_cast<double>(image.groups * image.columns * image.h * image.w);
  rule.line_period = 0;
  rule.non_finite_cells = std::min(windows / taps, most_cells / cells);
}

}  // namespace

ConvChecker::ConvChecker(Device& device, const Conv& conv, int set_count)
    : Checker(device, needs(device.info(), conv), set_count),
      conv_(plain(conv)),
      was_transposed_(conv.transposed) {}

Checker::Needs ConvChecker::needs(const DeviceInfo& device, const Conv& conv) {
  const auto [a, b, d] = conv_operands(conv);
  Needs all{.inputs = {{operand_a, flattened(a)}, {operand_b, flattened(b)}},
            .output = flattened(d),
            .reference_bytes = conv_reference_bytes(conv, device)};
  // The marks of the non-finite pattern.
  all.reference_bytes.push_back(static_cast<double>(d.elements()));
  return all;
}

std::vector<Pattern> ConvChecker::untimed_patterns() const {
  return untimed_patterns_for(make_gemm(conv_.type, 1, 1, 1));
}

void ConvChecker::fill(Module& module, GemmOperand operand, const Buffer& data, Pattern pattern) {
  const ConvOperands tensors = conv_operands(conv_);
  const ConvImages images = conv_images(conv_);
  const bool is_a = operand == operand_a;
  const Image& image = is_a ? images.a : images.b;
  FillRule rule =
      fill_rule(operand, conv_.type, {tensors.d.type, reduction_length(conv_), selector_of(conv_)}, pattern,
                device().info());
  if (pattern == Pattern::non_finite && operand != selector_of(conv_)) place_non_finite(rule, conv_, image);
  device().launch(*module.kernel("fill_image"), sweep_shape(device().info()),
                  {&data, to_tensor(flattened(is_a ? tensors.a : tensors.b)), image, rule,
                   dense_from(conv_, conv_.h, operand), dense_from(conv_, conv_.w, operand)});
}

Checker::Reference ConvChecker::reference(Pattern pattern) {
  const ConvTensor d = conv_operands(conv_).d;
  // Some implementations multiply by the padding's zeros and some skip them, and both are right.
  const std::shared_ptr<Buffer> marks =
      pattern == Pattern::non_finite ? device().allocate(d.elements()) : nullptr;
  const bool by_filters = selector_of(conv_) == operand_a;
  return {.values = conv_reference(device(), conv_, sets().front(), marks),
          .may_be_non_finite = marks,
          .line_stride = by_filters ? d.stride_n : d.stride_c,
          .lines = by_filters ? d.n : d.c};
}

Slack ConvChecker::slack(Pattern pattern, Arithmetic arithmetic) const {
  return allowed_slack(conv_, pattern, arithmetic);
}

std::string ConvChecker::element_name(std::int64_t index) const {
  const ConvTensor d = conv_operands(conv_).d;
  const bool is_y = (conv_.direction == Direction::fwd) != was_transposed_;
  return fmt::format("{}[{}][{}][{}][{}]",
                     conv_.direction == Direction::wrw ? "dw"
                     : is_y                            ? "y"
                                                       : "dx",
                     index / d.stride_n % d.n, index / d.stride_c % d.c, index / d.stride_h % d.h,
                     index / d.stride_w % d.w);
}

}  // namespace warpsmith
