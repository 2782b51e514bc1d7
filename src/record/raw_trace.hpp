// Turns the agents' raw records into a Trace.
#pragma once

#include "base/files/files.hpp"
#include "trace/trace.hpp"

namespace warpsmith {

/// Reads what tracing agents have written in `folder`, cut to the window in their settings, with times from
/// the program's start. The program may have been killed, or may still be running.
Trace read_raw_trace(const Path& folder);

}  // namespace warpsmith
