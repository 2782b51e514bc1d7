// Plans kernels/hip/mfma_gemm.hip and mfma_conv.hip, for gfx90a, gfx942 and gfx950.
#pragma once

#include "generate/core/family.hpp"

namespace warpsmith {

extern const Family<Gemm> mfma_family;
/// Its names are the GEMM's, then perhaps "_r12".
extern const Family<Conv> mfma_conv_family;

}  // namespace warpsmith
