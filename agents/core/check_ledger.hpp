// Decides which launches `swap` checks, replaces or leaves, from the checks so far and the time that they
// took.
#pragma once

#include <optional>
#include <vector>

#include "core/launch_key.hpp"

namespace warpsmith::agent {

/// A launch is replaced if one with the same key has passed. A program whose scalars change at every step has
/// no such launches, so it gets a second way: by likeness to those that passed, with checks at growing
/// intervals. Likeness never covers another `LaunchKey::kind`.
class CheckLedger {
 public:
  /// So many launches must be like those that passed before the first is replaced for it. In a shorter
  /// program, only what was checked is replaced.
  static constexpr std::int64_t launches_before_likeness = 32;

  explicit CheckLedger(double budget_s) : budget_s_(budget_s) {}

  /// The launch's fate, or nothing if it is to be checked. One that is `in_graph` never is.
  std::optional<LaunchFate> decide(const LaunchKey& key, bool in_graph);
  /// Call when a check has ended, with the time for which it held the program up.
  void record(const LaunchKey& key, LaunchFate verdict, double duration_s);

 private:
  struct Check {
    LaunchKey key;
    LaunchFate verdict;
    std::int64_t repeats = 0;  ///< Of its launch, since it first proved nothing.
  };

  bool is_like_passed(const LaunchKey& key) const;
  /// Whether another check fits into this share of the budget.
  bool has_time(double share = 1) const;

  double budget_s_;
  std::vector<Check> checks_;  ///< The latest for each key. The budget keeps them few.
  std::int64_t checks_done_ = 0;
  double spent_s_ = 0;
  double latest_s_ = 0;
  std::int64_t like_launches_ = 0;
};

}  // namespace warpsmith::agent
