// The host's side of kernels/portable/gemm.h, which the tiled and the CPU kernel share.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "generate/core/params.hpp"
#include "generate/core/plan.hpp"

namespace warpsmith {

/// The prediction of a family that has no cost model.
inline constexpr double no_model = std::numeric_limits<double>::infinity();

/// Throws `unsupported` for what the kernels do not compute.
void require_portable(const Gemm& gemm);

/// The first `count` numbers in a configuration's name; zero for one that is absent or out of range.
std::vector<std::int64_t> numbers_in(std::string_view config, std::size_t count);

/// A, B, C, D and the `GemmArguments`: what the kernels' parameters start with.
std::vector<PlannedArgument> portable_gemm_arguments(const Gemm& gemm);

/// The embedded `file`, configured for the types and transposes of `gemm` and with `constants` defined.
/// Throws `unsupported` for what the kernels do not compute.
KernelSource portable_gemm_source(std::string_view file, const Gemm& gemm,
                                  const std::vector<std::pair<std::string_view, std::int64_t>>& constants);

}  // namespace warpsmith
