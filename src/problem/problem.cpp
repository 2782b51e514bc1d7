#include "problem/problem.hpp"

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "problem/list.hpp"

namespace warpsmith {

Problem parse_problem(std::string_view line) {
  const ProblemList list = parse_problem_list(line, "");
  if (!list.skipped.empty())
    fail(ErrorKind::bad_input, "'{}': {}", excerpt(line), list.skipped.front().reason);
  const std::vector<CountedProblem> cases = distinct_cases(list);
  if (cases.size() != 1) {
    fail(ErrorKind::bad_input, "'{}' stands for {} problems, not one; give its type, layout and direction",
         excerpt(line), cases.size());
  }
  return cases.front().problem;
}

void require_supported(const Problem& problem) {
  if (const std::string reason = problem.unsupported_reason(); !reason.empty())
    fail(ErrorKind::unsupported, "{}", reason);
}

}  // namespace warpsmith
