// Validates the original or a variant against what the program itself computed, in this process.
#pragma once

#include <string>
#include <vector>

#include "replay/oracle/oracle.hpp"

namespace warpsmith {

struct Validation {
  bool passed = false;
  bool bit_exact = false;
  bool conclusive = true;               ///< False if nothing was found wrong, but nothing was proven either.
  double max_error = 0;                 ///< The largest absolute difference; infinite if it cannot be told.
  std::vector<std::string> details;     ///< Faults first, then why it is inconclusive.
  std::vector<std::string> unexamined;  ///< The kinds of fault that could not be looked for, and why.
  std::string doubt;                    ///< The first reason why it is inconclusive.

  /// Adds a fault that was found by other means.
  void reject(std::string fault);
};

/// A check that proves nothing is no pass, unless the user accepts it. It then has neither flag.
Validation settled(Validation validation, bool accept_inconclusive);

/// An infinite error is null.
void to_json(Json& json, const Validation& validation);
void from_json(const Json& json, Validation& validation);

/// Judges the replay that `measure_spreads` left in memory. If pages were dropped, it then proves them
/// needless.
Validation validate_original(Stage& stage, StagedKernel& original, const std::vector<MemorySpan>& spans,
                             const Spreads& spreads);

/// Runs the variant, and judges it by the program's results and by the original's on fresh data.
Validation validate_variant(const Contest& contest);

/// Writes each span that may be an output, as it is now, to a file in `folder`. Returns their names.
std::vector<std::string> dump_outputs(const Stage& stage, const StagedKernel& kernel,
                                      const std::vector<MemorySpan>& spans, const Path& folder);

}  // namespace warpsmith
