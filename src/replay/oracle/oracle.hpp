// Judges a variant by what the original computes from the same inputs: the captured ones, then fresh ones.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "replay/judge.hpp"
#include "replay/oracle/trial.hpp"
#include "worker/worker.hpp"

namespace warpsmith {

/// The two kernels, and what is known of the original. There is one usage for each span.
struct Contest {
  Stage& stage;
  StagedKernel& original;
  StagedKernel& variant;
  const std::vector<MemorySpan>& spans;
  const Spreads& spreads;
  const std::vector<Usage>& usages;
  /// Trials whose data has made the original fault or hang in an earlier worker, by their stages' names.
  std::set<std::string> unusable_trials;
  /// Seconds after which the original counts as hung on altered data, which ends the worker.
  double patience_s;
  const Announce& announce;
};

/// What the worker announces while the original runs on altered data starts with this.
inline constexpr std::string_view original_stage_prefix = "the original ";

/// What the trials have shown about one span.
struct Evidence {
  bool had_fresh_data = false;
  bool was_changed = false;  ///< By the original.
  bool got_nonzero = false;
  bool is_unrepeatable = false;  ///< On fresh data the original's own runs disagreed, so it was not judged.
  double accepted_error = 0;     ///< The largest difference that passed on the captured data.
  double typical = 0;  ///< The size of its outputs: the largest of any trial, then that on the captured data.
  double captured_typical = 0;
};

class Oracle {
 public:
  explicit Oracle(const Contest& contest);

  /// Each returns what is wrong with the variant, and leaves memory for `Stage::restore` to put back.
  std::vector<std::string> compare_on_captured_data();
  std::vector<std::string> compare_on_fresh_data();

  const Evidence& evidence(std::size_t span) const { return evidence_[span]; }
  int fresh_trials_run() const { return fresh_trials_run_; }
  /// The largest difference that was a fault.
  double max_error() const { return max_error_; }
  const SharedMemoryFiller& filler() const { return filler_; }

 private:
  class Comparison;

  const Contest& contest_;
  SharedMemoryFiller filler_;
  std::vector<Part> parts_;
  std::vector<std::size_t> watched_;  ///< The parts that are compared.
  std::vector<Evidence> evidence_;
  int fresh_trials_run_ = 0;
  double max_error_ = 0;
};

}  // namespace warpsmith
