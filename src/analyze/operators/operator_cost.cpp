#include "analyze/operators/operator_cost.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "analyze/operators/operator_problems.hpp"
#include "base/error.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// The shares of a data sheet's peaks that the best kernels sustain. On an H100 these are 3.0 TB/s and, at
/// its power limit, 800 TFLOP/s in 16 bits.
constexpr double sustained_bandwidth = 0.9;
constexpr double sustained_arithmetic = 0.75;

/// Only large GEMMs reach the sustained rate. Convolutions lose more at their edges, and attention to its
/// softmax.
constexpr double gemm_good_ratio = 1.4;
constexpr double tiled_good_ratio = 2;

using Tensors = std::span<const OperatorInput>;

double bytes_of(const OperatorInput& tensor) { return tensor.elements() * tensor.element_bytes(); }

double read_all(Tensors inputs) {
  double bytes = 0;
  for (const OperatorInput& input : inputs) bytes += input.stored_elements() * input.element_bytes();
  return bytes;
}

double broadcast_elements(Tensors inputs) {
  OperatorInput result;  // Its axes are in reverse order.
  for (const OperatorInput& input : inputs) {
    result.sizes.resize(std::max(result.sizes.size(), input.sizes.size()), 1);
    for (std::size_t axis = 0; axis < input.sizes.size(); ++axis)
      result.sizes[axis] = std::max(result.sizes[axis], input.sizes[input.sizes.size() - 1 - axis]);
  }
  return result.elements();
}

/// The result has the type of the largest tensor: neither a narrow mask nor a wide scalar decides it.
double pointwise_bytes(Tensors inputs) {
  const OperatorInput& largest = *std::ranges::max_element(inputs, {}, bytes_of);
  return read_all(inputs) + broadcast_elements(inputs) * largest.element_bytes();
}

double comparison_bytes(Tensors inputs) { return read_all(inputs) + broadcast_elements(inputs); }
double write_first(Tensors inputs) { return bytes_of(inputs[0]); }
double copy_bytes(Tensors inputs) { return bytes_of(inputs[0]) + read_all(inputs.subspan(1, 1)); }
double like_first(Tensors inputs) { return read_all(inputs) + bytes_of(inputs[0]); }
double dropout_bytes(Tensors inputs) { return like_first(inputs) + inputs[0].elements(); }
double sort_bytes(Tensors inputs) { return like_first(inputs) + 8 * inputs[0].elements(); }
double gate_bytes(Tensors inputs) { return 1.5 * bytes_of(inputs[0]); }
double joined_bytes(Tensors inputs) { return 2 * read_all(inputs); }

/// The input after the tensor, if it was recorded, names the axes that go.
double reduction_bytes(Tensors inputs) {
  OperatorInput result = inputs[0];
  const auto rank = std::ssize(result.sizes);
  for (const std::int64_t axis : inputs[1].integers()) {
    if (axis >= -rank && axis < rank) result.sizes[static_cast<std::size_t>((axis + rank) % rank)] = 1;
  }
  return read_all(inputs) + (result.sizes == inputs[0].sizes ? 0 : bytes_of(result));
}

/// From the tensor, the window and the stride, which is the window's if it is empty.
double pool_bytes(Tensors inputs) {
  std::vector<std::int64_t> strides = inputs[2].integers();
  if (strides.empty()) strides = inputs[1].integers();
  const double shrinkage = OperatorInput{.sizes = strides}.elements();
  const double axes = strides.size() == 1 ? static_cast<double>(inputs[0].sizes.size()) - 2 : 1;
  return bytes_of(inputs[0]) * (1 + (shrinkage >= 1 ? 1 / std::pow(shrinkage, std::max(axes, 1.0)) : 0));
}

/// The input after the tensor has the sizes of the result's last axes.
double resize_bytes(Tensors inputs) {
  OperatorInput result = inputs[0];
  const std::vector<std::int64_t> sizes = inputs[1].integers();
  if (sizes.empty() || sizes.size() > result.sizes.size()) return read_all(inputs);
  std::ranges::copy_backward(sizes, result.sizes.end());
  return read_all(inputs) + bytes_of(result);
}

/// Indices can repeat, so no more is read than the table has.
double gathered_bytes(const OperatorInput& table, const OperatorInput& indices, double elements_per_index) {
  const double result_bytes = indices.elements() * elements_per_index * table.element_bytes();
  return read_all({&indices, 1}) + std::min(result_bytes, bytes_of(table)) + result_bytes;
}

double slices_bytes(const OperatorInput& table, std::int64_t axis, const OperatorInput& indices) {
  const auto rank = std::ssize(table.sizes);
  if (axis < -rank || axis >= rank || table.elements() == 0) return 0;
  const auto slices = static_cast<double>(table.sizes[static_cast<std::size_t>((axis + rank) % rank)]);
  return gathered_bytes(table, indices, table.elements() / slices);
}

double embedding_bytes(Tensors inputs) { return slices_bytes(inputs[0], 0, inputs[1]); }
double gather_bytes(Tensors inputs) { return gathered_bytes(inputs[0], inputs[2], 1); }

double index_select_bytes(Tensors inputs) {
  const std::vector<std::int64_t> axis = inputs[1].integers();
  return axis.size() == 1 ? slices_bytes(inputs[0], axis[0], inputs[2]) : 0;
}

struct ByteModel {
  std::string_view names;  ///< Without "aten::", and without the "_" that ends an in-place form.
  OperatorKind kind;
  double (*bytes)(Tensors);
  double good_ratio = 1;
};

/// Composite operators, such as aten::linear and aten::to, are absent: those that they call do the work.
constexpr auto byte_models = std::to_array<ByteModel>({
    {"abs acos add addcdiv addcmul asin atan atan2 bitwise_and bitwise_not bitwise_or bitwise_xor ceil celu "
     "clamp "
     "clamp_max clamp_min cos cosh div elu elu_backward erf erfc erfinv exp exp2 expm1 floor floor_divide "
     "fmod "
     "gelu gelu_backward hardshrink hardsigmoid hardsigmoid_backward hardswish hardswish_backward hardtanh "
     "hardtanh_backward leaky_relu leaky_relu_backward lerp log log10 log1p log2 log_sigmoid_forward logit "
     "masked_fill maximum minimum mish mish_backward mul nan_to_num native_dropout_backward neg pow "
     "_prelu_kernel reciprocal relu remainder round rsqrt rsub sigmoid sigmoid_backward sign silu "
     "silu_backward "
     "sin sinh softplus softplus_backward softshrink sqrt sub tan tanh tanh_backward threshold "
     "threshold_backward trunc where xlogy logaddexp sgn mse_loss_backward huber_loss_backward "
     "smooth_l1_loss_backward",
     OperatorKind::pointwise, pointwise_bytes},
    {"eq ge gt isnan le logical_and logical_not logical_or logical_xor lt ne", OperatorKind::pointwise,
     comparison_bytes},
    {"glu", OperatorKind::pointwise, gate_bytes},
    {"fill zero", OperatorKind::pointwise, write_first},
    {"bernoulli normal uniform", OperatorKind::pointwise, write_first, 2},
    {"copy", OperatorKind::pointwise, copy_bytes},
    {"native_dropout", OperatorKind::pointwise, dropout_bytes, 1.2},
    {"_softmax _log_softmax _softmax_backward_data _log_softmax_backward_data native_layer_norm "
     "_fused_rms_norm",
     OperatorKind::normalisation, like_first},
    // Their statistics span more data than stays on chip, so a good kernel reads its inputs twice.
    {"cudnn_batch_norm cudnn_batch_norm_backward miopen_batch_norm miopen_batch_norm_backward "
     "native_batch_norm "
     "native_batch_norm_backward native_group_norm native_group_norm_backward native_layer_norm_backward "
     "_native_batch_norm_legit _fused_rms_norm_backward",
     OperatorKind::normalisation, like_first, 1.6},
    {"all amax amin any argmax argmin logsumexp max mean min nansum prod std std_mean sum var var_mean",
     OperatorKind::reduction, reduction_bytes},
    {"addmv aminmax binary_cross_entropy count_nonzero dot huber_loss linalg_vector_norm mse_loss mv norm "
     "smooth_l1_loss",
     OperatorKind::reduction, read_all},
    {"cumprod cumsum logcumsumexp", OperatorKind::reduction, like_first},
    {"kthvalue median topk", OperatorKind::reduction, read_all, 4},
    {"cummax cummin", OperatorKind::reduction, sort_bytes},
    {"sort", OperatorKind::reduction, sort_bytes, 6},
    {"constant_pad_nd flip reflection_pad1d reflection_pad2d replication_pad1d replication_pad2d roll tril "
     "triu",
     OperatorKind::movement, like_first},
    {"cat", OperatorKind::movement, joined_bytes},
    {"avg_pool2d avg_pool3d", OperatorKind::movement, pool_bytes, 1.2},
    // These also write the place of each maximum, in 8 bytes, which only a backward pass needs.
    {"max_pool2d_with_indices max_pool3d_with_indices", OperatorKind::movement, pool_bytes, 1.5},
    {"avg_pool2d_backward avg_pool3d_backward max_pool2d_with_indices_backward "
     "max_pool3d_with_indices_backward",
     OperatorKind::movement, read_all, 1.2},
    {"adaptive_max_pool2d _adaptive_avg_pool2d _adaptive_avg_pool3d upsample_bicubic2d upsample_bilinear2d "
     "upsample_nearest1d "
     "upsample_nearest2d upsample_nearest3d upsample_trilinear3d",
     OperatorKind::movement, resize_bytes, 1.2},
    {"upsample_bilinear2d_backward upsample_nearest2d_backward", OperatorKind::movement, read_all, 1.6},
    {"embedding", OperatorKind::movement, embedding_bytes, 1.2},
    {"index_select", OperatorKind::movement, index_select_bytes, 1.2},
    {"gather", OperatorKind::movement, gather_bytes, 2},
});

/// A kernel of torch.compile's has all that it reads and writes among its inputs.
constexpr ByteModel compiled_kernel{"", OperatorKind::pointwise, read_all, 1.2};

const ByteModel* find_byte_model(std::string_view name) {
  for (const char* prefix : {"triton_poi_", "triton_per_", "triton_red_"}) {
    if (name.starts_with(prefix)) return &compiled_kernel;
  }
  constexpr std::string_view prefix = "aten::";
  if (!name.starts_with(prefix)) return nullptr;
  name.remove_prefix(prefix.size());
  if (name.ends_with('_')) name.remove_suffix(1);
  const auto* found = std::ranges::find_if(byte_models, [&](const ByteModel& model) {
    return std::ranges::count(split(model.names, ' '), name) > 0;
  });
  return found != byte_models.end() ? found : nullptr;
}

bool lacks_convolution_settings(const StringTable& strings, const TraceOperator& op) {
  return op.values == 0 && is_problem_operator(strings[op.name]) && contains(strings[op.name], "convolution");
}

/// From the sizes of the tensors alone. A backward call is taken to compute both gradients, unless its input
/// has so few channels that it must be the model's own.
std::optional<OperatorCost> convolution_cost(const StringTable& strings, const TraceOperator& op,
                                             const CallHints& hints) {
  const bool is_backward = strings[op.name].ends_with("backward");
  const std::vector<OperatorInput> inputs = inputs_of(strings, op, 3, hints.type);
  const OperatorInput& input = inputs[is_backward ? 1 : 0];
  const OperatorInput& weight = inputs[is_backward ? 2 : 1];
  const double results = is_backward ? inputs[0].elements() : hints.result_elements;
  if (results <= 0 || input.sizes.size() < 3 || weight.elements() <= 0 || weight.sizes.empty())
    return std::nullopt;
  // A transposed convolution's weights start with its input's channels, and are applied once for each input.
  const bool is_transposed =
      is_backward && (inputs[0].sizes.size() < 2 || inputs[0].sizes[1] != weight.sizes[0]);
  const double passes = is_backward && input.sizes[1] > 4 ? 2 : 1;
  const double taps = weight.elements() / static_cast<double>(weight.sizes[0]);
  return OperatorCost{OperatorKind::product, passes * 2 * (is_transposed ? input.elements() : results) * taps,
                      passes * (input.elements() + weight.elements() + results) * input.element_bytes(),
                      multiplied_type(input, hints.used_tf32), tiled_good_ratio};
}

std::optional<OperatorCost> product_cost(const StringTable& strings, const TraceOperator& op,
                                         const CallHints& hints) {
  OperatorCost cost{.kind = OperatorKind::product,
                    .good_ratio = place_of_matrices(strings[op.name]) ? gemm_good_ratio : tiled_good_ratio};
  try {
    if (lacks_convolution_settings(strings, op)) return convolution_cost(strings, op, hints);
    for (const ListEntry& entry : operator_problems(strings, op, hints.used_tf32, hints.type)) {
      const Signature signature = entry.cases.at(0).signature();
      cost.flops += static_cast<double>(signature.flops);
      cost.bytes += static_cast<double>(signature.moved_bytes());
      cost.product_type = signature.input_type;
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  return cost;
}

}  // namespace

bool has_cost_model(std::string_view name) {
  return is_problem_operator(name) || find_byte_model(name) != nullptr;
}

double convolution_result_elements(const Trace& trace, Index op) {
  constexpr Index most_operators_between = 48;
  const TraceOperator& own = trace.operators[op];
  if (!lacks_convolution_settings(trace.strings, own) || trace.strings[own.name].ends_with("backward"))
    return 0;
  const std::vector<OperatorInput> inputs = inputs_of(trace.strings, own, 2);
  const std::vector<std::int64_t>& input = inputs[0].sizes;
  if (input.size() < 3 || inputs[1].sizes.empty()) return 0;
  for (Index next = op + 1; next < trace.operators.size() && next - op < most_operators_between; ++next) {
    const TraceOperator& other = trace.operators[next];
    if (other.thread != own.thread || other.span.start_ns < own.span.end_ns) continue;
    const OperatorInput read = inputs_of(trace.strings, other, 1)[0];
    if (read.sizes.size() == input.size() && read.sizes[0] == input[0] && read.sizes[1] == inputs[1].sizes[0])
      return read.elements();
  }
  return 0;
}

std::optional<OperatorCost> cost_of(const StringTable& strings, const TraceOperator& op,
                                    const CallHints& hints) {
  const std::string& name = strings[op.name];
  if (is_problem_operator(name)) return product_cost(strings, op, hints);
  const ByteModel* const model = find_byte_model(name);
  if (model == nullptr) return std::nullopt;
  const std::vector<OperatorInput> inputs = inputs_of(strings, op, 3, hints.type);
  const auto lacks_type = [](const OperatorInput& input) {
    return input.elements() > 0 && input.element_bytes() == 0;
  };
  const double bytes = model->bytes(inputs);
  if (!std::isnormal(bytes) || bytes > 0x1p62 || std::ranges::any_of(inputs, lacks_type)) return std::nullopt;
  OperatorCost cost{.kind = model->kind, .bytes = bytes, .good_ratio = model->good_ratio};
  // The assumed type is the narrowest that the kernels name. Where they cast, some tensors are wider.
  if (op.types == 0 && model->bytes == copy_bytes) cost.good_ratio *= 1.5;
  return cost;
}

std::optional<OperatorFloor> floor_of(const OperatorCost& cost, const DataSheet& ceilings) {
  const double bytes_per_s = sustained_bandwidth * static_cast<double>(ceilings.device.bandwidth_bytes_per_s);
  const double flops_per_s = sustained_arithmetic * product_flops_per_s(ceilings, cost.product_type);
  if (bytes_per_s <= 0 || (cost.flops > 0 && flops_per_s <= 0)) return std::nullopt;
  const double memory_ns = 1e9 * cost.bytes / bytes_per_s;
  const double arithmetic_ns = cost.flops > 0 ? 1e9 * cost.flops / flops_per_s : 0;
  return OperatorFloor{std::max(memory_ns, arithmetic_ns), arithmetic_ns > memory_ns};
}

}  // namespace warpsmith
