// A 1x1 convolution with a stride of 1, no padding and one group, as the GEMM that it is. Both layouts are
// read and written in place.
#pragma once

#include <optional>

#include "generate/core/config_name.hpp"
#include "generate/core/family.hpp"

namespace warpsmith {

/// "gemm_" and a GEMM's configuration; then "_r64" if backward-weight's pixels are summed in several parts.
std::optional<Wrapped> parse_pointwise_config(std::string_view text);

extern const Family<Conv> pointwise_family;

}  // namespace warpsmith
