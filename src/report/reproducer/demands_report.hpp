// Writes what a launch asks of its device: its bytes against its time, registers, spills and occupancy.
#pragma once

#include <vector>

#include "report/table.hpp"
#include "results/results.hpp"
#include "workflow/reproducer/launch_demands.hpp"

namespace warpsmith {

/// "A launch reads 8 MiB and writes 4 MiB". No line if that is unknown.
std::vector<Cell> footprint_lines(const LaunchDemands& demands);

/// A row for each result that has a time, and only the columns that the runtime tells.
Table demands_table(const LaunchDemands& demands, const std::vector<Result>& results);

/// Adds `footprint` to a document of `results`, and `resources` to each of its records.
void add_demands(Json& document, const LaunchDemands& demands, const std::vector<Result>& results);

}  // namespace warpsmith
