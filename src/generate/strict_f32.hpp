// Runs an f16x3 problem on a kernel for strict f32, whose accuracy is at least as good. That serves the
// devices and the problems that have no faster f16 products.
#pragma once

#include "generate/core/family.hpp"

namespace warpsmith {

/// In front of the strict configuration's name: "f32_cpu_12x32_b512x256x128".
inline constexpr std::string_view strict_prefix = "f32_";

/// As `family_of`, but the strict families stay apart behind their prefix: "f32_mma" and "f32_fma".
std::string_view kernel_family_of(std::string_view config);

/// The family of every configuration of `strict`, which is the problem in strict f32.
BoundFamily strict_family(const Problem& strict);

/// How a CUDA configuration of ours multiplies f32 or f16x3: "bf16x6", "f16x3" or "fma". Empty for any other.
std::string_view f32_products(InputType type, std::string_view config);

}  // namespace warpsmith
