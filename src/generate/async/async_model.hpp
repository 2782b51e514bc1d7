// The cost model of the cp.async GEMM, and the configurations that it considers.
#pragma once

#include <vector>

#include "generate/async/async_config.hpp"
#include "generate/core/gpu_model.hpp"

namespace warpsmith {

double predicted_ns(const AsyncConfig& config, const Gemm& gemm, const DeviceInfo& device,
                    const ModelConstants& model = {});
/// For any product of `gemm`'s sizes, whose bytes cross the memory bus in `least_ns`.
double predicted_ns(const AsyncConfig& config, const Gemm& gemm, const AsyncLayout& layout, double least_ns,
                    const DeviceInfo& device, const ModelConstants& model);

/// The valid configurations of one family that the model considers, in no order.
std::vector<AsyncConfig> async_configs(bool tensor_cores, const Gemm& gemm, const DeviceInfo& device);

/// The most promising of them.
std::vector<Estimate> mma_estimates(const Gemm& gemm, const DeviceInfo& device);
std::vector<Estimate> fma_estimates(const Gemm& gemm, const DeviceInfo& device);

}  // namespace warpsmith
