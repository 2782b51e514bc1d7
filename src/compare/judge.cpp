#include "compare/judge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text/quantities.hpp"
#include "results/summary.hpp"

namespace warpsmith {
namespace {

using Rounds = std::vector<const Record*>;

/// Keeps a change of exactly the threshold from being judged by its rounding error.
constexpr double rounding = 1e-9;

Rounds ok_rounds(Rounds rounds) {
  std::erase_if(rounds, [](const Record* round) { return round->status != Status::ok; });
  return rounds;
}

std::optional<Side> side_of(const Rounds& rounds) {
  if (rounds.empty()) return std::nullopt;
  const Record& deciding = *std::ranges::min(rounds, {}, [](const Record* one) { return rank(one->status); });
  Side side{deciding.status, deciding.reason, deciding.config};
  if (side.status != Status::ok) return side;
  std::vector<double> times;
  std::vector<double> rates;
  for (const Record* round : ok_rounds(rounds)) {
    ++side.rounds;
    if (!round->times_ns.empty()) times.push_back(median(round->times_ns));
    if (round->tflops) rates.push_back(*round->tflops);
  }
  const auto centre = [](const auto& values) {
    return values.size() > 1 ? geometric_mean(values) : values[0];
  };
  if (!times.empty()) side.time_ns = centre(times);
  if (!rates.empty()) side.tflops = centre(rates);
  return side;
}

/// Each round's cost: a time, or what is proportional to one.
std::vector<Level> levels_of(const Rounds& rounds, bool by_rate) {
  std::vector<Level> levels;
  for (const Record* round : ok_rounds(rounds)) {
    if (!round->times_of_vendor.empty()) {
      levels.push_back(level_of(round->times_of_vendor));
    } else {
      levels.push_back(by_rate ? Level{1 / *round->tflops} : level_of(round->times_ns));
      if (round->noise) levels.back().noise = round->noise;
    }
  }
  return levels;
}

std::optional<Ratio> measured_ratio(const MatchedCase& match, const Pair& pair, bool judges_rates) {
  if (!pair.baseline || !pair.candidate) return std::nullopt;
  const bool has_rates = pair.baseline->tflops && pair.candidate->tflops;
  const bool has_times = pair.baseline->time_ns && pair.candidate->time_ns;
  if (!has_rates && !has_times) return std::nullopt;
  const bool by_rate = has_rates && (judges_rates || !has_times);
  return ratio_of(levels_of(match.baseline, by_rate), levels_of(match.candidate, by_rate));
}

std::string status_text(const Side& side) {
  return std::string(name(side.status)) + (side.reason.empty() ? "" : ": " + side.reason);
}

std::string why_no_ratio(const Side& baseline, const Side& candidate) {
  const bool is_before = baseline.status == Status::disturbed;
  const Side& side = is_before ? baseline : candidate;
  if (side.status == Status::ok) return "one run has only a time, and the other only a rate";
  if (side.reason == no_vendor_time) return side.reason;
  return fmt::format("the {} is {}; run it again", is_before ? "baseline" : "candidate", status_text(side));
}

void judge_statuses(Pair& pair) {
  const bool was_wrong = pair.baseline && pair.baseline->status == Status::wrong;
  const bool is_wrong = pair.candidate && pair.candidate->status == Status::wrong;
  const auto has_failed = [](const std::optional<Side>& side) { return side && is_failure(side->status); };
  if ((ran(pair.baseline) && !ran(pair.candidate)) || (is_wrong && !was_wrong) ||
      (has_failed(pair.candidate) && !has_failed(pair.baseline))) {
    pair.verdict = PairVerdict::slower;
    pair.reason = pair.candidate ? "now " + status_text(*pair.candidate) : "missing from the candidate";
  } else if (ran(pair.baseline) && ran(pair.candidate)) {
    pair.verdict = PairVerdict::unclear;
    pair.reason = why_no_ratio(*pair.baseline, *pair.candidate);
  } else if (pair.baseline && ran(pair.candidate)) {
    pair.verdict = PairVerdict::faster;
    pair.reason = "was " + status_text(*pair.baseline);
  }
}

/// `room` is the half-width that would decide the verdict, if the ratio stayed where it is.
std::string what_would_settle(const Ratio& ratio, double room, int rounds, std::size_t comparisons) {
  if (!ratio.drift) {
    const double factor = std::ceil(std::pow(half_width(*ratio.noise, comparisons) / room, 2));
    if (factor <= 100) return fmt::format("about {:.0f} times as many samples would settle it", factor);
  } else if (const std::optional<int> needed = rounds_needed(*ratio.drift, room, comparisons)) {
    return fmt::format("about {} rounds a side would settle it", std::max(*needed, rounds + 1));
  }
  return "too noisy or too near the threshold to settle; use a quieter device or another --threshold";
}

/// A change counts if it is past the threshold and its interval leaves out no change at all.
void judge_ratio(Pair& pair, const Ratio& ratio, double threshold_percent, std::size_t comparisons) {
  const double limit = std::log1p(threshold_percent / 100) + rounding;
  const double change = std::abs(std::log(ratio.value));
  const double width = ratio.noise ? half_width(*ratio.noise, comparisons) : 0;
  pair.speedup = ratio.value;
  if (ratio.noise) {
    const double factor = std::exp(std::min(width, 20.0));
    pair.interval = {ratio.value, ratio.value / factor, ratio.value * factor};
  }
  if (change > limit && change > width) {
    pair.verdict = ratio.value < 1 ? PairVerdict::slower : PairVerdict::faster;
  } else if (change + width > limit) {
    pair.verdict = PairVerdict::unclear;
    pair.reason = what_would_settle(ratio, change > limit ? change : limit - change,
                                    std::min(pair.baseline->rounds, pair.candidate->rounds), comparisons);
  }
}

void explain_noise(const std::vector<std::optional<Ratio>>& ratios, std::vector<std::string>& notes) {
  std::int64_t across_rounds = 0;
  std::int64_t one_round = 0;
  std::int64_t single = 0;
  for (const std::optional<Ratio>& ratio : ratios) {
    if (ratio) ++(ratio->drift ? across_rounds : ratio->noise ? one_round : single);
  }
  if (across_rounds + one_round > 0) {
    notes.push_back(fmt::format("Intervals are at 95%, corrected for {}{}.",
                                counted(across_rounds + one_round, "comparison"),
                                one_round == 0 ? ", and allow for drift between rounds" : ""));
  }
  if (one_round > 0) {
    notes.push_back(
        fmt::format("Drift between processes is unknown for {} with one round a side, whose intervals cover "
                    "only the noise within a run. For a benchmark, 'warpsmith bench --rounds 8' measures it.",
                    counted(one_round, "pair")));
  }
  if (single > 0) {
    notes.push_back(
        fmt::format("Noise is unknown for {} with a single value, so the threshold alone decides.",
                    counted(single, "pair")));
  }
}

}  // namespace

std::vector<Pair> judge(const std::vector<MatchedCase>& matches, bool judges_rates, double threshold_percent,
                        std::vector<std::string>& notes) {
  std::vector<Pair> pairs;
  std::vector<std::optional<Ratio>> ratios;
  std::size_t comparisons = 0;
  for (const MatchedCase& match : matches) {
    const Record& record = match.any();
    const bool is_unsplit = record.split.empty() && !match.candidate.empty();
    pairs.push_back({.key = match.key,
                     .problem = match.problem,
                     .label = record.label.empty() ? match.problem : record.label,
                     .instance = record.instance,
                     .split = is_unsplit ? match.candidate.front()->split : record.split,
                     .occurrence = match.occurrence,
                     .is_total = record.is_total,
                     .is_step = record.is_step,
                     .baseline = side_of(match.baseline),
                     .candidate = side_of(match.candidate)});
    ratios.push_back(measured_ratio(match, pairs.back(), judges_rates));
    if (ratios.back() && ratios.back()->noise) ++comparisons;
  }
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (ratios[i]) {
      judge_ratio(pairs[i], *ratios[i], threshold_percent, comparisons);
    } else {
      judge_statuses(pairs[i]);
    }
  }
  explain_noise(ratios, notes);
  return pairs;
}

}  // namespace warpsmith
