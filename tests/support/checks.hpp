// Checks one launchable on each pattern in turn, and stops at a fault.
#pragma once

#include "measure/check/checker.hpp"
#include "measure/conv/conv_checker.hpp"

namespace warpsmith::test {

/// In the order in which `bench` loads them.
inline std::vector<Pattern> all_patterns(const Checker& checker) {
  std::vector<Pattern> patterns = checker.untimed_patterns();
  patterns.push_back(Pattern::random);
  return patterns;
}

inline Verdict check_all_patterns(Checker& checker, Launchable& launchable) {
  Verdict verdict;
  for (const Pattern pattern : all_patterns(checker)) {
    checker.load(pattern);
    verdict = checker.check(launchable);
    if (!verdict.passed()) break;
  }
  return verdict;
}

inline Verdict check_gemm(Device& device, const Gemm& gemm, Launchable& launchable) {
  GemmChecker checker(device, gemm);
  return check_all_patterns(checker, launchable);
}

inline Verdict check_conv(Device& device, const Conv& conv, Launchable& launchable) {
  ConvChecker checker(device, conv);
  return check_all_patterns(checker, launchable);
}

}  // namespace warpsmith::test
