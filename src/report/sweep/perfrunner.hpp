// A run's results in the CSV columns of rocMLIR's perfRunner.
#pragma once

#include "report/table.hpp"
#include "results/results.hpp"

namespace warpsmith {

/// One row a problem. A `Problem` column is added if perfRunner's own cannot tell a problem in full.
Table perfrunner_table(const Results& results);

}  // namespace warpsmith
