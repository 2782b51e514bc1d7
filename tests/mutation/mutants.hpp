// The slips that people make while editing a kernel, as changes to its text.
#pragma once

#include <string>
#include <vector>

namespace warpsmith::test {

struct Mutant {
  std::string body;
  std::string description;
  /// It lacks a barrier or an atomic, which is a fault even if its results come out right.
  bool is_racy = false;
};

/// Every mutant of `body` with one slip, in an order that `seed` decides. The kinds of slip take turns, so
/// that the first few mutants are not all of the commonest kind.
std::vector<Mutant> mutants_of(const std::string& body, unsigned seed);

}  // namespace warpsmith::test
