// Runs a plan's cases on one device or several, storing each as it finishes and skipping those that are.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/files/files.hpp"
#include "results/sweep_plan.hpp"

namespace warpsmith {

/// Which part of a sweep to run, and where it is kept.
struct SweepStorage {
  Path store;           ///< Empty to keep nothing.
  bool resume = false;  ///< The store may exist, and is then continued.
  bool reruns = false;  ///< Stored cases that failed, timed out or were disturbed run again.
  std::int64_t fresh_cases =
      0;  ///< The last so many of the store are an earlier attempt's at this same run, and stay.
  std::optional<Shard> shard;
  /// Told once the store is open and after each case, in which every round counts.
  std::function<void(std::int64_t done, std::int64_t total)> counted = [](std::int64_t, std::int64_t) {};
};

using Warn = std::function<void(const std::string& warning)>;

struct CaseOutcome {
  std::vector<CaseRecord> records;  ///< At least one.
  bool failed = false;              ///< A process or a file went wrong, which may not be the case's fault.
  std::function<void()> stored = [] {};
};

/// One device, which runs one case at a time. It is made, used and destroyed on one thread.
class Lane {
 public:
  virtual ~Lane() = default;
  virtual RunInfo run_info() const = 0;
  /// `place` is the case's in the plan.
  virtual CaseOutcome run_case(std::size_t place, int round) = 0;
};

struct CaseRunner {
  std::size_t lanes = 1;
  std::function<std::unique_ptr<Lane>(std::size_t lane, const Warn& warn)> open;
  Warn warn = [](const std::string&) {};
  /// Before each case, with the number that this call has started before it.
  std::function<void(const StoredSweep& so_far, std::int64_t started, std::size_t place)> starting =
      [](const StoredSweep&, std::int64_t, std::size_t) {};
  std::vector<Path> folders;  ///< Where cases write, besides the cache and the temporary folder.
};

/// Each lane takes the next case when it is free. Apart from `open` and the lanes' own functions, no two
/// callbacks run at once. A case that fails while the process is being ended or a disk is full is not
/// stored. Throws `bad_input` if lanes, or the store and this run, differ in device, build, method or list.
/// If it throws, the store has every case that had finished.
StoredSweep run_cases(const SweepPlan& plan, const SweepStorage& storage, const CaseRunner& runner);

}  // namespace warpsmith
