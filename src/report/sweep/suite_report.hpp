// What a suite's run found, as a table or as its JSON summary.
#pragma once

#include <string>

#include "report/format.hpp"
#include "workflow/suite/suite_summary.hpp"

namespace warpsmith {

std::string render_suite(const SuiteSummary& summary, Format format, bool colour);

}  // namespace warpsmith
