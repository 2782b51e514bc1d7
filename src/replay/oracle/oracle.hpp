// Judges a variant by what the original computes from the same inputs: the captured ones, then fresh ones.
#pragma once

#include <string>
#include <vector>

#include "replay/oracle/trial_comparison.hpp"

namespace warpsmith {

class Oracle {
 public:
  explicit Oracle(const Contest& contest);

  /// Each returns what is wrong with the variant, and leaves memory for `Stage::restore` to put back.
  std::vector<std::string> compare_on_captured_data();
  std::vector<std::string> compare_on_fresh_data();
  /// For a variant that does not match the program: what it reads that it should not, if anything.
  std::string find_cause();

  const Evidence& evidence(std::size_t span) const { return state_.evidence[span]; }
  int fresh_trials_run() const { return fresh_trials_run_; }
  /// The largest difference that was a fault.
  double max_error() const { return state_.max_error; }
  const SharedMemoryFiller& filler() const { return state_.filler; }

 private:
  OracleState state_;
  int fresh_trials_run_ = 0;
};

}  // namespace warpsmith
