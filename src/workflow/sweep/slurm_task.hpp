// One shard of a sweep under Slurm: its files, and how it tells the submitting process how far it is.
#pragma once

#include <cstdint>
#include <string>

#include "base/files/files.hpp"
#include "results/sweep_plan.hpp"

namespace warpsmith {

struct TaskProgress {
  std::int64_t done = 0;
  std::int64_t fresh = 0;  ///< Cases that the attempts since the last submission by the user have stored.
  bool finished = false;
  std::string error;     ///< What ended it.
  bool refused = false;  ///< The error is the input's, so another attempt would end alike.
};

/// SQLite's locks are not trusted across machines, so nobody else opens a task's databases while it runs.
struct SlurmTask {
  Path folder;  ///< Shared by all the tasks.
  Shard shard;

  Path store() const { return file("sqlite"); }
  Path tuning_database() const { return file("tuning.sqlite"); }
  Path log() const { return file("log"); }
  /// What the submitting process read from the user's lists, which may have been a pipe.
  Path handed_list() const { return folder / "list.json"; }

  void report(const TaskProgress& progress) const;
  /// Nothing done, if it has not reported.
  TaskProgress progress() const;

 private:
  Path file(const char* extension) const;
};

/// Runs `command`, a program and its subcommand and options, in the current folder as a task of `folder`.
std::string task_script(const std::vector<std::string>& command, const Path& folder);

}  // namespace warpsmith
