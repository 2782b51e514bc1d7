// The environment variables that make a program load the agents.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files/files.hpp"

namespace warpsmith {

struct Injection {
  std::map<std::string, std::string> environment;
  Path nvtx_agent;  ///< The agent that NVTX calls.
  std::vector<std::string> warnings;
};

/// Finds the agents in lib/warpsmith, beside the folder of this program. Throws `missing` without them.
/// `folder` may get a link to one. The HIP agent is loaded only into a run that `captures` or swaps.
Injection plan_injection(const Path& folder, bool captures = false);

}  // namespace warpsmith
