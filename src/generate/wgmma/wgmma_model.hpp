// The cost model of the wgmma GEMM, and the configurations that it considers.
#pragma once

#include <vector>

#include "generate/core/gpu_model.hpp"
#include "generate/wgmma/wgmma_config.hpp"

namespace warpsmith {

double predicted_ns(const WgmmaConfig& config, const Gemm& gemm, const DeviceInfo& device,
                    const ModelConstants& model = {});

/// Of one block's tiles, from the times of one.
double tiles_ns(WgmmaSchedule schedule, double waves, double multiply_ns, double store_ns,
                const ModelConstants& model);

/// How a product differs from the GEMM of its shape.
struct Traffic {
  double memory_ns = 0;
  double lane_speed = 1;           ///< Of stores by the lanes, against single elements along a row.
  std::int64_t gathered_from = 0;  ///< The elements of the tensor that A is gathered from, if it is.
  const EpilogueProgram* program = nullptr;  ///< The epilogue's, where the GEMM may not have it.
};

double product_ns(const WgmmaConfig& config, const Gemm& gemm, const Traffic& traffic,
                  const DeviceInfo& device, const ModelConstants& model = {});

/// The valid configurations that the model considers, in no order.
std::vector<WgmmaConfig> wgmma_configs(const Gemm& gemm, const DeviceInfo& device,
                                       bool scatters_rows = false);

/// The most promising of them.
std::vector<Estimate> wgmma_estimates(const Gemm& gemm, const DeviceInfo& device);

}  // namespace warpsmith
