// Says what came of a swap.
#pragma once

#include <string>
#include <vector>

#include "workflow/reproducer/swap.hpp"

namespace warpsmith {

/// A message each: the agents' own, the counts, why launches were left, and what the checks found.
std::vector<std::string> swap_messages(const Swap& swap);

/// The JSON has `returncode`, `checked`, `replaced`, `left`, `left_because{}`, `mismatch` and `messages[]`.
std::string render_swap(const Swap& swap);

}  // namespace warpsmith
