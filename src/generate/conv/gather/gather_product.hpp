// A convolution as the product that kernels/gpu/conv.cuh computes: its configurations, and how each
// tensor is read and written.
#pragma once

#include "generate/async/async_config.hpp"
#include "generate/conv/conv_walk.hpp"

namespace warpsmith {

struct GatherConfig {
  AsyncConfig tile;  ///< With no split of its own, and for aligned operands.
  int parts = 1;     ///< Of backward-weight's sum over the pixels.

  bool operator==(const GatherConfig&) const = default;
};

/// "gather_mma_128x128x32_w2x2_s4" or "gather_fma_...", then perhaps "_r12".
std::string name(const GatherConfig& config);
std::optional<GatherConfig> parse_gather_config(std::string_view text);

struct GatherProduct {
  ConvGeometry geometry;
  /// The product's types and sizes. Its batch is the groups of every phase, and its K their mean.
  Gemm gemm;
  bool sums_pixels = false;
  bool pixels_across = false;  ///< The source is B, which suits a channels-first output.
  /// The source and the other operand.
  std::array<Feed, 2> feeds;
  std::array<Reading, 2> readings;
  int store_unit = 1;  ///< In elements.

  /// Those of A and B.
  std::array<Reading, 2> operand_readings() const {
    return pixels_across ? std::array{readings[1], readings[0]} : readings;
  }
  /// The product with each part of its sum as one of the batch.
  Gemm in_parts(int parts) const {
    Gemm all = gemm;
    all.batch *= parts;
    all.k = ceil_div(gemm.k, parts);
    return all;
  }
};

/// These take a plain convolution, and the obstacles are empty if there is none. Unless it `may_copy` them
/// first, a kernel reads its operands where they lie.
std::string gather_obstacle(const Conv& conv);
GatherProduct gather_product(const Conv& conv, bool may_copy = true);
std::string parts_obstacle(const TileShape& tile, int parts, const GatherProduct& product);

struct GatherTables {
  int stretch;  ///< Of K, whose entries are worked out at one time.
  int bytes;
};

GatherTables gather_tables(const TileShape& tile, const std::array<PaddedLayout, 2>& operands,
                           const GatherProduct& product);

/// The rest is for the cp.async pipeline.
std::string gather_obstacle(const Conv& conv, const DeviceInfo& device);
std::string gather_obstacle(const GatherConfig& config, const GatherProduct& product,
                            const DeviceInfo& device);

struct GatherLayout {
  AsyncLayout pipeline;
  GatherTables tables;
  int copies;  ///< That one thread makes in a step.
};

GatherLayout lay_out(const AsyncConfig& tile, const GatherProduct& product, const DeviceInfo& device);

}  // namespace warpsmith
