#include "analyze/operators/operator_problems.hpp"

#include <algorithm>
#include <span>

#include "analyze/operators/attention_problems.hpp"
#include "analyze/operators/operator_inputs.hpp"
#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "problem/conv/conv.hpp"
#include "problem/epilogue/common_epilogue.hpp"
#include "problem/flags.hpp"
#include "problem/gemm/gemm.hpp"

namespace warpsmith {
namespace {

using Inputs = std::span<const OperatorInput>;
using Notes = std::set<std::string>;

constexpr std::size_t longest_signature = 11;

bool adds_a_tensor(std::string_view name) {
  return is_one_of(
      name, {"aten::addmm", "aten::addmm_", "aten::_addmm_activation", "aten::baddbmm", "aten::baddbmm_"});
}

bool is_matmul(std::string_view name) {
  return adds_a_tensor(name) ||
         is_one_of(name, {"aten::mm", "aten::bmm", "aten::_scaled_mm", "aten::_int_mm"});
}

void require_operands(const OperatorInput& a, const OperatorInput& b, std::size_t least_axes,
                      std::size_t most_axes) {
  if (a.sizes.size() < least_axes || a.sizes.size() > most_axes || a.sizes.size() != b.sizes.size()) {
    fail(ErrorKind::unsupported, "its inputs are not dense tensors with the expected axes");
  }
  if (std::ranges::count(a.sizes, 0) + std::ranges::count(b.sizes, 0) > 0)
    fail(ErrorKind::unsupported, "it is empty");
}

/// How a tensor's last two axes lie in memory.
struct Placement {
  bool transposed = false;
  std::int64_t pitch = 0;
  std::int64_t batch_stride = 0;
};

/// Nothing if neither axis is contiguous, or if the strides are not known.
std::optional<Placement> placement_of(const OperatorInput& tensor) {
  const std::size_t axes = tensor.strides.size();
  if (axes < 2) return std::nullopt;
  for (const bool transposed : {false, true}) {
    const std::size_t outer = axes - (transposed ? 1 : 2);
    const std::size_t inner = axes - (transposed ? 2 : 1);
    const std::int64_t length = tensor.sizes[inner];
    const std::int64_t pitch = tensor.sizes[outer] == 1 ? length : tensor.strides[outer];
    if ((tensor.strides[inner] == 1 || length == 1) && pitch >= length) {
      return Placement{transposed, pitch, axes == 3 && tensor.sizes[0] > 1 ? tensor.strides[0] : 0};
    }
  }
  return std::nullopt;
}

Placement dense(std::int64_t rows, std::int64_t columns) {
  return {false, columns, dense_stride({.rows = rows, .columns = columns, .pitch = columns})};
}

/// Leaves the operand as it is unless the tensor is a row-major matrix of the output's size.
bool place_like_output(const OperatorInput& tensor, const Gemm& gemm, std::int64_t& pitch,
                       std::int64_t& stride) {
  const std::optional<Placement> place = placement_of(tensor);
  if (!place || place->transposed || tensor.sizes.back() != gemm.n || tensor.sizes.end()[-2] != gemm.m)
    return false;
  pitch = place->pitch;
  stride = place->batch_stride;
  return true;
}

/// Whether it has an element for each column, and is broadcast over the rows and the batch.
bool is_bias_vector(const OperatorInput& addend, std::int64_t columns) {
  if (addend.sizes.empty() || addend.sizes.back() != columns) return false;
  for (std::size_t axis = 0; axis + 1 < addend.sizes.size(); ++axis) {
    if (addend.sizes[axis] != 1 && (addend.strides.empty() || addend.strides[axis] != 0)) return false;
  }
  return true;
}

/// `scalars` are the inputs after the two matrices and any type of the output: beta, alpha and, if
/// `has_activation`, whether that is GELU. On a GPU that GELU is the tanh form.
void read_addend(const OperatorInput& addend, Inputs scalars, bool has_activation, Gemm& gemm, Notes& notes) {
  gemm.epilogue.alpha = parse_real(scalars[1].value).value_or(1);
  const double beta = parse_real(scalars[0].value).value_or(1);
  const bool is_matrix = addend.sizes.size() >= 2 && addend.sizes.back() == gemm.n &&
                         addend.sizes.end()[-2] == gemm.m && (addend.strides.empty() || placement_of(addend));
  CommonEpilogue common{.has_bias = !is_matrix && beta == 1 && is_bias_vector(addend, gemm.n)};
  if (is_matrix) {
    gemm.epilogue.beta = beta;
    place_like_output(addend, gemm, gemm.ldc, gemm.stride_c);
  } else if (beta != 0 && !common.has_bias) {
    notes.insert("adds a bias");
  }
  if (has_activation) {
    const std::vector<std::int64_t> is_gelu = scalars[2].integers();
    if (is_gelu.size() == 1) {
      common.activation = is_gelu.front() != 0 ? StepKind::gelu_tanh : StepKind::relu;
    } else {
      notes.insert("applies an activation");
    }
  }
  gemm.epilogue.program = common.program(common.has_bias ? addend.element_type() : gemm.out_type);
}

ListEntry matmul_entry(std::string_view name, Inputs inputs, bool used_tf32) {
  const Inputs operands = inputs.subspan(adds_a_tensor(name) ? 1 : 0);
  const OperatorInput& a = operands[0];
  const OperatorInput& b = operands[1];
  require_operands(a, b, 2, 3);
  if (a.sizes.back() != b.sizes.end()[-2])
    fail(ErrorKind::bad_input, "the sizes of its matrices do not fit together");
  Gemm gemm = product_of(multiplied_type(a, used_tf32), a, b);
  gemm.b_type = multiplied_type(b, used_tf32);
  gemm.out_type = name == "aten::_int_mm" ? ElementType::i32 : a.element_type();
  Notes notes;
  if (a.strides.empty()) {
    notes.insert("transposes are unknown, since this PyTorch records no strides");
  } else if (!placement_of(a) || !placement_of(b)) {
    notes.insert("copies a strided operand first");
  }

  Inputs rest = operands.subspan(2);
  const bool has_activation = name == "aten::_addmm_activation";
  if (name == "aten::_scaled_mm") {
    // The scales, the bias and the result's scale come before the output's type; in PyTorch 2.3 and earlier,
    // only the bias.
    const bool is_old = rest[1].named_type().has_value();
    notes.insert("scales its operands");
    if (const OperatorInput& bias = rest[is_old ? 0 : 2]; !bias.sizes.empty())
      gemm.epilogue.program = bias_program(bias.element_type());
    gemm.out_type = rest[is_old ? 1 : 4].named_type().value_or(gemm.out_type);
    rest = rest.subspan(5);
  } else if (!has_activation && rest[adds_a_tensor(name) ? 2 : 0].type == "Scalar") {
    gemm.out_type = rest[0].named_type().value_or(gemm.out_type);
    rest = rest.subspan(1);
  }
  if (adds_a_tensor(name)) read_addend(inputs[0], rest, has_activation, gemm, notes);
  // A tensor after the scalars is the one given as `out`, and a name that ends in `_` writes to the first.
  for (const OperatorInput& out : name.ends_with('_') ? inputs.first(1) : rest)
    place_like_output(out, gemm, gemm.ldd, gemm.stride_d);
  ListEntry entry = entry_of({canonical(gemm)});
  entry.notes = notes;
  return entry;
}

/// Whether strides grow from the channels, through the spatial axes from the last, to the batch. Where axes
/// of one element make a tensor fit both layouts, PyTorch takes it as channels-first.
bool is_channels_last(const OperatorInput& tensor) {
  const std::size_t axes = tensor.strides.size();
  if (axes < 4 || tensor.strides[1] <= 0) return false;
  const auto span = [&](std::size_t axis) {
    return static_cast<double>(tensor.strides[axis]) * static_cast<double>(tensor.sizes[axis]);
  };
  double inner = span(1);
  for (std::size_t axis = axes - 1; axis >= 2; --axis) {
    if (static_cast<double>(tensor.strides[axis]) < inner) return false;
    inner = span(axis);
  }
  return static_cast<double>(tensor.strides[0]) >= inner && inner != static_cast<double>(tensor.strides[1]);
}

/// From input, weight, bias, stride, padding, dilation, transposed, output_padding and groups.
Conv conv_of(Inputs inputs, bool used_tf32) {
  const OperatorInput& input = inputs[0];
  const OperatorInput& weight = inputs[1];
  require_operands(input, weight, 3, 5);
  const std::size_t spatial_axes = input.sizes.size() - 2;
  const auto setting = [&](std::size_t position, std::size_t axis = 0) {
    const std::vector<std::int64_t> values = inputs[position].integers();
    if (values.empty()) {
      fail(ErrorKind::unsupported,
           "its stride and padding were not recorded; PyTorch 2.1 and later record them");
    }
    return values[std::min(axis, values.size() - 1)];
  };
  const ConvLayout layout =
      is_channels_last(input) || is_channels_last(weight) ? ConvLayout::nhwc : ConvLayout::nchw;
  Conv conv{multiplied_type(input, used_tf32),
            Direction::fwd,
            layout,
            layout,
            layout,
            setting(6) != 0,
            spatial_axes == 3,
            input.sizes[0],
            input.sizes[1],
            weight.sizes[0],
            setting(8)};
  if (conv.transposed && __builtin_mul_overflow(weight.sizes[1], conv.groups, &conv.k)) conv.k = 0;
  const std::array axes{&conv.d, &conv.h, &conv.w};
  for (std::size_t axis = 0; axis < spatial_axes; ++axis) {
    *axes.at(3 - spatial_axes + axis) = {input.sizes[2 + axis], weight.sizes[2 + axis],
                                         setting(4, axis),      setting(3, axis),
                                         setting(5, axis),      conv.transposed ? setting(7, axis) : 0};
  }
  return conv;
}

std::vector<ListEntry> backward_entries(Inputs inputs, bool used_tf32) {
  Conv conv = conv_of(inputs.subspan(1), used_tf32);
  const std::vector<std::int64_t> wanted = inputs[10].integers();
  if (wanted.size() != 3) fail(ErrorKind::unsupported, "the gradients that it computes were not recorded");
  if (wanted[0] == 0 && wanted[1] == 0) fail(ErrorKind::unsupported, "it computes only a bias's gradient");
  std::vector<ListEntry> entries;
  for (const Direction direction : {Direction::bwd, Direction::wrw}) {
    conv.direction = direction;
    if (wanted[direction == Direction::bwd ? 0 : 1] != 0) entries.push_back(entry_of({canonical(conv)}));
  }
  if (wanted[2] != 0) entries.back().notes.insert("sums a bias's gradient");
  return entries;
}

}  // namespace

InputType multiplied_type(const OperatorInput& tensor, bool used_tf32) {
  const ElementType type = tensor.element_type();
  return type == ElementType::f32 && used_tf32 ? tf32 : type;
}

bool is_read_in_place(const OperatorInput& matrices) { return placement_of(matrices).has_value(); }

EpilogueProgram bias_program(ElementType type) { return CommonEpilogue{.has_bias = true}.program(type); }

Gemm product_of(InputType type, const OperatorInput& a, const OperatorInput& b) {
  Gemm gemm{.a_type = type,
            .b_type = type,
            .out_type = type.stored,
            .batch = a.sizes.size() == 3 ? a.sizes[0] : 1,
            .m = a.sizes.end()[-2],
            .n = b.sizes.back(),
            .k = a.sizes.back()};
  const auto place = [](const Placement& found, bool& transposed, std::int64_t& pitch, std::int64_t& stride) {
    std::tie(transposed, pitch, stride) = std::tie(found.transposed, found.pitch, found.batch_stride);
  };
  place(placement_of(a).value_or(dense(gemm.m, gemm.k)), gemm.trans_a, gemm.lda, gemm.stride_a);
  place(placement_of(b).value_or(dense(gemm.k, gemm.n)), gemm.trans_b, gemm.ldb, gemm.stride_b);
  gemm.ldc = gemm.ldd = gemm.n;
  gemm.stride_c = gemm.stride_d = dense(gemm.m, gemm.n).batch_stride;
  return gemm;
}

std::optional<std::size_t> place_of_matrices(std::string_view name) {
  return is_matmul(name) ? std::optional<std::size_t>(adds_a_tensor(name) ? 1 : 0) : std::nullopt;
}

bool is_problem_operator(std::string_view name) {
  return is_matmul(name) || is_attention_operator(name) ||
         is_one_of(name, {"aten::convolution", "aten::_convolution", "aten::convolution_backward"});
}

std::vector<ListEntry> operator_problems(const StringTable& strings, const TraceOperator& op, bool used_tf32,
                                         std::string_view assumed_type) {
  if (op.shapes == 0) fail(ErrorKind::unsupported, "its shapes were not recorded");
  const std::string& name = strings[op.name];
  if (is_attention_operator(name)) return {attention_entry(strings, op, assumed_type)};
  const std::vector<OperatorInput> inputs = inputs_of(strings, op, longest_signature, assumed_type);
  if (is_matmul(name)) return {matmul_entry(name, inputs, used_tf32)};
  if (name == "aten::convolution_backward") return backward_entries(inputs, used_tf32);
  Conv conv = conv_of(inputs, used_tf32);
  if (!inputs[2].sizes.empty()) conv.epilogue = bias_program(conv.out_type());
  return {entry_of({canonical(conv)})};
}

}  // namespace warpsmith
