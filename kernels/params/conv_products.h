// The parameters of the kernels that multiply for a convolution under CUDA and HIP.
#pragma once

#include "params/conv_walk.h"
#include "params/product.h"

/// For cuda/wgmma_conv.cu.
struct Im2colWork {
  PatchOrder order;
  Walk walk;
  Divisor tap_channels;  ///< The source's channels, rounded up to whole steps.
  // Backward-weight only. A slab is all the pixels, or one image's if an operand is read image by image.
  Divisor slab_steps, filter_width;
  int slab_pixels, all_rows;
  int part_steps, longer_parts;
};

/// Strides are in elements.
struct TensorSteps {
  int stride_n, stride_c, stride_h, stride_w, group_stride;
  int height, width;
};

struct ConvGeometry {
  Walk walk;
  Divisor taps_down[most_phases], taps_across[most_phases];  ///< The walk's, but never 0.
  Divisor channels;                                          ///< Of one group, as are the filters.
  int filters;
  int channels_fastest;  ///< Otherwise the taps are.
  int padded;            ///< Whether a tap can fall outside the source.
  TensorSteps source, filter, image;
};

/// For gpu/conv.cuh.
struct GatherWork {
  ConvGeometry geometry;
  PatchOrder order;  ///< Its batch counts the groups of each part.
  Divisor phases, groups;
  int part_steps, longer_parts, part_stride;
};

inline constexpr int most_plane_taps = 32;

/// cuda/planes/planes_slab.cuh explains chunks and slabs.
struct Planes {
  Walk walk;
  Divisor plane_chunks;
  int height, width, channels;
  int chunks;         ///< Along one channel.
  int before, after;  ///< How far a run reads beyond the origins of its first and last pixels.
  Divisor taps;
  int tap_bytes[most_plane_taps];  ///< From a pixel's origin.
};

/// For cuda/planes/planes_conv.cu.
struct TapWork {
  PatchOrder order;
  Planes planes;
  int filters, steps, slabs;
};

/// For cuda/planes/planes_weights.cu.
struct PixelWork {
  PatchOrder order;
  Planes planes;
  /// A group is one image if y is read image by image, and otherwise all of them.
  Divisor group_steps;
  int group_pixels;
  int part_slabs, longer_parts;
};

/// For cuda/stem/stem_rows.cuh.
struct StemWork {
  Divisor segments_across, rows;
  int segments;
  int height, row_elements;  ///< Of x.
  int image_rows;            ///< From one image to the next in y's map.
  int filters, row_pixels;   ///< Of y.
};
