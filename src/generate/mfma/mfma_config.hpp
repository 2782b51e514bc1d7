// Configurations of kernels/hip/mfma_pipeline.cuh, which GEMM and convolution share.
#pragma once

#include <optional>

#include "generate/core/cuda_source.hpp"

namespace warpsmith {

/// Under Composable Kernel's names, since they make the same trades.
enum class MfmaPipeline {
  compv3,  ///< One buffer in LDS, and the next step in registers.
  compv4,  ///< Two buffers, which saves one barrier of a step's two.
  mem,     ///< One buffer, and three steps in registers.
};

std::string_view name(MfmaPipeline pipeline);

struct MfmaConfig {
  int tile_m = 0;
  int tile_n = 0;
  int depth = 0;
  int waves_m = 0;
  int waves_n = 0;
  MfmaPipeline pipeline = MfmaPipeline::compv3;
  bool interwave = false;
  bool any_address = false;  ///< Copies single elements.

  int buffers() const { return pipeline == MfmaPipeline::compv4 ? 2 : 1; }
  TileShape shape() const {
    return {tile_m, tile_n, depth, 64 * waves_m * waves_n, pipeline == MfmaPipeline::mem ? 4 : 2};
  }
};

/// "mfma_128x128x32_w2x2_compv4_intrawave", then perhaps "_any".
std::string name(const MfmaConfig& config);
std::optional<MfmaConfig> parse_mfma_config(std::string_view text);

/// Why no configuration can run this problem; empty if some can.
std::string mfma_obstacle(const Gemm& gemm, const DeviceInfo& device);
/// Why this one's tile and waves do not go together; empty if they do.
std::string shape_obstacle(const MfmaConfig& config, const Gemm& gemm);

/// The configurations that the model considers, all of sound shape.
std::vector<MfmaConfig> mfma_configs(const Gemm& gemm);

struct MfmaLayout {
  std::array<PaddedLayout, 2> tiles;
  int copies;     ///< That one thread makes in a step.
  int registers;  ///< An upper estimate.
  int shared_bytes;
  int waves_per_simd;  ///< The compiler is held to the registers that allow it.
  int resident_blocks;
};

/// `table_bytes` of LDS are for a convolution.
MfmaLayout lay_out(const MfmaConfig& config, const Gemm& gemm, const std::array<Reading, 2>& readings,
                   int table_bytes, const DeviceInfo& device);
/// Empty if the device has the LDS and the registers.
std::string room_obstacle(const MfmaConfig& config, const MfmaLayout& layout, const DeviceInfo& device);

Settings mfma_settings(const MfmaConfig& config, const Gemm& gemm, const MfmaLayout& layout);

/// From the data sheets, and fitted to no measurement. It serves to rank, and as a time means nothing.
double predicted_ns(const MfmaConfig& config, const Gemm& gemm, const MfmaLayout& layout, double memory_ns,
                    const DeviceInfo& device);

}  // namespace warpsmith
