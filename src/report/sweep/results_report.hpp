// Writes a run's results for people and for programs.
#pragma once

#include <string>
#include <vector>

#include "report/format.hpp"
#include "results/results.hpp"

namespace warpsmith {

/// The formats that `render_results` has, text first.
std::vector<Format> results_formats();

/// `read_results` reads the JSON back. Only text has colour.
std::string render_results(const Results& results, Format format, bool colour);

}  // namespace warpsmith
