// Successive halving: finds the fastest of many contenders, and spends few samples on the slow ones.
#pragma once

#include <vector>

#include "measure/timing/timer.hpp"

namespace warpsmith {

struct Heats {
  std::vector<std::vector<double>> samples_ns;  ///< Of each contender, for as long as it stayed in.
  std::size_t winner = 0;                       ///< Its time is biased low by the choice.
};

/// Samples in rounds. Each drops the slower half, and whatever is far behind. After `budget_s` no further
/// round starts, and the leader wins.
Heats race_by_halving(const std::vector<const Batch*>& batches, double budget_s, Monitor& monitor);

}  // namespace warpsmith
