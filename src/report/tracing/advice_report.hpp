// Writes an analysis's recommendations.
#pragma once

#include <string>
#include <vector>

#include "analyze/recommendation.hpp"
#include "base/json.hpp"
#include "report/table.hpp"

namespace warpsmith {

Json recommendations_json(const std::vector<Recommendation>& recommendations);

/// Paragraphs of text or Markdown. The first few are given in full, and the rest in a line each. Text is
/// wrapped to fit `width`, unless that is 0; commands never are, so that they can be pasted.
std::vector<std::string> render_recommendations(const std::vector<Recommendation>& recommendations,
                                                Format format, bool colour, std::size_t width);

std::string recommendations_html(const std::vector<Recommendation>& recommendations);

/// What it says and what it would gain, to open a page with.
std::vector<Cell> conclusion_lines(const Recommendation& first);

}  // namespace warpsmith
