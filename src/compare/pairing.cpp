#include "compare/pairing.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/error.hpp"
#include "base/gpu/kernel_name.hpp"
#include "base/text/printable.hpp"
#include "base/text/quantities.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

using Names = std::set<std::string>;
using Key = std::tuple<std::string, std::string, std::string>;  ///< Problem, instance and split.

Names field_names(const Run& run) {
  Names names;
  for (const Record& record : run.records) {
    for (const auto& field : record.fields) names.insert(field.first);
  }
  return names;
}

/// The columns that only one of two tables has.
Names unshared_fields(const Run& baseline, const Run& candidate) {
  Names unshared;
  if (baseline.format != candidate.format) return unshared;
  std::ranges::set_symmetric_difference(field_names(baseline), field_names(candidate),
                                        std::inserter(unshared, unshared.end()));
  return unshared;
}

Key key_of(const Record& record, const Names& ignored) {
  std::string problem = record.problem;
  for (const auto& [name, value] : record.fields) {
    if (!ignored.contains(name)) problem += fmt::format("{}{}={}", problem.empty() ? "" : " ", name, value);
  }
  return {problem, record.instance, record.split};
}

std::string key_text(const Key& key) {
  std::vector<std::string> parts{std::get<0>(key), std::get<1>(key), std::get<2>(key)};
  std::erase(parts, "");
  return parts.empty() ? "(unnamed)" : join(parts, " | ");
}

bool is_unsupported(const Record* record) { return record->status == Status::unsupported; }

/// ckProfiler says that an instance is unsupported without naming the split, and may say so many times.
void add_unsupported_splits(std::vector<MatchedCase>& groups, const std::map<Key, std::size_t>& positions) {
  for (MatchedCase& group : groups) {
    if (group.any().split.empty() || group.baseline.empty() == group.candidate.empty()) continue;
    const auto whole = positions.find({group.problem, group.any().instance, ""});
    if (whole == positions.end()) continue;
    const auto side = group.baseline.empty() ? &MatchedCase::baseline : &MatchedCase::candidate;
    const std::vector<const Record*>& unsplit = groups[whole->second].*side;
    if (unsplit.empty() || !std::ranges::all_of(unsplit, is_unsupported)) continue;
    (group.*side).assign(group.baseline.size() + group.candidate.size(), unsplit.front());
  }
  // Such a line adds nothing where the instance is not timed on either side.
  std::erase_if(groups, [](const MatchedCase& group) {
    return group.any().round == 0 && (group.baseline.empty() || group.candidate.empty()) &&
           group.any().reason.empty() && std::ranges::all_of(group.baseline, is_unsupported) &&
           std::ranges::all_of(group.candidate, is_unsupported);
  });
}

void add_by_order(std::vector<MatchedCase>& matches, const MatchedCase& group, const Run& baseline,
                  const Run& candidate) {
  const std::size_t before = group.baseline.size();
  const std::size_t after = group.candidate.size();
  if (before != after && before > 0 && after > 0) {
    fail(ErrorKind::bad_input,
         "'{}' occurs {} in {} and {} in {}. Nothing but their order tells these records apart, so they "
         "cannot be paired; run the same list for both, or keep the lines that name each problem",
         excerpt(group.key, 200), counted(static_cast<std::int64_t>(before), "time"), baseline.name,
         counted(static_cast<std::int64_t>(after), "time"), candidate.name);
  }
  for (std::size_t i = 0; i < std::max(before, after); ++i) {
    MatchedCase& match = matches.emplace_back(
        MatchedCase{fmt::format("{} #{}", group.key, i + 1), group.problem, static_cast<int>(i + 1)});
    if (i < before) match.baseline = {group.baseline[i]};
    if (i < after) match.candidate = {group.candidate[i]};
  }
}

/// What `--kernel` can call a record, the usual name first.
std::vector<std::string> kernel_names(const Record& record) {
  const std::string& own = record.instance.empty() ? record.problem : record.instance;
  const auto stem = [](std::string_view name) { return std::string(trim(name.substr(0, name.find('<')))); };
  if (record.instance == "best") return {stem(record.config), record.config};
  return {stem(own), own, stem(record.label), record.label, stem(qualified_kernel_name(own))};
}

}  // namespace

std::vector<MatchedCase> match_runs(const Run& baseline, const Run& candidate,
                                    std::vector<std::string>& notes) {
  const Names ignored = unshared_fields(baseline, candidate);
  if (!ignored.empty()) {
    notes.push_back("These columns are in only one file, and so are not part of the key: " +
                    join({ignored.begin(), ignored.end()}, ", ") + ".");
  }
  std::vector<MatchedCase> groups;
  std::map<Key, std::size_t> positions;
  for (const auto& [run, side] :
       {std::pair{&baseline, &MatchedCase::baseline}, {&candidate, &MatchedCase::candidate}}) {
    for (const Record& record : run->records) {
      const auto [found, is_new] = positions.emplace(key_of(record, ignored), groups.size());
      if (is_new) groups.push_back({key_text(found->first), std::get<0>(found->first)});
      (groups[found->second].*side).push_back(&record);
    }
  }
  add_unsupported_splits(groups, positions);

  std::vector<MatchedCase> matches;
  for (MatchedCase& group : groups) {
    const bool never_ran = std::ranges::all_of(group.baseline, is_unsupported) &&
                           std::ranges::all_of(group.candidate, is_unsupported);
    if (group.any().round > 0 || never_ran || std::max(group.baseline.size(), group.candidate.size()) == 1) {
      matches.push_back(std::move(group));
    } else {
      add_by_order(matches, group, baseline, candidate);
    }
  }
  if (const auto ordered =
          std::ranges::count_if(matches, [](const MatchedCase& one) { return one.occurrence > 0; })) {
    notes.push_back(
        fmt::format("{} are paired by order of occurrence, since the files do not tell their problems apart.",
                    counted(ordered, "case")));
  }
  return matches;
}

void keep_kernel(Run& baseline, Run& candidate, const std::string& kernel) {
  Names others;
  for (Run* run : {&baseline, &candidate}) {
    std::erase_if(run->records, [&](const Record& record) {
      const std::vector<std::string> names = kernel_names(record);
      if (std::ranges::find(names, kernel) != names.end()) return false;
      if (!names.front().empty()) others.insert(names.front());
      return true;
    });
  }
  if (baseline.records.empty() && candidate.records.empty()) {
    fail(ErrorKind::bad_input, "--kernel '{}' matches nothing; the kernels are: {}", excerpt(kernel),
         some_of({others.begin(), others.end()}));
  }
}

std::string some_of(const std::vector<std::string>& names) {
  constexpr std::size_t most = 20;
  std::string text = names.empty() ? "none" : "";
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i) text += "\n  " + excerpt(names[i], 160);
  return names.size() > most ? fmt::format("{}\n  and {} more", text, names.size() - most) : text;
}

}  // namespace warpsmith
