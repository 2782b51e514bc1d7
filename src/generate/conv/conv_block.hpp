// Several neighbouring outputs of a convolution as one pixel with more filters. Their windows overlap, so the
// source is read fewer times, at the price of products with zeros.
#pragma once

#include "generate/conv/conv_walk.hpp"

namespace warpsmith {

/// Outputs along each axis. Beyond 1, a multiple of backward-data's stride, whose phases it then replaces.
struct OutputBlock {
  int down = 1;
  int across = 1;

  int outputs() const { return down * across; }
  bool operator==(const OutputBlock&) const = default;
};

/// These take a plain convolution. Empty if there is no obstacle.
std::string block_obstacle(OutputBlock block, const Conv& conv);

/// The few that promise to be faster than none, for an output in `layout`.
std::vector<OutputBlock> promising_blocks(const Conv& conv, ConvLayout layout);

/// Over the blocks, with the taps of their windows.
Walk walk_of(const Conv& conv, OutputBlock block);

/// Where the blocks' outputs go in `d`.
Placement placement_of(const ConvTensor& d, OutputBlock block);

/// The blocks' filter: for each tap of the window, outputs by channels if `k_major`, or else the transpose.
Matrix spread_filter(const Conv& conv, OutputBlock block, bool k_major);

/// Adds the launch and the kernel that make it from `w`, for an output in `layout`. Returns where it is.
/// The launch also clears `alarm`; see generate/conv/conv_repair.hpp.
Place plan_spread(const Conv& conv, OutputBlock block, bool k_major, const ConvTensor& w, ConvLayout layout,
                  Place from, Place alarm, KernelPlan& plan);

}  // namespace warpsmith
