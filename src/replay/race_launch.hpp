// Launches a bounded part of a reproducer's launch, in a worker that a race detector watches.
#pragma once

#include "replay/stage.hpp"
#include "worker/race_detector.hpp"

namespace warpsmith {

/// False only if the cubin shows that the kernel has none. compute-sanitizer finds races only there.
bool uses_shared_memory(std::string_view binary, const StagedKernel& kernel);

/// For compute-sanitizer: the grid is cut to its first few blocks, or clusters.
RaceLaunch launch_first_blocks(Stage& stage, StagedKernel& kernel);

/// For Oclgrind, which interprets `launch.source`: first a few work-groups, then as many as a second allows.
/// They include the last one, and see the sizes of the whole launch.
RaceLaunch simulate_some_groups(Device& device, const Path& folder, const Reproducer& launch);

}  // namespace warpsmith
