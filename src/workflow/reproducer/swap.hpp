// Swaps a variant back into the program that its reproducer came from.
#pragma once

#include "record/runner.hpp"
#include "reproducer/swap_protocol.hpp"
#include "workflow/reproducer/replay.hpp"

namespace warpsmith {

struct SwapOptions {
  /// Also replace launches with another geometry than the captured one. A grid formula implies it.
  bool any_geometry = false;
  bool check = true;  ///< Validate the variant on each new launch, before replacing its repeats.
  std::optional<double> check_time_s;  ///< For the checks of each process.
  /// Scalars that are no sizes: an argument's number or name, or "N+B" for the word at byte B of argument N.
  std::vector<std::string> any_values;
};

/// What the checks hold against the variant, or could not settle.
struct SwapFindings {
  std::string mismatch;  ///< What ended the replacing; empty if nothing did.
  /// For each kind of launch on which no check proved anything, why the last one did not.
  std::vector<std::string> unproven;
  std::vector<std::string> obstacles;  ///< Why launches could not be checked, without repeats.
};

struct Swap {
  AgentOutcome outcome;
  std::string kernel;
  LaunchShape shape;  ///< The captured one.
  std::map<LaunchFate, std::int64_t> fates;
  SwapFindings findings;

  std::int64_t count(LaunchFate fate) const;
  /// Each launch of the kernel is in exactly one of the first three.
  std::int64_t checked() const;
  std::int64_t replaced() const;
  std::int64_t left() const;
  std::int64_t launches() const;

  /// The program's own, or 1 if the variant was never used or a check did not pass.
  int exit_code() const;
};

/// Checks the variant's signature, then runs the program with it in the kernel's place.
Swap swap_into(const ReplayRequest& request, const std::vector<std::string>& command,
               const SwapOptions& options);

}  // namespace warpsmith
