// The settings of kernels/cuda/async_pipeline.cuh, which GEMM and convolution share.
#pragma once

#include "generate/async/async_config.hpp"
#include "generate/core/cuda_source.hpp"

namespace warpsmith {

Settings async_settings(const AsyncConfig& config, const Gemm& gemm, const AsyncLayout& layout);

}  // namespace warpsmith
