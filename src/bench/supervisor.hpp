// Runs cases in a worker process, and starts another when a kernel brings one down.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bench/bench_case.hpp"
#include "bench/candidate_races.hpp"
#include "bench/providers.hpp"
#include "bench/user_kernel.hpp"
#include "measure/timing/roofline.hpp"

namespace warpsmith {

struct BenchSettings {
  std::vector<std::string> worker_command;  ///< A program that calls `serve_bench`.
  std::string device;
  std::vector<std::string> providers{"warpsmith"};
  std::vector<std::string> providers_if_any{"vendor"};
  Path tuning_db;  ///< Empty for no tuning.
  TimingSettings timing;
  double timeout_s = 300;  ///< For one case.
  std::vector<UserKernel> candidates;
};

class BenchSupervisor {
 public:
  /// Starts the first worker, which opens the device and the providers, and measures the ceilings.
  explicit BenchSupervisor(BenchSettings settings);

  const RunInfo& run_info() const { return run_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// One complete result for each provider. One that faults or hangs is marked so, and the others run
  /// again without it.
  std::vector<Result> run_case(const Problem& problem);

  /// The next case gets a new process.
  void end_worker() { worker_.reset(); }

 private:
  void start_worker();
  std::vector<Result> measure(const Problem& problem);
  std::optional<WorkerFailure> attempt(const Problem& problem, const std::vector<std::string>& providers,
                                       Json& answer);
  /// Runs each alone, to find one that fails; else returns `failure`.
  WorkerFailure single_out(const Problem& problem, const std::vector<std::string>& providers,
                           const WorkerFailure& failure);

  BenchSettings settings_;
  CandidateRaces races_;
  std::unique_ptr<Worker> worker_;
  RunInfo run_;
  std::vector<std::string> providers_;
  std::string baseline_;
  std::vector<std::string> warnings_;
};

/// The worker's side.
[[noreturn]] void serve_bench(const LineupMaker& make = make_lineup);

}  // namespace warpsmith
