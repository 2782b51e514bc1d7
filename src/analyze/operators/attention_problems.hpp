// The attention problem that one call of a back end of PyTorch's scaled_dot_product_attention stands for.
#pragma once

#include <string_view>

#include "problem/list.hpp"
#include "trace/trace.hpp"

namespace warpsmith {

bool is_attention_operator(std::string_view name);

/// Throws `unsupported` if the trace says too little, and `bad_input` if what it says is impossible.
ListEntry attention_entry(const StringTable& strings, const TraceOperator& op, std::string_view assumed_type);

}  // namespace warpsmith
