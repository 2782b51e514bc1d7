// Plans the GEMM kernel that needs no tensor cores: OpenCL's kernel for GPUs, and CUDA's plain one.
#pragma once

#include "generate/core/family.hpp"

namespace warpsmith {

/// Named as in "tiled_128x128x8": a tile's rows, columns and depth. It has no cost model.
/// It covers any sizes and layout, but not f64, i32 inputs, an A and a B of different widths or kinds, or
/// extras. tf32 is computed as f32.
extern const Family<Gemm> tiled_family;

}  // namespace warpsmith
