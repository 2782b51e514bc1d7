// Writes a Trace's timeline as Chrome's trace events, which ui.perfetto.dev opens.
#pragma once

#include <string>

#include "trace/trace.hpp"

namespace warpsmith {

/// One track for each thread and each stream, with arrows from calls to their work. What has no place on a
/// timeline is left out.
std::string render_perfetto(const Trace& trace);

}  // namespace warpsmith
