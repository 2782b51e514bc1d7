// The environment variables that make a program load the agents.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/files/files.hpp"

namespace warpsmith {

struct Injection {
  std::map<std::string, std::string> environment;
  Path nvtx_agent;  ///< The agent that NVTX calls.
  std::vector<std::string> warnings;
};

/// Finds the agents in lib/warpsmith, beside the folder of this program. Throws `missing` without them.
/// `folder` may get a link to one. `mode` is the agents': HIP's is loaded only to capture or swap, and
/// NVRTC's only to capture.
Injection plan_injection(const Path& folder, std::string_view mode);

}  // namespace warpsmith
