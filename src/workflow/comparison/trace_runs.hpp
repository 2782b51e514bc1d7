// Turns two traces into runs that can be compared.
#pragma once

#include <utility>

#include "results/run.hpp"
#include "trace/trace.hpp"

namespace warpsmith {

/// Each has a record for each kernel's mean launch, and one for each device's wall time. They are made
/// together because wall time is taken for a step only if both traces have steps, and alike ones. A
/// kernel's mean is then of its launches in the steady state.
std::pair<Run, Run> runs_of_traces(Trace baseline, Trace candidate);

}  // namespace warpsmith
