#include "measure/conv/conv_model.hpp"

#include <algorithm>
#include <cmath>

#include "measure/check/product_data.hpp"
#include "measure/check/sweep_kernels.hpp"
#include "measure/conv/conv_images.hpp"
#include "measure/conv/conv_reference.hpp"

namespace warpsmith {
namespace {

/// The position along an axis from which an input's last summed row is never zero. Between them, the two
/// inputs then put the last term into every sum that has it, and add few products to a long one.
std::int64_t dense_from(const Conv& conv, const ConvAxis& axis, std::size_t operand) {
  if (conv.direction != Direction::wrw) return operand == operand_a ? 0 : axis.filter - 1;
  const std::int64_t last = conv.output(axis) - 1;
  return operand == operand_a ? last : last * axis.stride - axis.pad;
}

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

class ConvModel final : public ReferenceModel {
 public:
  /// The selector is the input whose every position can enter one sum.
  explicit ConvModel(const Conv& conv)
      : conv_(plain(conv)),
        tensors_(conv_operands(conv)),
        sum_{conv.type,
             tensors_.d.type,
             reduction_length(conv),
             {},
             conv.direction == Direction::wrw ? operand_a : operand_b} {}

  KernelSource source(const DeviceInfo& device) const override { return conv_reference_source(device); }
  std::vector<double> reference_bytes(const DeviceInfo& device) const override {
    std::vector<double> bytes = conv_reference_bytes(conv_, device);
    // The marks of the non-finite pattern.
    bytes.push_back(static_cast<double>(tensors_.d.elements()));
    return bytes;
  }
  std::vector<Pattern> untimed_patterns() const override { return untimed_patterns_for(sum_); }

  void fill(Device& device, Module& module, std::size_t input, const Buffer& data,
            Pattern pattern) const override {
    const ConvImages images = conv_images(conv_);
    const Image& image = input == operand_a ? images.a : images.b;
    FillRule rule = fill_rule(sum_, input, conv_.type.stored, pattern, device.info());
    if (pattern == Pattern::non_finite && input != sum_.selector) place_non_finite(rule, conv_, image);
    device.launch(*module.kernel("fill_image"), sweep_shape(device.info()),
                  {&data, to_tensor(flattened(input == operand_a ? tensors_.a : tensors_.b)), image, rule,
                   dense_from(conv_, conv_.h, input), dense_from(conv_, conv_.w, input)});
  }

  std::vector<Reference> references(Device& device, const BufferSet& buffers,
                                    Pattern pattern) const override {
    const ConvTensor& d = tensors_.d;
    // Some implementations multiply by the padding's zeros and some skip them, and both are right.
    const std::shared_ptr<Buffer> marks =
        pattern == Pattern::non_finite ? device.allocate(d.elements()) : nullptr;
    const bool by_filters = sum_.selector == operand_a;
    return {Reference{.values = conv_reference(device, conv_, buffers, marks),
                      .layout = flattened(d),
                      .may_be_non_finite = marks,
                      .line_stride = by_filters ? d.stride_n : d.stride_c,
                      .lines = by_filters ? d.n : d.c}};
  }

  Slack slack(std::size_t /*output*/, Pattern pattern, Arithmetic arithmetic) const override {
    Slack slack = allowed_slack(sum_, pattern, arithmetic);
    // A transform in 16 bits loses far more than a direct sum does, and gets no room.
    if (arithmetic.method == Method::transformed && size_bytes(conv_.type) == 4) {
      const double exact_product = conv_.type == tf32 ? 4 : 4096;
      const double typical_sum = pattern == Pattern::exact ? std::sqrt(exact_products) * exact_product
                                                           : std::sqrt(static_cast<double>(sum_.depth)) / 3;
      // A typical error of tf32 inputs is 2^-11.3 of a typical sum, and the worst of many is five times that.
      slack.absolute += (conv_.type == tf32 ? 0x1p-6 : 0x1p-12) * typical_sum;
    }
    return slack;
  }

 private:
  Conv conv_;  ///< Never transposed.
  ConvOperands tensors_;
  SumOfProducts sum_;
};

}  // namespace

std::unique_ptr<ReferenceModel> conv_reference_model(const Conv& conv) {
  return std::make_unique<ConvModel>(conv);
}

}  // namespace warpsmith
