// Compares a variant with the original on one set of inputs, with a tolerance for each element.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "replay/judge.hpp"
#include "replay/oracle/trial_inputs.hpp"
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

/// What all trials of one variant share.
struct OracleState {
  const Contest& contest;
  SharedMemoryFiller filler;
  std::vector<Evidence> evidence;
  std::vector<Part> parts;
  std::vector<std::size_t> watched;  ///< The parts that are compared.
  double max_error = 0;              ///< The largest difference that was a fault.
};

struct TrialKind {
  Draw draw;
  std::uint8_t litter;
  std::string_view data;  ///< For messages.

  std::string stage_name() const;
};

/// Returns what is wrong with the variant.
std::vector<std::string> compare_on(OracleState& state, const TrialKind& kind);

/// Says what a wrong variant reads that it should not; empty if its results depend on no such bytes.
std::string find_cause_on(OracleState& state, const TrialKind& kind);

}  // namespace warpsmith
