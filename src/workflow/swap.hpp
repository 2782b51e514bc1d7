// Swaps a variant back into the program that its reproducer came from.
#pragma once

#include <set>

#include "record/runner.hpp"
#include "workflow/replay.hpp"

namespace warpsmith {

struct SwapOptions {
  bool any_geometry = false;
  bool check =
      false;  ///< Validate the variant on the first launch of each shape, before replacing that shape.
};

struct SwapChecks {
  std::int64_t passed = 0;
  std::int64_t impossible = 0;   ///< The launch could not be captured or replayed.
  std::string mismatch;          ///< What ended the replacing; empty if nothing did.
  std::set<std::string> doubts;  ///< About those that passed.
};

struct Swap {
  AgentOutcome outcome;
  std::string kernel;
  LaunchShape shape;  ///< The captured one.
  std::int64_t replaced = 0;
  std::int64_t left = 0;       ///< For their geometry.
  std::int64_t namesakes = 0;  ///< Left, as launches of another kernel of the same name.
  std::int64_t held_back = 0;  ///< Left, for want of a check that passed.
  std::int64_t trusted = 0;    ///< Replaced with sizes that were not checked.
  SwapChecks checks;
};

/// Checks the variant's signature, then runs the program with it in the kernel's place.
Swap swap_into(const ReplayRequest& request, const std::vector<std::string>& command,
               const SwapOptions& options);

}  // namespace warpsmith
