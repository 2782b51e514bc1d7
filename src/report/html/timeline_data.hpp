// Packs a trace's launches and transfers, and what its host did, for timeline.js.
#pragma once

#include <string>

#include "analyze/ranking.hpp"

namespace warpsmith {

/// The timeline with its controls and its key. Empty if the trace has no work on a timeline.
std::string timeline_html(const Trace& trace, const Ranking& ranking);

}  // namespace warpsmith
