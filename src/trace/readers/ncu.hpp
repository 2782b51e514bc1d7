// Reads Nsight Compute's CSV: the details page, the raw page, per-kernel summaries, and the GUI's export.
#pragma once

#include "trace/readers/sheet.hpp"
#include "trace/trace.hpp"

namespace warpsmith {

bool is_ncu_header(const Sheet& sheet);

/// Metrics become counters under their raw names, in base units. There is no timeline.
Trace read_ncu(Sheet& sheet);

}  // namespace warpsmith
