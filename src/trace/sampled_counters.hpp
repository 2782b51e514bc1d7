// Gives a timeline the counters that Nsight Compute collected for a few of its launches in another run.
#pragma once

#include "trace/trace.hpp"

namespace warpsmith {

/// Each launch of `samples` gives its counters to a launch of the same kernel and geometry in `run`, on the
/// same architecture. A warning counts those that have none. False, with nothing changed, if none has.
bool take_sampled_counters(Trace& run, const Trace& samples);

}  // namespace warpsmith
