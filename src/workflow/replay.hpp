// What can be done with a reproducer: validate it, time it, and swap a variant back into its program.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "record/runner.hpp"
#include "replay/replayer.hpp"
#include "workflow/variant_request.hpp"

namespace warpsmith {

struct ReplayRequest {
  ReplaySettings settings;  ///< Its device may be empty, or any form that `--device` takes.
  VariantRequest variant;
  bool accept_inconclusive = false;  ///< Let a check that proves nothing pass.
  std::function<void(const std::string&)> warn = [](const std::string&) {};
};

struct Replay {
  Reproducer reproducer;
  DeviceInfo device;
  bool has_variant = false;
  Validation validation;  ///< The variant's, if there is one.
  Results results;        ///< With no times if the validation did not pass.
  std::vector<std::string> warnings;
};

/// Sets the fields that say which launch it is.
void describe_launch(Result& result, const Reproducer& reproducer);

/// Validates, and with `timing` then times what passed.
Replay replay(const ReplayRequest& request, const std::optional<TimingSettings>& timing);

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
