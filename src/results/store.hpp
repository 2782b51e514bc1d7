// Keeps a run's results on disk as they arrive, so that a crash loses none.
#pragma once

#include <memory>
#include <vector>

#include "base/files/files.hpp"
#include "results/sweep_plan.hpp"

namespace warpsmith {

/// Only one process at a time has a store open; another gets `missing`.
class ResultStore {
 public:
  /// Creates a SQLite file for a new run. Throws `bad_input` if `path` exists.
  ResultStore(const Path& path, const RunInfo& run, const SweepPlan& plan = {});
  /// Opens the store of `sweep`, or creates it, and gives `sweep` the run and the records that it has. Throws
  /// `bad_input`, and changes nothing, if the file is of another sweep or shard, or is no store.
  static ResultStore resume(const Path& path, StoredSweep& sweep);
  ResultStore(ResultStore&&) noexcept;
  ResultStore& operator=(ResultStore&&) noexcept;
  ~ResultStore();

  /// Stores one case's records in one transaction.
  void append(const std::vector<CaseRecord>& records);
  /// The same, in place of those that the case has.
  void replace(const std::vector<CaseRecord>& records);
  void set_run(const RunInfo& run);

 private:
  struct State;
  explicit ResultStore(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

/// Writes a whole store, which replaces `path` atomically, unless that is in use or another kind of database.
void write_store(const Path& path, const StoredSweep& sweep);

}  // namespace warpsmith
