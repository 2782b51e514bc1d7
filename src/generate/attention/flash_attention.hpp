// Attention and its gradients on Hopper's tensor cores, with kernels/cuda/attention.
#pragma once

#include "generate/core/family.hpp"
#include "problem/attention/attention.hpp"

namespace warpsmith {

extern const Family<Attention> flash_family;

}  // namespace warpsmith
