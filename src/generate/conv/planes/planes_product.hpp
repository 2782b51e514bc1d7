// A convolution as the product that kernels/cuda/planes/planes_conv.cu or planes_weights.cu computes: its
// configurations, their limits and their use of shared memory.
#pragma once

#include <optional>

#include "generate/conv/conv_walk.hpp"
#include "generate/wgmma/wgmma_config.hpp"

namespace warpsmith {

struct PlanesConfig {
  WgmmaConfig tile;  ///< With the second operand's ring, and no split, swap or prefetch.
  int depth = 64;    ///< What a slab holds of the sum: channels, or backward-weight's pixels.
  int slabs = 2;     ///< In their ring.
  int parts = 1;     ///< Of backward-weight's sum.

  bool operator==(const PlanesConfig&) const = default;
};

/// "planes_128x256_coop_s4_c2x1_d64x3", then "_r12" for parts.
std::string name(const PlanesConfig& config);
std::optional<PlanesConfig> parse_planes_config(std::string_view text);

/// kernels/cuda/planes/planes_slab.cuh explains chunks, positions and slabs.
struct PlanesProduct {
  static constexpr int chunk_elements = 8;
  static constexpr int step_elements = WgmmaConfig::step_bytes / 2;

  /// Backward-weight of a 1x1 layer treats x and y alike, and gathers the larger. If that is y, `conv` has
  /// them exchanged.
  bool exchanged = false;
  /// Backward-data of a 1x1 filter with strides of 2 is `conv`, which has none, with zeros between its
  /// outputs.
  bool doubles = false;
  Conv conv;
  ConvTensor source;  ///< What is gathered.
  ConvTensor walked;  ///< The other image, which has an element for each pixel.
  Walk walk;
  std::int64_t plane_chunks = 0;
  std::int64_t most_shift = 0;
  bool padded = false;  ///< Whether any tap falls outside the source.
  bool pairs = false;   ///< Whether every even pixel reads one word with the next.
  /// Whether a pre-pass copies the second operand: the filter into the order of the slices, or
  /// backward-weight's y to channels-last.
  bool copies_other = false;
  std::int64_t group_pixels = 0;  ///< Backward-weight's, that follow each other in the second operand.
  std::int64_t steps = 0;         ///< Of the whole sum.
  Gemm gemm;                      ///< Has the product's shape, and the second operand's major.

  bool sums_pixels() const { return conv.direction == Direction::wrw; }
  int taps() const { return walk.down.taps[0] * walk.across.taps[0]; }
  /// In positions, from a pixel's origin.
  std::int64_t tap_offset(int tap) const;
  /// How many a lane stores at once.
  int unit_pixels() const;
};

/// For a plain convolution, as is `planes_product`. Empty if there is no obstacle.
std::string planes_obstacle(const Conv& conv, const DeviceInfo& device);
PlanesProduct planes_product(const Conv& given);

struct SlabShape {
  int rows, pixels;
  std::int64_t before, after;  ///< Positions that are read beyond the origins of the first and last pixels.
  std::int64_t chunks;         ///< The most that a row needs, wherever it starts.
  std::int64_t count;          ///< For the whole sum.
  int lines;                   ///< That the copying threads form.
  std::int64_t thread_copies;
};

/// Ignores the rings and the parts.
SlabShape slab_shape(const PlanesConfig& config, const PlanesProduct& product);

/// Of a box that kernels/cuda/planes/planes_writer.cuh stages.
int box_filters(const WgmmaConfig& tile);

std::int64_t shared_bytes(const PlanesConfig& config, const PlanesProduct& product, const SlabShape& slab);

std::string planes_obstacle(const PlanesConfig& config, const PlanesProduct& product,
                            const DeviceInfo& device);

}  // namespace warpsmith
