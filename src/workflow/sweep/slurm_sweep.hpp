// Runs a sweep's shards as a Slurm job array, until all are finished or given up, and joins them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "results/join.hpp"
#include "workflow/sweep/case_runner.hpp"
#include "workflow/sweep/slurm_task.hpp"

namespace warpsmith {

struct SlurmSweep {
  std::vector<std::string> command;  ///< The user's, which each task runs too.
  std::vector<std::string> sbatch_arguments;
  int shards = 1;
  std::string subject;  ///< Tells this list from another.
  Path store;           ///< Written when every shard is finished. Until then they are in its `shards_folder`.
  bool resume = false;
  /// Writes what a task needs, before it is first submitted.
  std::function<void(const SlurmTask& task)> prepare = [](const SlurmTask&) {};
};

struct SlurmObserver {
  Warn warn;
  /// When the number of stored cases or the state of the queue changes.
  std::function<void(std::int64_t done, const std::string& state)> changed;
};

/// A shard that ends unfinished is submitted again, until it has stored nothing new three times in a row.
/// Throws `bad_input` if a shard does. Whatever it throws, `interrupted` too, it cancels the jobs first.
JoinedSweep run_on_slurm(const SlurmSweep& sweep, const SlurmObserver& observer);

}  // namespace warpsmith
