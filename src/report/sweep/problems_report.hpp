// Writes a list of problems in canonical form.
#pragma once

#include <string>
#include <vector>

#include "problem/list.hpp"
#include "report/format.hpp"
#include "results/omissions.hpp"

namespace warpsmith {

/// As text, JSON, CSV or Markdown. The text is itself a list, with counts and totals in its comments.
std::string render_problems(const ProblemList& list, const Omissions& omissions, Format format);

/// "file:line: cause" for each damaged line, and one such line for all of a file's other lines that were
/// skipped for the same reason.
std::vector<std::string> skipped_warnings(const ProblemList& list);

}  // namespace warpsmith
