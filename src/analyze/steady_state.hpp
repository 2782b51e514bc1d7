// Separates the part of a run that repeats from its start-up, its warm-up and its ending.
#pragma once

#include <vector>

#include "analyze/breakdown.hpp"
#include "analyze/host_calls.hpp"

namespace warpsmith {

/// "profilerstep" from "ProfilerStep#12", if it is a name that programs give their steps; otherwise empty.
std::string step_family(std::string_view name);

/// `work` is all of one device's timed work, in order of its start, and is not empty.
SteadyState find_steady_state(const Trace& trace, const HostCalls& calls, std::vector<WorkId> work);

}  // namespace warpsmith
