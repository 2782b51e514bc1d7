// The settings of kernels/cuda/async_pipeline.cuh, which GEMM and convolution share.
#pragma once

#include "generate/async/async_config.hpp"
#include "generate/core/cuda_source.hpp"

namespace warpsmith {

/// `multiply`, a static member for a struct that has the type `Sum`.
std::string mma_function(InputType a_type, InputType b_type);

Settings async_settings(const AsyncConfig& config, const Gemm& gemm, const AsyncLayout& layout);

}  // namespace warpsmith
