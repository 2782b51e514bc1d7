// A comparison for people: the verdict, the cases, the summary, and what differs between the runs.
#pragma once

#include <string>

#include "compare/comparison.hpp"
#include "report/format.hpp"

namespace warpsmith {

/// As text, or as Markdown that is short enough for a comment on a pull request.
std::string comparison_text(const Comparison& comparison, Format format, bool colour);

std::string comparison_html(const Comparison& comparison);

}  // namespace warpsmith
