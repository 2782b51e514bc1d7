// A run's results as a page for people: a heading, the cases, the summary, and what went wrong.
#pragma once

#include <string>

#include "report/format.hpp"
#include "results/results.hpp"

namespace warpsmith {

/// As text or Markdown.
std::string render_results_page(const Results& results, Format format, bool colour);

std::string results_html(const Results& results);

}  // namespace warpsmith
