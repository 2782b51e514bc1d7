// Attention on any runtime, with kernels/portable/attention.cl.
#pragma once

#include "generate/core/family.hpp"
#include "problem/attention/attention.hpp"

namespace warpsmith {

extern const Family<Attention> tiled_attention_family;

}  // namespace warpsmith
