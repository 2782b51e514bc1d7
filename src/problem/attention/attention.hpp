// Attention: O = softmax(scale * Q K' + bias) V, or its gradients. docs/reference/attention.md is the manual.
#pragma once

#include <array>
#include <map>

#include "problem/problem.hpp"

namespace warpsmith {

struct Attention {
  static constexpr KindName kind{"attention", "attention"};
  /// The places of its tensors in a call.
  enum Operand : std::size_t { q, k, v, bias, lengths, o, lse, d_o, d_q, d_k, d_v };
  static constexpr std::int64_t most_depth = 512;
  /// The tensors that may have strides of their own, and the flag that gives them.
  static constexpr std::array<std::pair<Operand, std::string_view>, 9> stride_flags{
      {{q, "strides_q"},
       {k, "strides_k"},
       {v, "strides_v"},
       {bias, "strides_bias"},
       {o, "strides_o"},
       {d_o, "strides_grad_o"},
       {d_q, "strides_grad_q"},
       {d_k, "strides_grad_k"},
       {d_v, "strides_grad_v"}}};

  InputType type = ElementType::f16;
  std::int64_t batch = 1;
  std::int64_t query_heads = 1, key_heads = 1;
  std::int64_t queries = 1, keys = 1;
  std::int64_t key_depth = 1, value_depth = 1;  ///< The channels of a head: of Q and K, and of V and O.
  /// For Q, K, V and O, whether positions and not channels are next to each other in memory.
  std::array<bool, 4> by_channel{};
  bool heads_inside = false;  ///< Whether the order in memory is batch, position, head, channel.
  /// Of the batch, the head and the position, in elements, for each tensor that is not dense in that layout.
  std::map<Operand, std::array<std::int64_t, 3>> strides;
  float scale = 1;
  bool is_causal = false;
  std::int64_t window = 0;  ///< If not 0, a query sees only keys that are fewer positions away than this.
  bool has_bias = false, has_lengths = false;
  bool returns_lse = false;
  bool is_backward = false;
  std::vector<std::string> extras;

  /// Each has the axes batch, head, position and channel. The bias's channels are the keys.
  Signature signature() const;
  std::string line(bool has_type = true) const;
  std::string label() const;
  std::string family() const;
  std::string unsupported_reason() const;
  std::vector<Attention> stand_ins() const { return {*this}; }
  std::vector<Attention> smaller() const;

  bool operator==(const Attention&) const = default;
};

/// Throws `bad_input` for sizes that make no sense.
Attention canonical(Attention attention);

}  // namespace warpsmith
