#include "replay/judge.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace warpsmith {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// Another rounding can lose a small update by chance, but not this many in a row. At the end of a buffer,
/// where a tail is skipped, even one counts.
constexpr std::int64_t skipped_run = 8;

/// The elements that fail in one way, and the worst of them.
struct Faults {
  std::int64_t count = 0;
  std::int64_t index = 0;
  double actual = 0;
  double expected = 0;
  double error = -1;

  void add(const Faults& one) {
    const std::int64_t total = count + 1;
    if (one.error > error) *this = one;
    count = total;
  }
};

/// How large a buffer's outputs are, for a tolerance that suits a sum which cancels. It is their root mean
/// square, unless the small ones show that masks or outliers have inflated that.
class Magnitudes {
 public:
  void add(double value) {
    if (value == 0 || !std::isfinite(value * value)) return;
    squares_ += value * value;
    ++count_;
    ++by_exponent_[static_cast<std::size_t>(std::ilogb(value) - least_exponent)];
  }

  double typical() const {
    // Of normally distributed values, the smallest 64th are within a 50th of the root mean square.
    constexpr double share = 64;
    double seen = 0;
    for (int exponent = least_exponent; const double count : by_exponent_) {
      seen += count;
      ++exponent;
      if (seen * share > count_) return std::min(std::sqrt(squares_ / count_), std::ldexp(share, exponent));
    }
    return 0;
  }

 private:
  static constexpr int least_exponent = -1074;
  std::vector<double> by_exponent_ = std::vector<double>(2100);
  double squares_ = 0;
  double count_ = 0;
};

double distance(double actual, double expected) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected))) return 0;
  return std::isfinite(actual) && std::isfinite(expected) ? std::abs(actual - expected) : infinity;
}

class Comparison {
 public:
  /// `usage` is null for the original.
  Comparison(const Stage& stage, const MemorySpan& span, const Spread* spread, const Usage* usage,
             double accepted_error = 0)
      : stage_(stage), span_(span), spread_(spread), usage_(usage), accepted_error_(accepted_error) {
    const ValueType* known = spread != nullptr ? find_value_type(spread->type) : span.type;
    typed_ = known != nullptr && span.begin % known->bytes == 0;
    type_ = typed_ ? known : find_value_type("u8");
    size_ = static_cast<std::size_t>(type_->bytes);
  }

  Judgement judge(const StagedKernel& kernel) {
    for (const Piece& piece : pieces_of(span_)) {
      if (!stage_.may_differ(piece)) continue;
      const std::string actual = stage_.actual(kernel, piece);
      const std::string expected = stage_.expected(piece);
      if (actual == expected) continue;
      if (differing_ == 0) prepare();
      compare(piece, actual, expected);
      last_compared_ = piece.offset;
    }
    return verdict();
  }

 private:
  bool marked(std::size_t offset) const {
    const ByteMask& written = usage_->written;
    for (std::size_t i = offset; i < std::min(offset + size_, written.size()); ++i) {
      if (written[i]) return true;
    }
    return false;
  }

  /// Where the original reads what it writes, a write can leave no trace, so all between its first and
  /// last counts as output.
  bool is_output(std::size_t offset) const {
    if (usage_ == nullptr) return true;
    return usage_->kind == Usage::Kind::write_only ? marked(offset)
                                                   : offset >= first_output_ && offset <= last_output_;
  }

  void prepare() {
    Magnitudes magnitudes;
    for (const Piece& piece :
         usage_ != nullptr && !usage_->written.empty() ? pieces_of(span_) : std::vector<Piece>{}) {
      const std::string expected = stage_.expected(piece);
      for (std::size_t at = 0; at + size_ <= piece.bytes; at += size_) {
        if (!marked(piece.offset + at)) continue;
        first_output_ = std::min(first_output_, piece.offset + at);
        last_output_ = piece.offset + at;
        magnitudes.add(type_->decode(&expected[at]));
      }
    }
    if (typed_ && (usage_ != nullptr || spread_ != nullptr)) {
      rtol_ = span_.rtol.value_or(type_->default_rtol);
      tolerance_ = span_.tolerance.value_or(rtol_ * magnitudes.typical());
    }
    if (typed_ && spread_ != nullptr) tolerance_ = std::max(tolerance_, spread_->allowance());
    // Atomics in the variant round differently in each run.
    if (accepted_error_ > 0) tolerance_ = std::max(tolerance_, 4 * accepted_error_);
  }

  void compare(const Piece& piece, const std::string& actual, const std::string& expected) {
    const bool poisoned = usage_ != nullptr && usage_->kind == Usage::Kind::write_only;
    const std::string before = usage_ != nullptr && !poisoned ? stage_.before(piece) : std::string();
    for (std::size_t at = 0; at < piece.bytes; at += size_) {
      const std::size_t bytes = std::min(size_, piece.bytes - at);
      const auto same = [&](const std::string& a, const std::string& b) {
        return std::memcmp(&a[at], &b[at], bytes) == 0;
      };
      const bool untouched = !before.empty() && same(actual, before);
      if (!untouched) untouched_run_ = 0;
      if (!before.empty() && typed_ && bytes == size_ && is_output(piece.offset + at))
        weigh_update(&before[at], &expected[at], &actual[at]);
      if (same(actual, expected)) continue;
      ++differing_;
      Faults one{.index = (piece.position() - span_.origin + static_cast<std::int64_t>(at)) / type_->bytes,
                 .error = infinity};
      if (bytes == size_) {
        one.actual = type_->decode(&actual[at]);
        one.expected = type_->decode(&expected[at]);
        one.error = distance(one.actual, one.expected);
      }
      max_error_ = std::max(max_error_, one.error);
      const auto is_poison = [&] {
        return std::equal(&actual[at], &actual[at] + bytes, &expected[at],
                          [bits = poisoned_bits(span_)](char a, char b) { return (a ^ b) == bits; });
      };
      if (!is_output(piece.offset + at)) {
        stray_.add(one);
      } else if (poisoned && is_poison()) {
        unwritten_.add(one);
      } else if (untouched && one.error != 0) {
        untouched_.add(one);
        longest_untouched_run_ = std::max(longest_untouched_run_, ++untouched_run_);
        if (!passes(one)) wrong_.add(one);
      } else if (!passes(one)) {
        wrong_.add(one);
      }
    }
  }

  /// An update in place can be far smaller than the tolerance of the values that it is added to.
  void weigh_update(const char* before, const char* expected, const char* actual) {
    const double target = type_->decode(expected);
    const double update = distance(type_->decode(before), target);
    const double error = distance(type_->decode(actual), target);
    if (!std::isfinite(update * update) || !std::isfinite(error * error)) return;
    update_squares_ += update * update;
    error_squares_ += error * error;
  }

  bool passes(const Faults& one) const {
    // Bits that differ can decode alike: the two zeros, NaNs, and integers past 2^53.
    if (tolerance_ == 0 && rtol_ == 0) return usage_ != nullptr && type_->is_float() && one.error == 0;
    return one.error == 0 ||
           (one.error != infinity && one.error <= tolerance_ + rtol_ * std::abs(one.expected));
  }

  std::string describe(const Faults& faults, std::string_view what) const {
    const std::string count = fmt::format("{}: {} {}{} {}", span_.label, faults.count,
                                          typed_ ? std::string(type_->name) + " element" : "byte",
                                          faults.count == 1 ? "" : "s", what);
    return fmt::format("{}; the worst is [{}]: {:.9g}, where the program has {:.9g}", count, faults.index,
                       faults.actual, faults.expected);
  }

  Judgement verdict() const {
    Judgement judgement{.identical = differing_ == 0,
                        .max_error = differing_ > 0 && !typed_ ? infinity : max_error_};
    const std::string limits = fmt::format("{:.3g} + {:.3g} x |value|", tolerance_, rtol_);
    const bool skipped =
        longest_untouched_run_ >= skipped_run || (untouched_run_ > 0 && ends_in_last_piece());
    const bool misses_update = update_squares_ > 0 && 4 * error_squares_ > update_squares_;
    // Another rounding carries through some of a number's bytes, which then look like poison.
    const bool by_chance = !typed_ && wrong_.count > unwritten_.count;
    if (stray_.count > 0) {
      judgement.fault = describe(stray_, "changed that the original does not write");
    } else if (unwritten_.count > 0 && !by_chance) {
      judgement.fault = describe(unwritten_, "never written");
    } else if (skipped) {
      judgement.fault = describe(untouched_, "left unchanged that the original changes");
    } else if (wrong_.count > 0) {
      Faults wrong = wrong_;
      wrong.count += unwritten_.count;
      judgement.fault = describe(wrong, tolerance_ + rtol_ > 0 ? "off by more than " + limits : "different");
      if (!typed_ && usage_ != nullptr) judgement.fault += type_advice(span_);
    } else if (misses_update && !span_.tolerance && !span_.rtol) {
      judgement.fault = fmt::format(
          "{}: the errors are {:.2g} times as large as the original's update in place, although each is "
          "within {}",
          span_.label, std::sqrt(error_squares_ / update_squares_), limits);
    } else if (differing_ > 0) {
      if (misses_update) judgement.doubt = span_.label + " is updated in place by less than the tolerance";
      const bool has_own_tolerances = usage_ != nullptr && !span_.tolerance && !span_.rtol;
      judgement.remark =
          fmt::format("{}: {} {} elements differ by up to {:.3g}, within {}", span_.label, differing_,
                      type_->name, max_error_, has_own_tolerances ? "rounding" : limits);
    }
    return judgement;
  }

  /// Whether no piece that matched, and so was not compared, has a change after the last that was.
  bool ends_in_last_piece() const {
    return std::ranges::all_of(pieces_of(span_), [&](const Piece& piece) {
      return piece.offset <= last_compared_ || stage_.before(piece) == stage_.expected(piece);
    });
  }

  const Stage& stage_;
  const MemorySpan& span_;
  const Spread* spread_;
  const Usage* usage_;
  double accepted_error_;
  const ValueType* type_;
  bool typed_;
  std::size_t size_;
  std::size_t first_output_ = std::numeric_limits<std::size_t>::max();
  std::size_t last_output_ = 0;
  double tolerance_ = 0;
  double rtol_ = 0;

  std::int64_t differing_ = 0;
  double max_error_ = 0;
  Faults stray_, unwritten_, untouched_, wrong_;
  std::int64_t untouched_run_ = 0;
  std::int64_t longest_untouched_run_ = 0;
  std::size_t last_compared_ = 0;
  double update_squares_ = 0;
  double error_squares_ = 0;
};

}  // namespace

char poisoned_bits(const MemorySpan& span) {
  // The complement of an integer 0 is -1, which a variant that may be off by one can really write.
  const bool is_inexact_integer =
      span.type != nullptr && !span.type->is_float() && (span.tolerance || span.rtol);
  return static_cast<char>(is_inexact_integer ? 0xaa : 0xff);
}

Judgement judge_original(const Stage& stage, const StagedKernel& kernel, const MemorySpan& span,
                         const Spread* spread) {
  return Comparison(stage, span, spread, nullptr).judge(kernel);
}

Judgement judge_variant(const Stage& stage, const StagedKernel& kernel, const MemorySpan& span,
                        const Spread* spread, const Usage& usage, double accepted_error) {
  return Comparison(stage, span, spread, &usage, accepted_error).judge(kernel);
}

std::vector<std::string> overruns(const Stage& stage, const std::vector<MemorySpan>& spans,
                                  const std::vector<std::string>& allowed) {
  const std::vector<std::string> contents = read_guards(stage.device(), stage.guards());
  std::vector<std::string> faults;
  for (std::size_t i = 0; i < contents.size(); ++i) {
    if (contents[i] == allowed[i]) continue;
    const Guard& guard = stage.guards()[i];
    const auto nearest =
        guard.is_after ? std::prev(std::ranges::upper_bound(spans, guard.region, {}, &MemorySpan::region))
                       : std::ranges::lower_bound(spans, guard.region, {}, &MemorySpan::region);
    faults.push_back(fmt::format("{}: written {} its memory", nearest->label,
                                 guard.is_after ? "past the end of" : "before the start of"));
  }
  return faults;
}

}  // namespace warpsmith
