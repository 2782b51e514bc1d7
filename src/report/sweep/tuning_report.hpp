// Writes what `tune` found, for people and for programs.
#pragma once

#include <string>
#include <vector>

#include "report/format.hpp"
#include "workflow/sweep/tune.hpp"

namespace warpsmith {

/// The JSON is `bench`'s, with more keys. CSV has a row for each candidate, and so has a `survey`'s table.
std::string render_tuning(const Tuning& tuning, bool survey, Format format, bool colour);

/// One search as a line of JSON that stands alone.
std::string render_search_line(const RunInfo& run, const Search& search);

/// A line for whatever went amiss in a search: candidates that failed or were refused, or a disturbance.
std::vector<std::string> search_notes(const Search& search);

}  // namespace warpsmith
