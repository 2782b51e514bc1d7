// Launches a variant in place of one of a HIP program's kernels.
#pragma once

#include "hip/capture.hpp"

namespace warpsmith::agent::hip {

/// Returns the result of the variant's launch, or else calls `launch` once and returns that.
Status swap_launch(const LaunchCall& call, const std::function<Status()>& launch) noexcept;

}  // namespace warpsmith::agent::hip
