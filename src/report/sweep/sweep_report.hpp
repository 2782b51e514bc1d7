// Writes a sweep as the command that ran it does.
#pragma once

#include <string>

#include "report/format.hpp"
#include "results/sweep_plan.hpp"

namespace warpsmith {

/// A shard's JSON has what a merge needs too. Throws `bad_input` for a format that the command lacks.
std::string render_sweep(const StoredSweep& sweep, Format format, bool colour);

/// Whether it has a result for which that command exits with 1.
bool has_finding(const StoredSweep& sweep);

}  // namespace warpsmith
