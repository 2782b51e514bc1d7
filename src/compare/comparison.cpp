#include "compare/comparison.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/quantities.hpp"
#include "base/text/strings.hpp"
#include "compare/judge.hpp"
#include "compare/spread.hpp"

namespace warpsmith {
namespace {

bool is_provider(const Record& record, const std::string& provider) {
  const std::string own = to_lower(record.instance);
  const std::string wanted = to_lower(trim(provider));
  return own == wanted || own.starts_with(wanted + ":") || (wanted == "vendor" && record.is_vendor);
}

void require_providers(const std::vector<MatchedCase>& matches, const std::vector<std::string>& providers) {
  for (const std::string& provider : providers) {
    if (std::ranges::any_of(matches,
                            [&](const MatchedCase& match) { return is_provider(match.any(), provider); }))
      continue;
    std::set<std::string> names;
    for (const MatchedCase& match : matches) names.insert(match.any().instance);
    names.erase("");
    fail(ErrorKind::bad_input, "--provider '{}' matches nothing; the providers are: {}", excerpt(provider),
         some_of({names.begin(), names.end()}));
  }
}

/// A small kernel's times by the two methods can differ by a half.
void require_one_method(const Run& baseline, const Run& candidate) {
  if (baseline.timing_method.empty() || candidate.timing_method.empty() ||
      baseline.timing_method == candidate.timing_method)
    return;
  fail(ErrorKind::bad_input,
       "{} has {} times and {} has {} times, which cannot be compared; measure both with --back-to-back, or "
       "both "
       "without it",
       baseline.name, excerpt(baseline.timing_method), candidate.name, excerpt(candidate.timing_method));
}

void require_common_cases(const std::vector<MatchedCase>& matches, const Run& baseline,
                          const Run& candidate) {
  std::vector<std::string> before;
  std::vector<std::string> after;
  for (const MatchedCase& match : matches) {
    if (!match.baseline.empty() && !match.candidate.empty()) return;
    (match.baseline.empty() ? after : before).push_back(match.key);
  }
  fail(ErrorKind::bad_input, "the runs have no case in common.\n{} ({}) has: {}\n{} ({}) has: {}",
       baseline.name, baseline.format, some_of(before), candidate.name, candidate.format, some_of(after));
}

/// A gate must not pass for having judged nothing. `gated` are the cases that it is on.
void require_verdicts(const std::vector<const Pair*>& gated, const CompareSettings& settings) {
  std::vector<std::string> cases;
  for (const Pair* pair : gated) {
    if (pair->fails || pair->is_judged()) return;
    if (!pair->candidate) continue;
    const Side& side = *pair->candidate;
    cases.push_back(fmt::format("{}: {}", side.reason.empty() ? name(side.status) : side.reason, pair->key));
  }
  fail(ErrorKind::bad_input, "no case{} that the runs share has a time in either: {}",
       settings.providers.empty() ? "" : " of " + join(settings.providers, ", "), some_of(cases));
}

/// As when every gated case was disturbed, which is no sign that nothing became slower.
void note_if_nothing_judged(const std::vector<const Pair*>& gated, Comparison& comparison) {
  const Pair* example = nullptr;
  for (const Pair* pair : gated) {
    if (pair->fails || pair->speedup || pair->verdict == PairVerdict::faster) return;
    if (example == nullptr && pair->verdict == PairVerdict::unclear) example = pair;
  }
  comparison.judged_nothing = true;
  comparison.omissions.push_back("no gated case has a time that can be judged" +
                                 (example != nullptr ? ": " + example->reason : ""));
}

/// Whether the wall times of two traces decide alone, so that their kernels are only listed. A step does. The
/// time from the first work to the last includes start-up, which can hide a slower kernel, so it decides only
/// if it became faster.
bool totals_decide(const std::vector<Pair>& cases) {
  const auto decides = [](const Pair& pair) {
    return !pair.is_total || (pair.speedup && (pair.is_step || pair.verdict == PairVerdict::faster));
  };
  return std::ranges::any_of(cases, &Pair::is_total) && std::ranges::all_of(cases, decides);
}

void add_remarks(Comparison& comparison, const Run& run, bool is_candidate) {
  const auto add = [&](const std::vector<std::string>& remarks, std::vector<std::string>& list) {
    for (const std::string& remark : remarks) list.push_back(run.name + ": " + remark);
  };
  add(run.warnings, comparison.notes);
  add(run.omissions, comparison.omissions);
  add(run.list_omissions, is_candidate ? comparison.omissions : comparison.notes);
}

/// These failed before, or are not gated. They would otherwise be only a key among others.
void note_other_failures(Comparison& comparison) {
  std::vector<const Pair*> cases;
  for (const auto* list : {&comparison.only_in_candidate, &comparison.timed_in_neither}) {
    for (const Pair& pair : *list) {
      if (!pair.fails && is_failure(pair.candidate->status)) cases.push_back(&pair);
    }
  }
  if (cases.empty()) return;
  comparison.notes.push_back(fmt::format(
      "{} with no time in the baseline went wrong in the candidate, such as {} ({}).",
      counted(std::ssize(cases), "case"), excerpt(cases[0]->key, 200), name(cases[0]->candidate->status)));
}

std::vector<Difference> differences(Run& baseline, Run& candidate, const std::vector<Pair>& cases) {
  add_fact(baseline, "format", baseline.format);
  add_fact(candidate, "format", candidate.format);
  for (const auto& fact : candidate.facts) baseline.facts.try_emplace(fact.first);
  std::vector<Difference> found;
  for (const auto& [what, before] : baseline.facts) {
    if (const std::string& after = candidate.facts[what]; before != after)
      found.push_back({what, before, after});
  }
  const auto changed = std::ranges::count_if(cases, [](const Pair& pair) {
    return pair.speedup && !pair.is_total && pair.baseline->config != pair.candidate->config;
  });
  if (changed > 0) found.push_back({"configuration", "", "another in " + counted(changed, "case")});
  return found;
}

/// Words such as "lda=64", and flags with their values.
std::set<std::string> terms_of(std::string_view problem) {
  std::set<std::string> terms;
  std::string flag;
  for (const std::string_view word : split(problem, ' ')) {
    if (word.starts_with('-') && flag.empty()) {
      flag = std::string(word) + ' ';
    } else {
      terms.insert(std::exchange(flag, "") + std::string(word));
    }
  }
  return terms;
}

/// Where unlike problems have one label, each gets the terms in which they differ.
void tell_labels_apart(std::vector<Pair>& cases) {
  std::map<std::string, std::set<std::string>> problems;
  for (const Pair& pair : cases) problems[pair.label].insert(pair.problem);
  std::map<std::string, std::map<std::string, std::size_t>> uses;  // By label, then by term.
  for (const auto& [label, alike] : problems) {
    if (alike.size() == 1) continue;
    for (const std::string& problem : alike) {
      for (const std::string& term : terms_of(problem)) ++uses[label][term];
    }
  }
  for (Pair& pair : cases) {
    const std::string label = pair.label;
    if (!uses.contains(label)) continue;
    for (const std::string& term : terms_of(pair.problem)) {
      if (uses[label][term] < problems[label].size()) pair.label += ' ' + term;
    }
  }
}

std::vector<Pair>& list_for(Comparison& comparison, const Pair& pair) {
  if (!pair.candidate) return comparison.only_in_baseline;
  if (!pair.baseline) return comparison.only_in_candidate;
  return pair.is_judged() ? comparison.pairs : comparison.timed_in_neither;
}

}  // namespace

std::string_view name(PairVerdict verdict) {
  constexpr std::array<std::string_view, 4> names{"slower", "unclear", "faster", "same"};
  return names.at(static_cast<std::size_t>(verdict));
}

bool Pair::is_judged() const {
  return (baseline && candidate && (ran(baseline) || ran(candidate))) || verdict == PairVerdict::slower;
}

std::vector<const Pair*> Comparison::failures() const {
  std::vector<const Pair*> failed;
  for (const std::vector<Pair>* list : {&pairs, &only_in_baseline, &only_in_candidate}) {
    for (const Pair& pair : *list) {
      if (pair.fails) failed.push_back(&pair);
    }
  }
  return failed;
}

const Pair* Comparison::step() const {
  const Pair* slowest = nullptr;
  for (const Pair& pair : pairs) {
    if (pair.is_step && pair.speedup && (slowest == nullptr || pair.speedup < slowest->speedup))
      slowest = &pair;
  }
  return slowest;
}

std::int64_t Comparison::count(PairVerdict verdict) const {
  return std::ranges::count(pairs, verdict, &Pair::verdict);
}

Comparison compare_runs(Run baseline, Run candidate, const CompareSettings& settings) {
  Comparison comparison{settings, baseline.name, candidate.name, candidate.format};
  require_one_method(baseline, candidate);
  for (Run* run : {&baseline, &candidate}) {
    if (run->records.empty()) fail(ErrorKind::bad_input, "{} ({}) holds no results", run->name, run->format);
    if (settings.relative_to_vendor) relate_to_vendor(*run);
    add_remarks(comparison, *run, run == &candidate);
  }
  if (!settings.kernel.empty()) keep_kernel(baseline, candidate, settings.kernel);
  const std::vector<MatchedCase> matches = match_runs(baseline, candidate, comparison.notes);
  require_common_cases(matches, baseline, candidate);
  require_providers(matches, settings.providers);

  std::vector<Pair> cases =
      judge(matches, baseline.judges_rates, settings.threshold_percent, comparison.notes);
  tell_labels_apart(cases);
  if (!settings.relative_to_vendor) comparison.best_instances = best_instances(cases);
  comparison.differences = differences(baseline, candidate, cases);
  const bool has_total = std::ranges::any_of(
      cases, [](const Pair& one) { return one.is_total && one.baseline && one.candidate; });
  const bool only_totals = totals_decide(cases);
  std::vector<const Pair*> gated;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    Pair& pair = cases[i];
    const auto is_its = [&](const std::string& provider) { return is_provider(matches[i].any(), provider); };
    // A kernel that was fused or renamed is gone from a trace, and the wall time says whether that hurt.
    if (has_total && !pair.candidate && !pair.is_total) pair.verdict = PairVerdict::same;
    const bool is_gated = (pair.is_total || !only_totals) &&
                          (settings.providers.empty() || std::ranges::any_of(settings.providers, is_its));
    pair.fails = is_gated && (pair.verdict == PairVerdict::slower ||
                              (pair.verdict == PairVerdict::unclear && settings.fail_on_unclear));
    if (is_gated) gated.push_back(&pair);
  }
  require_verdicts(gated, settings);
  note_if_nothing_judged(gated, comparison);
  for (Pair& pair : cases) list_for(comparison, pair).push_back(std::move(pair));
  note_other_failures(comparison);
  comparison.spread = distribution_of(comparison.pairs);
  if (std::ranges::any_of(baseline.records, &Record::is_vendor))
    comparison.geomean_by_provider = geomean_by_instance(comparison.pairs);
  return comparison;
}

}  // namespace warpsmith
