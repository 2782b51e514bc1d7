// How much a kernel's results vary from run to run, as they do with floating-point atomics.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "replay/stage.hpp"

namespace warpsmith {

struct Spread {
  std::string type;      ///< What it was measured as.
  bool guessed = false;  ///< The span's type is unknown, and this one made the runs most alike.
  double absolute = 0;   ///< The largest difference between two replays.
  double scale = 0;      ///< The largest magnitude among the elements that varied.

  /// The program's run is one more draw, and a few replays underestimate the extremes.
  double allowance() const { return 4 * absolute; }
  /// A larger spread allows nearly any result.
  bool is_rounding() const { return absolute <= 0.05 * scale; }
};

/// By the index of the span; only those whose replays disagree are there.
using Spreads = std::map<std::size_t, Spread>;

inline const Spread* spread_of(const Spreads& spreads, std::size_t span) {
  const auto found = spreads.find(span);
  return found == spreads.end() ? nullptr : &found->second;
}

/// Replays until it is clear which spans vary. The last run's results are left in memory.
Spreads measure_spreads(Stage& stage, StagedKernel& original, const std::vector<MemorySpan>& spans);

}  // namespace warpsmith
