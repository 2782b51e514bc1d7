// The wgmma GEMM's source and launch.
#pragma once

#include "generate/core/family.hpp"

namespace warpsmith {

extern const Family<Gemm> wgmma_family;

}  // namespace warpsmith
