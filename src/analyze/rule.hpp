// What a rule is: a function that reads the context and adds findings, each with the time that it claims.
#pragma once

#include <vector>

#include "analyze/context.hpp"
#include "analyze/recommendation.hpp"

namespace warpsmith {

/// The part of some time, from 0 to 1, that a fix removes: at least, most likely, and at most.
struct Share {
  double low = 0;
  double likely = 0;
  double high = 0;

  /// For a fix that makes that time so many times shorter.
  static Share of_speedup(double low, double likely, double high) {
    return {1 - 1 / low, 1 - 1 / likely, 1 - 1 / high};
  }
  Share times(double factor) const { return {low * factor, likely * factor, high * factor}; }
};

/// Each moment of a device's steady state is charged to one piece of work or to one cause of idleness, and
/// findings claim shares of those. Where two claim the same, the greater goes first and the lesser gets its
/// share of what is left. Priority, recoverable time and speed-up all follow from the claims.
struct Finding : Advice {
  struct WorkClaim {
    std::vector<WorkId> work;
    Share share;
  };
  struct IdleClaim {
    Index device;
    IdleCause cause;
    Share share;
  };

  std::vector<WorkClaim> work_claims;
  std::vector<IdleClaim> idle_claims;
  /// The part of the host's time for issuing work that the fix removes too. What is left bounds the gain.
  double issuing_saved = 0;
  /// Keeps it, as INFO, however little it gains: for a verdict, or for what to collect.
  bool always_shown = false;
  /// The most urgent that it may be, for a finding that rests on weak evidence.
  Priority priority_limit = Priority::high;
  /// It names why the launches that it claims are slow, so their distance from a floor is no further news.
  bool explains_slowness = false;
  /// The high ends of its claims are physical limits, and no allowance for error is added to them.
  bool is_bounded = false;

  /// Launches, by their indices, or transfers. It works with or without a timeline.
  void claim(std::vector<WorkId> work, Share share) { work_claims.push_back({std::move(work), share}); }
  void claim(const Timeline& timeline, IdleCause cause, Share share) {
    idle_claims.push_back({timeline.device, cause, share});
  }
};

using Findings = std::vector<Finding>;

#define WARPSMITH_RULE(function) void function(const Context& context, Findings& findings);
#include "analyze/rule_list.inc"
#undef WARPSMITH_RULE

/// Runs after the listed rules, since it leaves out what their findings explain.
void find_below_roofline(const Context& context, Findings& findings);

/// Runs every rule.
Findings apply_rules(const Context& context);

/// Best first. Findings that gain next to nothing are left out, and a program with nothing above INFO is told
/// so.
std::vector<Recommendation> rank_findings(const Context& context, const Findings& findings);

}  // namespace warpsmith
