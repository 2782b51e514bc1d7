#include "core/check_ledger.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace warpsmith::agent {
namespace {

/// This many checks may take a whole budget each, so that slow ones still reach a program's first few kinds.
constexpr std::int64_t assured_checks = 3;
/// Checks that could wait take no more than this share, which leaves the rest for later in the program.
constexpr double early_share = 0.5;

bool is_power_of_two(std::int64_t count) { return std::has_single_bit(static_cast<std::uint64_t>(count)); }

}  // namespace

bool CheckLedger::has_time(double share) const {
  if (checks_done_ < assured_checks) return spent_s_ < assured_checks * budget_s_;
  return spent_s_ + latest_s_ <= share * budget_s_;
}

bool CheckLedger::is_like_passed(const LaunchKey& key) const {
  const auto shares_ranges = [&](const Check& check) {
    return check.verdict == LaunchFate::passed && check.key.kind == key.kind &&
           check.key.ranges == key.ranges;
  };
  // A variant that has passed with only one value of a scalar may have that value built in.
  const auto is_heeded = [&](const auto& scalar) {
    std::set<std::string_view> passed;
    for (const Check& check : checks_) {
      const auto same_place = check.key.values.find(scalar.first);
      if (check.verdict == LaunchFate::passed && same_place != check.key.values.end())
        passed.insert(same_place->second);
    }
    return passed.size() > 1 || passed.contains(scalar.second);
  };
  return std::ranges::any_of(checks_, shares_ranges) && std::ranges::all_of(key.values, is_heeded);
}

std::optional<LaunchFate> CheckLedger::decide(const LaunchKey& key, bool in_graph) {
  const auto same = std::ranges::find(checks_, key, &Check::key);
  if (same != checks_.end() && same->verdict == LaunchFate::passed) return LaunchFate::replaced;
  if (std::ranges::any_of(checks_, [&](const Check& check) {
        return check.verdict == LaunchFate::uncheckable && check.key.kind == key.kind;
      }))
    return LaunchFate::uncheckable;

  if (same != checks_.end()) {
    // A later launch may have data that proves more.
    if (!in_graph && (is_power_of_two(++same->repeats) ? has_time() : has_time(early_share)))
      return std::nullopt;
    return LaunchFate::unproven;
  }
  if (!is_like_passed(key)) {
    if (in_graph) return LaunchFate::in_graph;
    return has_time() ? std::nullopt : std::optional(LaunchFate::out_of_time);
  }
  // A graph runs many times, and its memory is never where that of the launches before it was.
  if (in_graph) return LaunchFate::replaced_by_likeness;
  if (++like_launches_ < launches_before_likeness)
    return has_time(early_share) ? std::nullopt : std::optional(LaunchFate::between_checks);
  if (is_power_of_two(like_launches_) && has_time()) return std::nullopt;
  return LaunchFate::replaced_by_likeness;
}

void CheckLedger::record(const LaunchKey& key, LaunchFate verdict, double duration_s) {
  ++checks_done_;
  spent_s_ += duration_s;
  latest_s_ = duration_s;
  if (const auto same = std::ranges::find(checks_, key, &Check::key); same != checks_.end()) {
    same->verdict = verdict;
  } else {
    checks_.push_back({key, verdict});
  }
}

}  // namespace warpsmith::agent
