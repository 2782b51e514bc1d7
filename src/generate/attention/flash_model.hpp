// How long attention takes on the tensor cores.
#pragma once

#include "generate/attention/flash_pass.hpp"
#include "generate/core/gpu_model.hpp"

namespace warpsmith {

/// With the post-pass that joins its parts.
double pass_ns(const FlashPass& pass, const Attention& attention, const DeviceInfo& device,
               const ModelConstants& constants = {});

/// What runs before the passes, and what follows them for outputs that they cannot write.
double row_passes_ns(const Attention& attention, bool any_address, const ModelConstants& constants = {});

/// For a configuration that has no obstacle.
double predicted_ns(const FlashConfig& config, const Attention& attention, const DeviceInfo& device,
                    const ModelConstants& constants = {});

}  // namespace warpsmith
