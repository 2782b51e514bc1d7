// What a suite found: its results, as they are stored and as its summary file has them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/files/files.hpp"
#include "results/sweep_plan.hpp"

namespace warpsmith {

struct CandidateResult {
  Path path;
  Status status = Status::failed;  ///< `ok`, `wrong`, `failed` or `timeout`.
  std::string reason;
  std::string note;
  double median_ns = 0;     ///< This and the next two only if it is `ok`.
  double reference_ns = 0;  ///< The reference's, in turns with it.
  double speedup = 0;
  bool is_check_weak = false;  ///< A wrong candidate could have passed too. The note says why.
  bool zeros_pass = false;     ///< One that computes nothing would have passed too.

  bool is_proven() const { return status == Status::ok && !zeros_pass; }
};

struct SuiteResult {
  std::string kernel;  ///< The folder's name, or the file's without ".py".
  std::optional<double> baseline_ns;
  std::int64_t recommendation_count = 0;
  Path report_path;  ///< Empty unless this run wrote it.
  Path trace_path;
  bool trace_is_old = false;  ///< It is a rocprof.db that this run of the script did not write.
  std::string error;
  std::optional<CandidateResult> candidate;
};

/// What KernelBench's files run on.
struct TorchSetup {
  std::string device;
  std::string device_name;
  std::string version;
  std::string dtype;
};

struct SuiteSummary {
  std::string level;
  std::size_t problem_count = 0;  ///< With those that have not run yet.
  std::optional<TorchSetup> torch;
  std::vector<double> thresholds;  ///< Empty unless candidates are judged.
  std::vector<SuiteResult> results;
  bool complete = false;  ///< False until the last problem has run.
};

/// The share of all problems whose candidate is proven correct and more than `p` times as fast as the
/// reference.
double fast_p(const SuiteSummary& summary, double p);
/// The same as KernelBench counts it, with the candidates that zeros would match.
double kernelbench_fast_p(const SuiteSummary& summary, double p);

Omissions omissions_of(const SuiteSummary& summary);

/// Whether a problem went wrong, or a candidate is not proven correct. To have no candidate is not a failure.
bool has_failure(const SuiteSummary& summary);

/// A shard has a summary of its own.
Path suite_summary_path(const Path& root, const std::optional<Shard>& shard = {});
std::string suite_summary_json(const SuiteSummary& summary);

CaseRecord record_of(const SuiteResult& result, bool with_candidates);
/// The results of a sweep of `suite`. Throws `bad_input` for a record that is not one.
SuiteSummary summary_of(const StoredSweep& sweep);
void write_suite_summary(const Path& root, const StoredSweep& sweep);

}  // namespace warpsmith
