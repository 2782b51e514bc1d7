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
  return {head_strides(tensors[Attention::q]),   head_strides(tensors[Attention::k]),
          head_strides(tensors[Attention::v]),   head_strides(tensors[Attention::o]),
          static_cast<int>(attention.batch),     static_cast<int>(attention.query_heads),
          static_cast<int>(attention.key_heads), static_cast<int>(attention.queries),
          static_cast<int>(attention.keys),      attention.is_causal ? 1 : 0,
          static_cast<int>(attention.window),    attention.scale};
}

}  // namespace warpsmith
