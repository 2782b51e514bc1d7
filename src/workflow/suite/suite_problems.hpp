// Finds a suite's problems, and their candidates.
#pragma once

#include <string>
#include <vector>

#include "workflow/suite/suite.hpp"

namespace warpsmith {

struct SuiteProblem {
  std::string name;
  Path path;              ///< Absolute.
  bool is_model = false;  ///< It is one of KernelBench's files, not a folder with a script.
  std::int64_t id = 0;    ///< A model's.
  Path candidate;         ///< Absolute; empty if it has none.

  Path source() const { return is_model ? path : path / "run.sh"; }
};

/// Folders by name, then models by number. Throws `bad_input` if there is none, or if candidates are asked
/// for and none belongs to any of them.
std::vector<SuiteProblem> find_suite_problems(const SuiteRequest& request);

}  // namespace warpsmith
