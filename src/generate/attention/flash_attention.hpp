// Attention and its gradients on NVIDIA's tensor cores, with kernels/cuda/attention.
#pragma once

#include "generate/core/family.hpp"
#include "problem/attention/attention.hpp"

namespace warpsmith {

extern const Family<Attention> flash_family;      ///< For Hopper.
extern const Family<Attention> flash_mma_family;  ///< From sm_80 on.

}  // namespace warpsmith
