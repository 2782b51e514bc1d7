// The YAML profiles of rocBLAS (ROCBLAS_LAYER=4) and hipBLASLt (HIPBLASLT_LOG_MASK=64).
#pragma once

#include "problem/list.hpp"

namespace warpsmith {

/// As `parse_problem_list`, for text that may have such a profile's items among its lines. They are read here
/// so that a program that links the dispatcher needs no YAML library.
ProblemList parse_list_or_profile(std::string_view text, const std::string& source_name, const Sweep& sweep);

}  // namespace warpsmith
