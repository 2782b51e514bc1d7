// Runs searches in a worker process, and starts another when a candidate brings one down.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bench/tune_case.hpp"

namespace warpsmith {

struct TunerSettings {
  std::vector<std::string> worker_command;  ///< A program that calls `serve_tuning`.
  std::string device;
  SearchSettings search;
  double timeout_s = 60;  ///< For one step: a compilation, a check or a sample.
};

class TuneSupervisor {
 public:
  /// Starts the first worker, which opens the device.
  explicit TuneSupervisor(TunerSettings settings);

  const RunInfo& run_info() const { return run_; }

  /// A candidate that faults or hangs is marked so, and the search starts again without it. There must be
  /// at least one.
  Search search(const Problem& problem, std::vector<Trial> trials);

  /// Searches the vendor's library for about `budget_s` at most, times the winner in turns with it, as
  /// `bench` does, and enters that in `search`. Whatever goes wrong costs only the comparison.
  void race_vendor(const Problem& problem, double budget_s, Search& search);

 private:
  RunInfo start_worker();

  TunerSettings settings_;
  std::unique_ptr<Worker> worker_;
  RunInfo run_;
};

/// The worker's side.
[[noreturn]] void serve_tuning(const SearchTools& tools = {});

}  // namespace warpsmith
