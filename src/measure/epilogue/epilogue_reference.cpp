#include "measure/epilogue/epilogue_reference.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "measure/check/sweep_kernels.hpp"
#include "measure/check/tensor.hpp"
#include "problem/epilogue/epilogue_tensors.hpp"
#include "problem/product.hpp"

namespace warpsmith {
namespace {

/// No part goes through more than 128 additions on its way into a kernel's sum.
constexpr double sum_rounding = 128 * 0x1p-24;
/// The steepest slope of any activation that a library fuses.
constexpr double steepest_activation = 1.2;

/// Whether the elements are in rows of one pitch, as a GEMM's are.
bool is_matrix(const OutputGrid& grid) {
  return grid.column_stride == 1 && grid.row_stride >= grid.columns &&
         (grid.rows == grid.image_rows || grid.image_stride == grid.image_rows * grid.row_stride);
}

Matrix flat(ElementType type, std::int64_t elements) { return {type, 1, 1, elements, elements, 0}; }

class EpilogueModel final : public ReferenceModel {
 public:
  EpilogueModel(std::unique_ptr<ReferenceModel> product, Signature signature)
      : product_(std::move(product)),
        signature_(std::move(signature)),
        program_(signature_.epilogue.primitive()),
        tensors_(program_.tensor_steps()),
        elements_(signature_.grid.batch * signature_.grid.rows * signature_.grid.columns) {}

  KernelSource source(const DeviceInfo& device) const override { return product_->source(device); }

  std::vector<double> reference_bytes(const DeviceInfo& device) const override {
    std::vector<double> bytes = product_->reference_bytes(device);
    // The terms of one reduction at a time need as much as a store.
    const auto whole = 1 + std::ranges::count(tensors_, StepKind::store, &EpilogueStep::kind) +
                       (std::ranges::any_of(tensors_, is_reduction, &EpilogueStep::kind) ? 1 : 0);
    bytes.insert(bytes.end(), 2 * whole, 8 * static_cast<double>(elements_));
    return bytes;
  }

  /// The precise pattern's exponents are far outside the range of any activation.
  std::vector<Pattern> untimed_patterns() const override {
    std::vector<Pattern> patterns = product_->untimed_patterns();
    std::erase(patterns, Pattern::precise);
    return patterns;
  }

  void fill(Device& device, Module& module, std::size_t input, const Buffer& data,
            Pattern pattern) const override {
    if (input < first_epilogue_tensor) return product_->fill(device, module, input, data, pattern);
    const Matrix matrix = layout_of(input);
    // Integers are mostly masks, which should be zero often.
    const FillRule rule{.seed = (std::uint64_t{input} + 1) << 56U,
                        .range = 1,
                        .density = pattern != Pattern::random || is_integer(matrix.type) ? 0.75 : 0,
                        .k_is_column = 1,
                        .wide_parity = -1};
    device.launch(*module.kernel("fill"), sweep_shape(device.info()), {&data, to_tensor(matrix), rule});
  }

  std::vector<Reference> references(Device& device, const BufferSet& buffers,
                                    Pattern pattern) const override {
    const Evaluation evaluation{device, device.build(epilogue_reference_source(device.info())), buffers,
                                product_->references(device, buffers, pattern).front(),
                                product_->slack(operand_d, pattern, {})};
    std::vector all{evaluate(evaluation, program_.result, false)};
    all.front().layout = evaluation.product.layout;
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
      const EpilogueStep& step = tensors_[i];
      if (!writes_tensor(step.kind)) continue;
      Reference reference = evaluate(evaluation, step.arguments[0], is_reduction(step.kind));
      if (is_reduction(step.kind)) reference = reduce(evaluation, reference, step.kind);
      reference.layout = layout_of(first_epilogue_tensor + i);
      all.push_back(std::move(reference));
    }
    for (Reference& reference : all) reference.is_uncertain = true;
    return all;
  }

  /// Each element's own room already holds what a direct sum may lose.
  Slack slack(std::size_t /*output*/, Pattern pattern, Arithmetic arithmetic) const override {
    const double more = product_->slack(operand_d, pattern, arithmetic).absolute -
                        product_->slack(operand_d, pattern, {}).absolute;
    // The libraries' activations may use the hardware's tanh, which has 11 bits.
    const bool is_coarse =
        arithmetic.is_vendors && std::ranges::any_of(program_.steps, [](const EpilogueStep& step) {
          return step.kind == StepKind::sigmoid || step.kind == StepKind::normal_cdf;
        });
    return {.absolute = steepest_activation * more + (is_coarse ? 0x1p-9 : 0),
            .relative = is_coarse ? 0x1p-10 : 0};
  }

 private:
  struct Evaluation {
    Device& device;
    std::shared_ptr<Module> module;
    const BufferSet& buffers;
    Reference product;
    Slack slack;
  };

  double function_error() const {
    return allows_approximate_functions(signature_.input_type) ? 0x1p-14 : 0x1p-19;
  }

  Matrix layout_of(std::size_t place) const {
    const OutputGrid& grid = signature_.grid;
    const TensorSpec& tensor = signature_.tensors.at(place);
    const StepKind kind = tensors_.at(place - first_epilogue_tensor).kind;
    if (kind != StepKind::tensor && kind != StepKind::store)
      return flat(tensor.type, tensor.axes.front().extent);
    if (!is_matrix(grid)) return flat(tensor.type, elements_);
    return {tensor.type, grid.batch, grid.rows, grid.columns, grid.row_stride, grid.batch_stride};
  }

  std::shared_ptr<Buffer> upload_steps(Device& device) const {
    std::vector<ReferenceStep> steps;
    for (int tensor = 0; const EpilogueStep& step : program_.steps) {
      ReferenceStep& own = steps.emplace_back(ReferenceStep{to_tensor(flat(step.type, 1)), step.constant,
                                                            static_cast<int>(step.kind),
                                                            reads_tensor(step.kind) ? tensor : -1});
      // A step with fewer arguments repeats its first.
      for (int i = 0; i < 3; ++i)
        own.arguments[i] = static_cast<int>(step.arguments.at(i < argument_count(step.kind) ? i : 0));
      if (reads_tensor(step.kind) || writes_tensor(step.kind)) ++tensor;
    }
    auto buffer = device.allocate(std::ssize(steps) * std::int64_t{sizeof(ReferenceStep)});
    device.write(*buffer, 0, steps.data(), buffer->size_bytes());
    return buffer;
  }

  Reference evaluate(const Evaluation& with, std::size_t step, bool by_rows) const {
    const OutputGrid& grid = signature_.grid;
    Reference result{.values = with.device.allocate(8 * elements_),
                     .rooms = with.device.allocate(8 * elements_)};
    const std::shared_ptr<Buffer> steps = upload_steps(with.device);
    std::vector<KernelArgument> arguments{
        result.values,
        result.rooms,
        int{by_rows},
        with.product.values,
        with.product.may_be_non_finite,
        with.slack.absolute,
        with.slack.relative,
        Grid{grid.batch, grid.rows, grid.columns, grid.batch_stride, grid.row_stride, grid.column_stride,
             grid.image_rows, grid.image_stride, is_matrix(grid) ? 1 : 0},
        steps,
        static_cast<int>(step),
        function_error()};
    for (std::size_t i = 0; i < EpilogueProgram::most_tensors; ++i)
      arguments.emplace_back(i < tensors_.size() ? with.buffers.at(first_epilogue_tensor + i) : nullptr);
    with.device.launch(*with.module->kernel("run_steps"), sweep_shape(with.device.info()), arguments);
    with.device.synchronize();
    return result;
  }

  Reference reduce(const Evaluation& with, Reference terms, StepKind kind) const {
    constexpr std::int64_t together = 256;
    const std::int64_t columns = signature_.grid.columns;
    const bool by_rows = reduces_rows(kind);
    const std::int64_t count = by_rows ? elements_ / columns : columns;
    std::int64_t parts = elements_ / count;
    for (bool is_first = true; is_first || parts > 1; is_first = false, parts = ceil_div(parts, together)) {
      const std::int64_t bytes = 8 * ceil_div(parts, together) * count;
      const Reference totals{.values = with.device.allocate(bytes), .rooms = with.device.allocate(bytes)};
      const bool is_across = is_first && by_rows;
      with.device.launch(*with.module->kernel("reduce_intervals"), sweep_shape(with.device.info()),
                         {totals.values, totals.rooms, terms.values, terms.rooms, parts, count,
                          is_across ? 1 : count, is_across ? columns : 1, together, static_cast<int>(kind),
                          is_first ? sum_rounding : 0, function_error()});
      with.device.synchronize();
      terms = totals;
    }
    return terms;
  }

  std::unique_ptr<ReferenceModel> product_;
  Signature signature_;
  EpilogueProgram program_;
  std::vector<EpilogueStep> tensors_;
  std::int64_t elements_;
};

}  // namespace

std::unique_ptr<ReferenceModel> with_epilogue(std::unique_ptr<ReferenceModel> product, Signature signature) {
  if (signature.epilogue.empty()) return product;
  return std::make_unique<EpilogueModel>(std::move(product), std::move(signature));
}

KernelSource epilogue_reference_source(const DeviceInfo& device) {
  std::string defines =
      fmt::format("#define MOST_STEPS {}\n#define STEP_constant {}\n", EpilogueProgram::most_primitive_steps,
                  static_cast<int>(StepKind::constant));
  for (auto kind = static_cast<int>(StepKind::scalar); kind <= static_cast<int>(StepKind::round); ++kind)
    defines += fmt::format("#define STEP_{} {}\n", name(static_cast<StepKind>(kind)), kind);
  return sweep_source(device, "measure/epilogue_reference.cl", defines);
}

}  // namespace warpsmith
