// Checks one launchable on each pattern in turn, and stops at a fault.
#pragma once

#include "measure/check/checker.hpp"
#include "support/kinds.hpp"

namespace warpsmith::test {

inline Verdict check_problem(Device& device, const Problem& problem, Launchable& launchable) {
  Checker checker(device, problem);
  Verdict verdict;
  for (const Pattern pattern : checker.patterns()) {
    checker.load(pattern);
    verdict = checker.check(launchable);
    if (!verdict.passed()) break;
  }
  return verdict;
}

}  // namespace warpsmith::test
