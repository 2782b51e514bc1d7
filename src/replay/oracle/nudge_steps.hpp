// The nudges that are tried, in order, until every difference from the original is explained.
#pragma once

#include <array>

#include "replay/value_type.hpp"

namespace warpsmith {

enum class NudgePurpose {
  measure,        ///< The first difference is the sensitivity, and the second the original's rounding noise.
  find_steps,     ///< A nudge of percents shows where cancellation has left the original few correct digits.
  find_jumps,     ///< A nudge of a few roundings shows which outputs sit at a threshold.
  find_tails,     ///< With other signs, a tail that has saturated shows the size that it was computed from.
  variant_noise,  ///< As `measure`, on the variant, which may sum in a noisier order.
};

/// One step of the search for reasons to clear the suspects. The shift is for f32.
struct NudgeStep {
  NudgePurpose purpose;
  int shift;
  bool by_value;
};

/// A nudge of 2^10 places is too small for curvature to matter, yet changes how a long sum is rounded.
inline constexpr std::array<NudgeStep, 14> nudge_steps{{{NudgePurpose::measure, 10, false},
                                                        {NudgePurpose::measure, 10, true},
                                                        {NudgePurpose::find_steps, 17, false},
                                                        {NudgePurpose::find_jumps, 5, true},
                                                        {NudgePurpose::measure, 13, false},
                                                        {NudgePurpose::measure, 10, false},
                                                        {NudgePurpose::measure, 13, true},
                                                        {NudgePurpose::find_steps, 17, true},
                                                        {NudgePurpose::find_jumps, 6, true},
                                                        {NudgePurpose::measure, 10, false},
                                                        {NudgePurpose::measure, 13, false},
                                                        {NudgePurpose::find_jumps, 5, true},
                                                        {NudgePurpose::measure, 8, false},
                                                        {NudgePurpose::measure, 12, false}}};
/// After these, every kind of step has had a turn.
inline constexpr std::size_t first_round_steps = 5;

inline int shift_for(const NudgeStep& step, const ValueType& type) {
  if (type.bytes < 4) return step.purpose == NudgePurpose::find_steps && type.bytes == 2 ? 2 : 0;
  return step.shift + (type.bytes == 4 || step.purpose == NudgePurpose::find_jumps ? 0
                       : step.purpose == NudgePurpose::find_steps                  ? 29
                                                                                   : 12);
}

}  // namespace warpsmith
