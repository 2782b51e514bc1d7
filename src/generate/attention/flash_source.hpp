// The settings in front of kernels/cuda/attention.
#pragma once

#include "generate/attention/flash_pass.hpp"

namespace warpsmith {

/// The threads of the statistics' pre-pass that share a row.
int statistics_lanes(const Attention& attention);

std::string kernel_name(const FlashPass& pass);

/// `writes_parts` says, for each pass, whether it leaves f32 sums for a post-pass.
KernelSource flash_source(const Attention& attention, const std::vector<FlashPass>& passes,
                          const std::vector<bool>& writes_parts);

}  // namespace warpsmith
