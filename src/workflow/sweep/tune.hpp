// Tunes a list of problems, storing each winner as its search ends.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/tune_supervisor.hpp"
#include "problem/list.hpp"
#include "tuning/tuning_db.hpp"
#include "workflow/sweep/case_runner.hpp"

namespace warpsmith {

struct TuneSettings {
  TunerSettings tuner;
  std::size_t top = default_shortlist;  ///< How many of the cost model's best to try.
  std::vector<std::string> configs;     ///< To try beside its first choice, in place of the others.
  Path database;                        ///< A survey does not touch it.
  bool races_vendor = true;             ///< Each winner is timed beside the vendor's library.
  SweepStorage storage;
  DamagedLines damaged;  ///< Of the list, to be kept with the results.
};

/// The settings of a search with no options. An empty `database` is the default one.
TuneSettings usual_tune_settings(const std::string& database);

struct TuneObserver {
  std::function<void(const std::string& warning)> warn = [](const std::string&) {};
  /// Before each problem, with the number that this run has started before it.
  std::function<void(std::int64_t done, const Problem& next)> starting = [](std::int64_t, const Problem&) {};
  std::function<void(const RunInfo& run, const Search& search)> finished = [](const RunInfo&, const Search&) {
  };
};

struct Tuning {
  RunInfo run;
  std::vector<Search> searches;
  Omissions omissions;
};

/// Runs on all the devices at once, as `run_cases` does, and holds the lock of each while it has work. Stores
/// only winners that are correct and were timed undisturbed.
StoredSweep sweep_tuning(const std::vector<DeviceInfo>& devices, const std::vector<CountedProblem>& cases,
                         const TuneSettings& settings, const TuneObserver& observer = {});

/// The searches of a sweep of `tune`. Throws `bad_input` for a record that is not one.
Tuning tuning_of(const StoredSweep& sweep);
bool is_survey(const SweepPlan& plan);

/// Enters the winners of searches that ran elsewhere, with the date of their sweep's start.
AddedWinners store_winners(const Tuning& tuning, const Path& database);

/// `sweep_tuning` on one device.
Tuning run_tuning(const DeviceInfo& device, const std::vector<CountedProblem>& cases,
                  const TuneSettings& settings, const TuneObserver& observer = {});

}  // namespace warpsmith
