#include "problem/attention/attention.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "problem/canonical.hpp"

namespace warpsmith {
namespace {

/// The pairs of a query and a key in one head that the mask leaves.
double visible_pairs(const Attention& attention) {
  const auto queries = static_cast<double>(attention.queries), keys = static_cast<double>(attention.keys);
  const auto triangle = [](double side) { return side > 0 ? side * (side + 1) / 2 : 0; };
  // Those whose key is at most so many positions after the query.
  const auto within = [&](double ahead) {
    return triangle(queries + ahead) - triangle(ahead) - triangle(queries + ahead - keys) +
           triangle(ahead - keys);
  };
  const auto window = static_cast<double>(attention.window);
  return within(attention.is_causal ? 0
                : window > 0        ? window - 1
                                    : keys) -
         (window > 0 ? within(-window) : 0);
}

/// The gradients need the scores again, and two more products of each size.
double flops_of(const Attention& attention) {
  const std::int64_t depths = attention.is_backward ? 3 * attention.key_depth + 2 * attention.value_depth
                                                    : attention.key_depth + attention.value_depth;
  return product(2, attention.batch, attention.query_heads, visible_pairs(attention), depths);
}

/// A kernel need not read the positions and the bias that a mask hides altogether.
Signature with_touched_elements(Signature signature, const Attention& attention) {
  const std::int64_t reach =
      attention.window > 0 ? attention.window - 1 : std::max(attention.queries, attention.keys);
  const std::int64_t queries = std::min(attention.queries, attention.keys + reach);
  const std::int64_t keys = std::min(attention.keys, attention.queries + (attention.is_causal ? 0 : reach));
  for (std::size_t place = 0; place < signature.tensors.size(); ++place) {
    TensorSpec& tensor = signature.tensors[place];
    if (tensor.role != Role::input || place == Attention::lengths) continue;
    const std::int64_t positions = place == Attention::k || place == Attention::v ? keys : queries;
    const std::int64_t channels = place == Attention::lse ? 1 : tensor.axes[3].extent;
    tensor.touched_elements =
        attention.batch * tensor.axes[1].extent *
        (place == Attention::bias ? std::llround(visible_pairs(attention)) : positions * channels);
  }
  return signature;
}

/// Only a bias may repeat its elements, and then along whole axes.
void require_distinct_elements(const TensorSpec& tensor, std::string_view flag, bool may_repeat) {
  std::vector<Axis> axes = tensor.axes;
  std::erase_if(axes, [&](const Axis& axis) { return axis.extent == 1 || (may_repeat && axis.stride == 0); });
  std::ranges::sort(axes, {}, &Axis::stride);
  double span = 1;
  for (const Axis& axis : axes) {
    if (static_cast<double>(axis.stride) < span)
      fail(ErrorKind::bad_input, "-{} gives two elements of {} the same address", flag, tensor.name);
    span += product(axis.extent - 1, axis.stride);
  }
  require_below(max_bytes / 8, 8 * span, "bytes");
}

/// Keeps only the strides that differ from the layout's and that some element depends on.
void simplify_strides(Attention& attention) {
  const auto given = std::exchange(attention.strides, {});
  const std::vector<TensorSpec> dense = attention.signature().tensors;
  for (const auto& [operand, flag] : Attention::stride_flags) {
    if (!given.contains(operand) || !dense[operand].is_used()) continue;
    TensorSpec tensor = dense[operand];
    if (tensor.axes[3].stride != 1)
      fail(ErrorKind::bad_input, "-{} needs {} to be position by channel", flag, tensor.name);
    std::array<std::int64_t, 3> own = given.at(operand);
    bool is_dense = true;
    for (std::size_t i = 0; i < own.size(); ++i) {
      require_range(fmt::format("-{}", flag), own[i], 0);
      if (tensor.axes[i].extent == 1) own[i] = tensor.axes[i].stride;
      is_dense &= std::exchange(tensor.axes[i].stride, own[i]) == own[i];
    }
    require_distinct_elements(tensor, flag, operand == Attention::bias);
    if (!is_dense) attention.strides[operand] = own;
  }
}

}  // namespace

Signature Attention::signature() const {
  const auto axes = [&](std::int64_t heads, std::int64_t positions, std::int64_t channels, bool is_by_channel,
                        bool are_heads_inside) {
    return std::vector<Axis>{{batch, heads * positions * channels},
                             {heads, are_heads_inside ? channels : positions * channels},
                             {positions, are_heads_inside ? heads * channels
                                         : is_by_channel  ? 1
                                                          : channels},
                             {channels, is_by_channel ? positions : 1}};
  };
  const auto like_q = axes(query_heads, queries, key_depth, by_channel[0], heads_inside);
  const auto like_k = axes(key_heads, keys, key_depth, by_channel[1], heads_inside);
  const auto like_v = axes(key_heads, keys, value_depth, by_channel[2], heads_inside);
  const auto like_o = axes(query_heads, queries, value_depth, by_channel[3], heads_inside);
  const auto only_if = [](bool is_used, Role role) { return is_used ? role : Role::unused; };
  const Role result = is_backward ? Role::input : Role::output, gradient = only_if(is_backward, Role::output);
  const ElementType stored = type.stored;
  Signature whole{
      .tensors = {TensorSpec{"Q", Role::input, stored, like_q}, TensorSpec{"K", Role::input, stored, like_k},
                  TensorSpec{"V", Role::input, stored, like_v},
                  TensorSpec{"bias", only_if(has_bias, Role::input), stored,
                             axes(query_heads, queries, has_bias ? keys : 1, false, false)},
                  TensorSpec{"lengths", only_if(has_lengths, Role::input), ElementType::i32, {{batch, 1}}},
                  TensorSpec{"O", result, stored, like_o},
                  TensorSpec{"LSE",
                             only_if(returns_lse || is_backward, result),
                             ElementType::f32,
                             {{batch, query_heads * queries}, {query_heads, queries}, {queries, 1}}},
                  TensorSpec{"grad_O", only_if(is_backward, Role::input), stored, like_o},
                  TensorSpec{"grad_Q", gradient, stored, like_q},
                  TensorSpec{"grad_K", gradient, stored, like_k},
                  TensorSpec{"grad_V", gradient, stored, like_v}},
      .flops = std::llround(flops_of(*this)),
      .input_type = type};
  for (const auto& [operand, own] : strides) {
    for (std::size_t i = 0; i < own.size(); ++i) whole.tensors[operand].axes[i].stride = own[i];
  }
  return with_touched_elements(std::move(whole), *this);
}

std::string Attention::line(bool has_type) const {
  // rocMLIR counts K as transposed when it is laid out like the others.
  std::string text = fmt::format(
      "attention{} -transQ {} -transK {} -transV {} -transO {} -causal {} -return_lse {} -g {} -num_heads_q "
      "{} "
      "-num_heads_kv {} -seq_len_q {} -seq_len_k {} -head_dim_qk {} -head_dim_v {}",
      has_type ? fmt::format(" -t {}", name(type)) : "", by_channel[0], !by_channel[1], by_channel[2],
      by_channel[3], is_causal, returns_lse, batch, query_heads, key_heads, queries, keys, key_depth,
      value_depth);
  if (heads_inside) text += " -layout bshd";
  for (const auto& [operand, flag] : stride_flags) {
    if (strides.contains(operand)) text += fmt::format(" -{} {}", flag, fmt::join(strides.at(operand), ","));
  }
  if (scale != 1) text += fmt::format(" -scale {}", scale);
  if (window > 0) text += fmt::format(" -window {}", window);
  if (has_bias) text += " -with-attn-bias true";
  if (has_lengths) text += " -with-lengths true";
  if (is_backward) text += " -backward true";
  for (const std::string& extra : extras) text += " -extra " + encode_extra(extra);
  return text;
}

std::string Attention::label() const {
  const auto one_or_both = [](std::int64_t first, std::int64_t second) {
    return first == second ? fmt::format("{}", first) : fmt::format("{}/{}", first, second);
  };
  return fmt::format("{} attention {} b{} h{} {}x{} d{}{}{}{}{}", name(type), is_backward ? "bwd" : "fwd",
                     batch, one_or_both(query_heads, key_heads), queries, keys,
                     one_or_both(key_depth, value_depth), is_causal ? " causal" : "",
                     window > 0 ? fmt::format(" w{}", window) : "", has_bias ? " +bias" : "",
                     has_lengths ? " +lengths" : "");
}

std::string Attention::family() const {
  return fmt::format("attention {} {}", name(type), is_backward ? "bwd" : "fwd");
}

std::string Attention::unsupported_reason() const {
  if (std::string reason = common_unsupported_reason(type, extras); !reason.empty()) return reason;
  if (type != ElementType::f32 && type != ElementType::f16 && type != ElementType::bf16)
    return fmt::format("attention is in f32, f16 or bf16, and not {}", name(type));
  if (std::max(key_depth, value_depth) > most_depth)
    return fmt::format("a head has at most {} channels", most_depth);
  return {};
}

std::vector<Attention> Attention::smaller() const {
  std::vector<Attention> found;
  for (const auto& [size, unit] :
       {std::pair{&Attention::batch, 2}, {&Attention::keys, 256}, {&Attention::queries, 256}}) {
    Attention half = *this;
    half.*size = halved(this->*size, unit);
    if (half != *this) found.push_back(canonical(half));
  }
  return found;
}

Attention canonical(Attention attention) {
  // Kernels count positions in 32 bits, and add a window to them.
  constexpr std::int64_t most = std::int64_t{1} << 29;
  for (const auto& [flag, size] : {std::pair{"-g", attention.batch},
                                   {"-num_heads_q", attention.query_heads},
                                   {"-num_heads_kv", attention.key_heads},
                                   {"-seq_len_q", attention.queries},
                                   {"-seq_len_k", attention.keys},
                                   {"-head_dim_qk", attention.key_depth},
                                   {"-head_dim_v", attention.value_depth}})
    require_range(flag, size, 1, most);
  require_range("-window", attention.window, 0);
  if (attention.query_heads % attention.key_heads != 0) {
    fail(ErrorKind::bad_input, "-num_heads_q must be a multiple of -num_heads_kv, and {} is not one of {}",
         attention.query_heads, attention.key_heads);
  }
  if (!std::isnormal(attention.scale) || attention.scale < 0)
    fail(ErrorKind::bad_input, "-scale must be above 0 and within the range of f32, not {}", attention.scale);
  if (attention.heads_inside && std::ranges::count(attention.by_channel, true) > 0)
    fail(ErrorKind::bad_input, "-layout bshd needs -transK true, and no other transpose");

  if (attention.window >= std::max(attention.queries, attention.is_causal ? 0 : attention.keys))
    attention.window = 0;
  if (attention.query_heads == 1) attention.heads_inside = false;
  if (attention.is_backward) attention.returns_lse = false;
  const std::int64_t longer = std::max(attention.queries, attention.keys);
  const std::int64_t widest =
      std::max({attention.key_depth, attention.value_depth, attention.has_bias ? attention.keys : 1});
  require_below(max_bytes / 8, product(8, attention.batch, attention.query_heads, longer, widest), "bytes");
  require_below(max_flops, flops_of(attention), "FLOPs");
  simplify_strides(attention);
  sort_extras(attention.extras);
  return attention;
}

}  // namespace warpsmith
