// Plans kernels/cuda/async_gemm.cu, for sm_80 and later.
#pragma once

#include "generate/core/family.hpp"

namespace warpsmith {

extern const Family<Gemm> mma_family;
extern const Family<Gemm> fma_family;

}  // namespace warpsmith
