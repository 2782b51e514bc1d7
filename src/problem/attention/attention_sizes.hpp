// An attention problem as kernels take it.
#pragma once

#include "problem/attention/attention.hpp"

namespace warpsmith {

#include <params/attention.h>

inline HeadStrides head_strides(const TensorSpec& tensor) {
  return {tensor.axes[0].stride, tensor.axes[1].stride, tensor.axes[2].stride, tensor.axes[3].stride};
}

inline AttentionSizes attention_sizes(const Attention& attention) {
  const std::vector<TensorSpec> tensors = attention.signature().tensors;
  const auto of = [&](Attention::Operand operand) { return head_strides(tensors[operand]); };
  using enum Attention::Operand;
  return {of(q),
          of(k),
          of(v),
          of(bias),
          of(o),
          of(d_o),
          of(d_q),
          of(d_k),
          of(d_v),
          static_cast<int>(attention.batch),
          static_cast<int>(attention.query_heads),
          static_cast<int>(attention.key_heads),
          static_cast<int>(attention.queries),
          static_cast<int>(attention.keys),
          attention.is_causal ? 1 : 0,
          static_cast<int>(attention.window),
          attention.scale};
}

}  // namespace warpsmith
