// Finds what a profiler lost or got wrong, by what the rest of its trace shows.
#pragma once

#include <span>

#include "trace/trace.hpp"

namespace warpsmith {

/// Makes untimed the launches that have no duration, or that start at a zero which stands for "not recorded".
/// The times must still be on the source's clock.
void discard_unrecorded_times(Trace& trace);

/// Makes untimed, with a warning, each launch within which later ones of its stream start and end. `queues`
/// is empty, or has each launch's hardware queue: AMD's tools can give one stream's id to several queues.
void discard_impossible_durations(Trace& trace, std::span<const std::int64_t> queues);

/// Warns if some of `launch_calls`, which must have been linked to their work, have none.
void warn_of_missing_kernels(Trace& trace, std::span<const Index> launch_calls);

}  // namespace warpsmith
