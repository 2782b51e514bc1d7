// Two runs, paired and judged.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "results/run.hpp"

namespace warpsmith {

struct CompareSettings {
  double threshold_percent = 5;        ///< A time that grows by more is slower.
  std::string kernel;                  ///< Empty for all.
  std::vector<std::string> providers;  ///< Those that can fail the comparison; empty for all.
  bool relative_to_vendor = false;
  bool fail_on_unclear = false;
};

enum class PairVerdict { slower, unclear, faster, same };

std::string_view name(PairVerdict verdict);

/// A case in one run, over its rounds.
struct Side {
  Status status = Status::ok;
  std::string reason;
  std::string config;
  int rounds = 0;  ///< Those that are `ok`.
  std::optional<double> time_ns;
  std::optional<double> tflops;
};

struct Pair {
  std::string key;
  std::string problem;
  std::string label;  ///< The problem's short form.
  std::string instance;
  std::string split;
  int occurrence = 0;  ///< From 1 if it was paired by order.
  bool is_total = false;
  bool is_step = false;
  std::optional<Side> baseline;
  std::optional<Side> candidate;

  std::optional<double> speedup;  ///< Above 1 if the candidate is faster.
  std::optional<Interval> interval;
  PairVerdict verdict = PairVerdict::same;
  std::string reason;  ///< For a changed status, what happened; for `unclear`, what would settle it.
  bool fails = false;  ///< It makes the exit code 1.

  /// Whether `verdict` says anything: a case of both runs ran in one of them, or a case got worse.
  bool is_judged() const;
};

/// Of the speed-ups, in percent of the baseline's speed.
struct Distribution {
  std::vector<double> percents;  ///< In ascending order.
  double geometric_mean = 0;
  double mean = 0;
  double standard_deviation = 0;
  double lower_quartile = 0;
  double median = 0;
  double upper_quartile = 0;
  std::int64_t below = 0;  ///< Than 100%.
  std::int64_t above = 0;
  std::size_t worst = 0;  ///< A position in `Comparison::pairs`.
  std::size_t best = 0;
};

/// The fastest instance of a problem in each run, which need not be the same one.
struct BestInstance {
  std::string problem;
  std::string label;
  std::string baseline_instance;
  std::string candidate_instance;
  Side baseline;
  Side candidate;
  double speedup = 0;
};

struct Difference {
  std::string what;
  std::string baseline;
  std::string candidate;
};

struct Comparison {
  CompareSettings settings;
  std::string baseline_name;
  std::string candidate_name;
  std::string format;
  std::vector<Pair> pairs;
  std::vector<Pair> only_in_baseline;
  std::vector<Pair> only_in_candidate;
  std::vector<Pair> timed_in_neither;
  std::optional<Distribution> spread;  ///< Nothing if no pair has a speed-up.
  /// Where a vendor ran too, whose unchanged times would dilute the overall mean.
  std::map<std::string, double> geomean_by_provider;
  std::vector<BestInstance> best_instances;
  std::vector<Difference> differences;
  std::vector<std::string> notes;
  /// What either run lacks, or that nothing could be judged. With any, it does not pass.
  std::vector<std::string> omissions;
  bool judged_nothing = false;  ///< No gated case has a time that can be trusted on both sides.

  bool passed() const { return omissions.empty() && failures().empty(); }
  /// Of the steady-state step of two traces; of the device that gains least, if there are several.
  const Pair* step() const;
  /// The cases that fail it, paired or not.
  std::vector<const Pair*> failures() const;
  std::int64_t count(PairVerdict verdict) const;
};

/// Throws `bad_input`, listing what there is, if the runs have nothing to compare or a setting matches
/// nothing.
Comparison compare_runs(Run baseline, Run candidate, const CompareSettings& settings);

}  // namespace warpsmith
