// The GEMM or the convolutions that one call of a PyTorch operator stands for.
#pragma once

#include <string_view>
#include <vector>

#include "problem/list.hpp"
#include "trace/trace.hpp"

namespace warpsmith {

bool is_problem_operator(std::string_view name);

/// One entry, or one for each gradient of a backward convolution. `used_tf32` says how f32 was multiplied.
/// Throws `unsupported` if the trace says too little, and `bad_input` if what it says is impossible.
std::vector<ListEntry> operator_problems(const StringTable& strings, const TraceOperator& op, bool used_tf32);

}  // namespace warpsmith
