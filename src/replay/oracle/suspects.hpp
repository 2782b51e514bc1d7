// The elements in which a variant differs from the original by more than their last few bits. Each is cleared
// once nudged runs show that its difference is what rounding does to that element. docs/reference/validate.md
// gives the rules and their reasons.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "replay/oracle/nudge_steps.hpp"

namespace warpsmith {

/// What is known of a buffer's outputs before any nudge.
struct OutputScale {
  const ValueType* type = nullptr;
  double typical = 0;   ///< Nine in ten of its nonzero magnitudes are smaller.
  double absolute = 0;  ///< These two are a tolerance that every element has, such as the user's.
  double relative = 0;
};

/// Two runs on inputs that are nudged in opposite directions.
struct NudgePair {
  NudgePurpose purpose;
  const ValueType* input_type;
  int shift;
};

struct Suspect {
  std::uint32_t index;  ///< In its piece.
  double expected;
  double actual;
  double tolerance;  ///< Without the noise.
  bool is_small_update = false;
  bool is_at_jump = false;  ///< The original gives `actual` too, after a nudge of a few roundings.
  double sensitivity = 0;
  double noise = 0;
  double variant_noise = 0;
  double first_of_pair = 0;

  double error() const;
  double allowed() const;
};

/// Those of one piece of a buffer.
class Suspects {
 public:
  /// `before` is the piece's input if the original updates it in place, and else empty. Where the original's
  /// result is not finite, the data has left its domain and nothing is asked of the variant.
  Suspects(const OutputScale& scale, std::string_view expected, std::string_view actual,
           std::string_view before);

  const std::vector<Suspect>& list() const { return suspects_; }
  /// Whether there were too many to keep, so that only the worst are listed.
  bool is_partial() const { return is_partial_; }
  /// The largest difference among the elements that have passed.
  double accepted_error() const { return accepted_error_; }

  /// Takes a second run of the original on the same data. Returns false if more than its rounding changed.
  bool take_repeat(std::string_view output);
  void take_first(std::string_view output);
  void take_second(std::string_view output, const NudgePair& pair);
  /// Gives every element this tolerance at least.
  void allow(double absolute, double relative);
  void dismiss() { suspects_.clear(); }
  void keep_only_hopeless();

  /// Whether the variant's own rounding noise could still clear them all.
  bool are_within_noise_limit() const;
  /// Whether they all differ by less than a rounding of the buffer's typical values could.
  bool are_negligible() const;
  /// How many are so far off that no further nudge will clear them.
  std::int64_t count_hopeless() const;

 private:
  double value_at(std::string_view data, const Suspect& suspect) const;
  double rounding_floor(const ValueType& input_type) const;
  bool is_jump(double centre, double one, double other, double floor) const;
  bool is_hopeless(const Suspect& suspect) const;
  void weigh(Suspect& suspect, double second, const NudgePair& pair) const;
  void clear_those_within_tolerance();

  OutputScale scale_;
  std::vector<Suspect> suspects_;
  bool is_partial_ = false;
  double accepted_error_ = 0;
};

/// The magnitude that nine in ten of the finite, nonzero numbers in these pieces are below; 0 for none.
double typical_magnitude(const ValueType& type, const std::vector<std::string_view>& pieces);

}  // namespace warpsmith
