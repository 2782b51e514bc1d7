// Times and analyses every problem of a suite: folders ROOT/LEVEL/NAME with a run.sh, or KernelBench's files
// ROOT/LEVEL/ID_Name.py, for which it also judges candidates.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/files/files.hpp"
#include "workflow/suite/suite_summary.hpp"
#include "workflow/sweep/case_runner.hpp"

namespace warpsmith {

struct SuiteProblem;

struct SuiteRequest {
  Path root;
  std::string level = "level1";
  std::string filter;      ///< A regular expression that part of a problem's name must match.
  double timeout_s = 600;  ///< For each process.
  /// The `warpsmith` that records and analyses. It does so in processes of its own, so that one problem's
  /// output, crash or hunger for memory costs only that problem.
  Path program;
  SweepStorage storage;

  // The rest is for KernelBench's files.
  std::string python = "python3";
  std::string device;  ///< "cpu" or "cuda[:N]"; empty for PyTorch's first GPU, else the CPU.
  std::string dtype;   ///< Of floating-point inputs and weights; empty leaves them as they are written.
  double sample_time_s = 1;
  Path candidates;                               ///< Empty for none.
  std::vector<double> thresholds{0, 1, 1.5, 2};  ///< The values of p for `fast_p`.
};

struct SuiteObserver {
  std::function<void(const std::string& warning)> warn = [](const std::string&) {};
  /// Before each problem, with the number that this run has started before it.
  std::function<void(std::int64_t done, const std::string& next)> starting = [](std::int64_t,
                                                                                const std::string&) {};
};

/// Runs what `find_suite_problems` gave, stores each as `run_cases` does, and rewrites the summary. Before
/// anything is changed, throws `missing` if they need a PyTorch or a GPU that is not there.
StoredSweep run_suite(const SuiteRequest& request, const std::vector<SuiteProblem>& problems,
                      const SuiteObserver& observer = {});

}  // namespace warpsmith
