#include "analyze/operators/attention_problems.hpp"

#include <algorithm>
#include <cmath>

#include "analyze/operators/operator_inputs.hpp"
#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "problem/attention/attention.hpp"

namespace warpsmith {
namespace {

/// The places of an operator's inputs. Q, K and V come first, or in a backward operator after O's gradient.
struct BackEnd {
  /// An input at this place is always empty.
  static constexpr std::size_t none = 18;

  std::string_view name;  ///< After "aten::_scaled_dot_product_".
  std::size_t dropout = none, causal = none, scale = none, bias = none, o = none;
  std::size_t wants_lse = none, wanted_gradients = none;
  bool always_has_lse = false;
};

constexpr auto back_ends = std::to_array<BackEnd>({
    {.name = "attention_math", .dropout = 4, .causal = 5, .scale = 7, .bias = 3},
    {.name = "flash_attention", .dropout = 3, .causal = 4, .scale = 6, .always_has_lse = true},
    {.name = "flash_attention_for_cpu",
     .dropout = 3,
     .causal = 4,
     .scale = 6,
     .bias = 5,
     .always_has_lse = true},
    {.name = "efficient_attention", .dropout = 5, .causal = 6, .scale = 7, .bias = 3, .wants_lse = 4},
    {.name = "cudnn_attention", .dropout = 5, .causal = 6, .scale = 8, .bias = 3, .wants_lse = 4},
    {.name = "fused_attention_overrideable",
     .dropout = 4,
     .causal = 5,
     .scale = 7,
     .bias = 3,
     .always_has_lse = true},
    {.name = "flash_attention_backward", .dropout = 10, .causal = 11, .scale = 14, .o = 4},
    {.name = "flash_attention_for_cpu_backward", .dropout = 6, .causal = 7, .scale = 9, .bias = 8, .o = 4},
    {.name = "efficient_attention_backward",
     .dropout = 9,
     .causal = 11,
     .scale = 12,
     .bias = 4,
     .o = 5,
     .wanted_gradients = 10},
    {.name = "cudnn_attention_backward", .dropout = 13, .causal = 14, .scale = 15, .bias = 8, .o = 4},
    {.name = "fused_attention_overrideable_backward",
     .dropout = 12,
     .causal = 13,
     .scale = 16,
     .bias = 4,
     .o = 6,
     .wanted_gradients = 5},
});

const BackEnd* find_back_end(std::string_view name) {
  constexpr std::string_view prefix = "aten::_scaled_dot_product_";
  if (!name.starts_with(prefix)) return nullptr;
  const auto* found = std::ranges::find(back_ends, name.substr(prefix.size()), &BackEnd::name);
  return found == back_ends.end() ? nullptr : found;
}

/// Adds leading axes as PyTorch's broadcasting does, and gives each axis of one element a stride of 0.
OperatorInput with_four_axes(OperatorInput tensor) {
  if (tensor.sizes.size() > 4) fail(ErrorKind::unsupported, "its tensors have more than four axes");
  if (!tensor.strides.empty()) tensor.strides.insert(tensor.strides.begin(), 4 - tensor.sizes.size(), 0);
  tensor.sizes.insert(tensor.sizes.begin(), 4 - tensor.sizes.size(), 1);
  for (std::size_t axis = 0; axis < tensor.strides.size(); ++axis) {
    if (tensor.sizes[axis] == 1) tensor.strides[axis] = 0;
  }
  return tensor;
}

/// With dense tensors, whose axes are in the order of Q's.
Attention sizes_of(const OperatorInput& q, const OperatorInput& k, const OperatorInput& v) {
  for (const OperatorInput* tensor : {&q, &k, &v}) {
    if (std::ranges::count(tensor->sizes, 0) > 0) fail(ErrorKind::unsupported, "it is empty");
  }
  if (q.sizes[3] != k.sizes[3] || k.sizes[2] != v.sizes[2])
    fail(ErrorKind::bad_input, "the sizes of its query, key and value do not fit together");
  if (q.sizes[0] != k.sizes[0] || q.sizes[0] != v.sizes[0] || k.sizes[1] != v.sizes[1] ||
      k.sizes[1] > q.sizes[1])
    fail(ErrorKind::unsupported, "it broadcasts its query, key or value");
  // One query shows no order, so the keys do.
  const std::vector<std::int64_t>& strides = (q.sizes[2] > 1 ? q : k).strides;
  return {.type = q.element_type(),
          .batch = q.sizes[0],
          .query_heads = q.sizes[1],
          .key_heads = k.sizes[1],
          .queries = q.sizes[2],
          .keys = k.sizes[2],
          .key_depth = q.sizes[3],
          .value_depth = v.sizes[3],
          .heads_inside = !strides.empty() && strides[2] > strides[1]};
}

/// Returns false, and leaves the tensor dense, if no line can have its strides.
bool take_strides(Attention& attention, Attention::Operand operand, const OperatorInput& tensor) {
  const bool has_one_channel = (operand == Attention::bias ? attention.keys : tensor.sizes[3]) == 1;
  if (tensor.strides[3] != 1 && !has_one_channel) return false;
  Attention strided = attention;
  strided.strides[operand] = {tensor.strides[0], tensor.strides[1], tensor.strides[2]};
  try {
    attention = canonical(strided);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

bool is_attention_operator(std::string_view name) { return find_back_end(name) != nullptr; }

ListEntry attention_entry(const StringTable& strings, const TraceOperator& op,
                          std::string_view assumed_type) {
  const BackEnd& places = *find_back_end(strings[op.name]);
  std::vector<OperatorInput> inputs = inputs_of(strings, op, BackEnd::none + 1, assumed_type);
  inputs[BackEnd::none] = {};
  const bool is_backward = places.o != BackEnd::none;
  const std::size_t first = is_backward ? 1 : 0;
  std::map<Attention::Operand, OperatorInput> tensors{
      {Attention::q, inputs[first]}, {Attention::k, inputs[first + 1]}, {Attention::v, inputs[first + 2]}};
  if (is_backward) tensors.insert({{Attention::d_o, inputs[0]}, {Attention::o, inputs[places.o]}});
  if (!inputs[places.bias].sizes.empty()) tensors[Attention::bias] = inputs[places.bias];
  for (auto& [operand, tensor] : tensors) {
    if (tensor.sizes.empty()) fail(ErrorKind::unsupported, "its inputs are not dense tensors");
    tensor = with_four_axes(tensor);
  }

  const auto is_true = [&](std::size_t place) { return inputs[place].value == "True"; };
  Attention attention = sizes_of(tensors[Attention::q], tensors[Attention::k], tensors[Attention::v]);
  const double scale = parse_real(inputs[places.scale].value)
                           .value_or(1 / std::sqrt(static_cast<double>(attention.key_depth)));
  if (scale <= 0) fail(ErrorKind::unsupported, "its scale is not above 0");
  attention.scale = static_cast<float>(scale);
  attention.is_causal = is_true(places.causal);
  attention.has_bias = tensors.contains(Attention::bias);
  attention.returns_lse = places.always_has_lse || is_true(places.wants_lse);
  attention.is_backward = is_backward;
  attention = canonical(attention);

  std::set<std::string> notes;
  for (const auto& [operand, tensor] : tensors) {
    if (tensor.strides.empty()) {
      notes.insert("layouts are unknown, since this PyTorch records no strides");
    } else if (!take_strides(attention, operand, tensor)) {
      notes.insert(fmt::format("its {} has other strides", attention.signature().tensors[operand].name));
    }
  }
  if (inputs[places.causal].value.empty())
    notes.insert("a causal mask and the scale are unknown, since this PyTorch records no scalars");
  if (parse_real(inputs[places.dropout].value).value_or(0) > 0) notes.insert("applies dropout");
  if (attention.has_bias && tensors[Attention::bias].type != tensors[Attention::q].type)
    notes.insert("its mask has another type");
  const std::vector<std::int64_t> wanted = inputs[places.wanted_gradients].integers();
  if (wanted.size() == 4 && wanted[3] != 0) notes.insert("computes the bias's gradient");
  ListEntry entry = entry_of({attention});
  entry.notes = notes;
  return entry;
}

}  // namespace warpsmith
