// A convolution as the product that kernels/cuda/wgmma_conv.cu computes: its configurations, and how each
// operand reaches the kernel.
#pragma once

#include <optional>

#include "generate/conv/conv_block.hpp"
#include "generate/conv/conv_passes.hpp"
#include "generate/wgmma/wgmma_config.hpp"

namespace warpsmith {

struct ConvConfig {
  WgmmaConfig tile;   ///< With no split, swap or prefetch of its own.
  bool swap = false;  ///< The pixels are the tile's columns, which suits a channels-first output.
  bool fold = false;
  bool pick = false;  ///< Channels-first images are copied by conv_pick.cuh, and not by a repack.
  OutputBlock block;
  int parts = 1;  ///< Of backward-weight's sum over the pixels.

  bool operator==(const ConvConfig&) const = default;
};

/// "im2col_128x256_coop_s4_c1x2", then any of "_swap", "_fold", "_pick", "_b2x1" and "_r12".
std::string name(const ConvConfig& config);
std::optional<ConvConfig> parse_conv_config(std::string_view text);

/// These and `conv_product` take a plain convolution, and these give no reason if there is no obstacle.
std::string im2col_obstacle(const Conv& conv, const DeviceInfo& device);
std::string im2col_obstacle(const ConvConfig& config, const Conv& conv, const DeviceInfo& device);

struct ConvProduct {
  /// Has the product's shape and majors, and so its use of registers and shared memory. Its batch is the
  /// phases or the parts, and its K their mean.
  Gemm gemm;
  Walk walk;
  ConvTensor source;  ///< What the walk reads, channels last.
  /// The source and the other operand, before any fold or spread.
  std::array<Feed, 2> feeds;
  /// What `plan_pick` copies in place of a feed's repack.
  std::array<std::optional<ConvTensor>, 2> picked;
  bool other_k_major = true;
  /// For each tap, or each slab of backward-weight.
  Matrix other;
  /// Where the products are of pieces, `other` is those, and this is what a last pre-pass makes them from.
  OperandLines unsplit;
  /// Backward-weight of a channels-first 1x1 filter reads x as it lies, image by image, and has no walk.
  bool gathers = true;
  std::int64_t tap_channels = 0;  ///< The source's, rounded up to whole steps.
  std::int64_t slab_steps = 1;
  int store_unit = 0;  ///< Bytes of a row that a lane stores at once; 0 where TMA stores.
  int store_rows = 1;  ///< 2 where it takes those from two rows, whose elements alternate in memory.
};

/// The convolution that the walk is for, before any blocks: folded, or over only the pixels that are picked.
Conv walked_conv(const ConvConfig& config, const Conv& conv);

/// Whether the product multiplies the source by zeros that pad the filter, which would spread an infinity or
/// a NaN to outputs that do not depend on it.
bool needs_repair(const ConvConfig& config, const Conv& conv);

/// `config.tile`, with the stores that suit the output. Pieces cannot be swapped, so their pixels are always
/// the tile's rows.
WgmmaConfig tile_of(const ConvConfig& config, const Conv& conv);

/// Ignores `config.tile`.
ConvProduct conv_product(const ConvConfig& config, const Conv& conv);

}  // namespace warpsmith
