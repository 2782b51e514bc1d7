// Decides, from the agents' logs, whether the launch that the user meant was captured.
#pragma once

#include "reproducer/capture_protocol.hpp"

namespace warpsmith {

/// Whether the rank to capture ran under another `extract` of the job in which this one is `own`.
bool is_captured_elsewhere(const Path& agent_folder, const CaptureSettings& settings, const JobRank& own);

/// The folder that has it. Otherwise throws, listing the candidates or saying why there is none.
Path chosen_capture(const Path& agent_folder, const CaptureSettings& settings);

}  // namespace warpsmith
