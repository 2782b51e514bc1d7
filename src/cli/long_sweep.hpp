// What `bench`, `tune` and `suite` share: their store, `--resume`, `--shard` and `--slurm`.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/process/interrupt.hpp"
#include "cli/output.hpp"
#include "report/sweep/progress.hpp"
#include "workflow/sweep/slurm_sweep.hpp"

namespace warpsmith::cli {

/// What a command hands to Slurm. It is made on a machine that may have no device.
struct Submission {
  std::string subject;  ///< As `SweepSession::storage` takes it.
  std::int64_t cases = 0;
  std::function<void(const SlurmTask& task)> prepare = [](const SlurmTask&) {};
};

class SweepSession;

struct SweepCommand {
  std::function<StoredSweep(SweepSession& session)> run_here;
  std::function<Submission()> submission;
  /// What else the command does with a sweep that Slurm ran.
  std::function<void(const StoredSweep& sweep)> receive = [](const StoredSweep&) {};
};

/// The parser writes into this object, so it stays where it is made.
class LongSweep {
 public:
  explicit LongSweep(Options& options);
  LongSweep(const LongSweep&) = delete;
  LongSweep& operator=(const LongSweep&) = delete;

  const std::string& store() const { return store_; }
  bool uses_slurm() const { return slurm_.has_value(); }
  bool is_split() const { return uses_slurm() || !shard_.empty(); }

  /// Runs it here or on Slurm, writes the report, and returns the exit code.
  int run(const SweepCommand& command, const Output& output) const;

 private:
  friend class SweepSession;

  bool resumes() const { return resume_ || reruns_; }
  Path store_for(const std::string& subject) const;
  JoinedSweep submit(const SweepCommand& command) const;
  StoredSweep run_here(const SweepCommand& command, const std::optional<SlurmTask>& task) const;

  std::string store_;
  bool resume_ = false;
  bool reruns_ = false;
  std::string shard_;
  std::optional<std::int64_t> slurm_;
  std::vector<std::string> sbatch_arguments_;
  std::string task_folder_;
  std::optional<std::int64_t> task_index_;
};

/// A sweep that runs in this process: where it is kept, and its progress.
class SweepSession {
 public:
  /// Set in a process that Slurm started.
  const std::optional<SlurmTask> task;

  /// `subject` is any text that tells this command and list from another, by which `--resume` finds its
  /// store. From here on, Ctrl-C is an error.
  SweepStorage storage(const std::string& subject);

  void starting(std::int64_t started, std::string_view label);
  void note(const std::string& line);
  Warn warner();

 private:
  friend class LongSweep;

  SweepSession(const LongSweep& options, std::optional<SlurmTask> its_task);
  void count(std::int64_t done, std::int64_t total);
  /// Says what is stored, and for a sweep that `error` ended, how to go on.
  void end(const std::exception* error);

  const LongSweep& options_;
  Path store_;
  std::optional<InterruptScope> interrupts_;
  std::optional<Progress> progress_;
  std::int64_t done_ = 0;
  std::int64_t fresh_ = 0;  ///< As `TaskProgress` has it.
};

/// Warns of the faults. With any, a file that exists is not to be replaced, and it warns of that.
bool may_write(const JoinedSweep& joined, const Output& output);

/// The exit code. `is_finding` is what `has_finding` said of the sweep.
int conclude(const JoinedSweep& joined, bool is_finding, const Output& output);

}  // namespace warpsmith::cli
