// The built-in lists of problems.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "problem/list.hpp"

namespace warpsmith {

std::vector<std::string> suite_names();

/// A GEMM that has no type or transposes of its own takes the sweep's, or else `default_type` and none.
/// Convolutions are swept as in any list. Throws `bad_input` for an unknown name.
ProblemList builtin_suite(std::string_view name, const Sweep& sweep, InputType default_type);

/// A GEMM for each size, which is "N" for a cube or "MxNxK". Throws `bad_input` for anything else.
ProblemList sized_gemms(const std::vector<std::string>& sizes, const Sweep& sweep, InputType default_type);

}  // namespace warpsmith
