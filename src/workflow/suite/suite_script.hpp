// A suite's problem that is a folder with a run.sh.
#pragma once

#include "workflow/suite/suite.hpp"

namespace warpsmith {

/// Fills in `result` as far as it gets, and throws when a step fails.
void run_script_problem(const SuiteRequest& request, const Path& folder, SuiteResult& result);

}  // namespace warpsmith
