#include "results/join.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/quantities.hpp"
#include "base/text/strings.hpp"
#include "problem/list.hpp"

namespace warpsmith {
namespace {

using CaseKey = std::pair<std::string_view, int>;
using CaseRecords = std::vector<const CaseRecord*>;

struct Finished {
  std::size_t file;
  CaseRecords records;
};

/// A number of cases, and the first for an example.
struct CaseTally {
  std::int64_t count = 0;
  std::string_view first;

  void add(std::string_view name, std::int64_t more) {
    if (count == 0) first = name;
    count += more;
  }
  std::string text() const {
    return fmt::format("{}, such as '{}'", counted(count, "case"), excerpt(first, 200));
  }
};

Shard shard_of(const NamedShard& file) { return file.sweep.plan.shard.value_or(Shard()); }

void require_alike(const NamedShard& first, const NamedShard& other) {
  if (other.sweep.plan.command.empty()) {
    fail(ErrorKind::bad_input,
         "{} does not say which sweep it is part of; give the JSON or the --store file of a run with --shard",
         other.name);
  }
  std::vector<std::string> differences = sweep_differences(first.sweep, other.sweep);
  const char* remedy = differences.empty() ? "give the shards of one split, and no earlier merge of them"
                                           : "run one of them again as the other was run";
  if (shard_of(first).count != shard_of(other).count)
    differences.push_back(fmt::format("shards: {} against {}", shard_of(first).count, shard_of(other).count));
  if (differences.empty()) return;
  fail(ErrorKind::bad_input, "{} and {} are not of one sweep; {}\n  {}", first.name, other.name, remedy,
       join(differences, "\n  "));
}

std::map<CaseKey, CaseRecords> cases_in(const NamedShard& file) {
  const SweepPlan& plan = file.sweep.plan;
  std::set<std::string_view> names;
  for (const PlannedCase& each : plan.cases) names.insert(each.name);
  std::map<CaseKey, CaseRecords> cases;
  std::set<std::pair<CaseKey, std::string_view>> seen;
  for (const CaseRecord& record : file.sweep.records) {
    if (!seen.insert({{record.problem, record.round}, record.provider}).second) {
      fail(ErrorKind::bad_input, "{} has a result twice, for '{}'; run that shard again", file.name,
           excerpt(record.problem, 200));
    }
    if (!names.contains(record.problem) || record.round < 1 || record.round > plan.rounds) {
      fail(ErrorKind::bad_input, "{} has a result that is not in its plan, for '{}'; run that shard again",
           file.name, excerpt(record.problem, 200));
    }
    cases[{record.problem, record.round}].push_back(&record);
  }
  return cases;
}

/// A report's record has keys that the store's lacks, so only those that both have count.
bool is_same_record(const CaseRecord* one, const CaseRecord* other) {
  const Json first = Json::parse(one->json);
  const Json second = Json::parse(other->json);
  for (const auto& [key, value] : first.items()) {
    if (second.contains(key) && second[key] != value) return false;
  }
  return true;
}

std::vector<std::string> gaps(const std::vector<NamedShard>& shards,
                              const std::map<CaseKey, Finished>& finished) {
  const SweepPlan& plan = shards.front().sweep.plan;
  std::map<std::string_view, int> rounds_done;
  for (const auto& [key, records] : finished) ++rounds_done[key.first];
  std::map<int, CaseTally> lacking;
  for (const PlannedCase& each : plan.cases) {
    if (const int left = plan.rounds - rounds_done[each.name]; left > 0)
      lacking[each.shard].add(each.name, left);
  }
  std::vector<std::string> lines;
  for (const auto& [index, tally] : lacking) {
    const Shard shard{index, shard_of(shards.front()).count};
    const auto file = std::ranges::find(shards, shard, shard_of);
    lines.push_back(file == shards.end()
                        ? fmt::format("shard {} is missing, with {}", to_text(shard), tally.text())
                        : fmt::format("shard {} in {} is missing {}; finish it with --resume", to_text(shard),
                                      file->name, tally.text()));
  }
  return lines;
}

/// ROCm's second library runs only where the first one cannot.
bool is_stand_in(const CaseRecord* record, const CaseRecords& of_case) {
  return record->is_baseline && std::ranges::any_of(of_case, [record](const CaseRecord* other) {
           return other != record && other->is_baseline && other->status == name(Status::unsupported);
         });
}

/// A case must have the providers that the others have, but a library only for its kind of problem.
std::vector<std::string> absent_providers(const std::vector<NamedShard>& shards,
                                          const std::map<CaseKey, Finished>& finished) {
  std::map<std::string_view, std::set<std::string_view>> by_kind;
  std::set<std::string_view> for_all;
  const auto expected = [&](const CaseKey& key) -> auto& { return by_kind[kind_of_line(key.first)]; };
  for (const auto& [key, kept] : finished) {
    for (const CaseRecord* record : kept.records) {
      if (!is_stand_in(record, kept.records)) expected(key).insert(record->provider);
      if (!record->is_baseline) for_all.insert(record->provider);
    }
  }
  for (auto& [kind, providers] : by_kind) providers.insert(for_all.begin(), for_all.end());
  std::map<std::pair<std::size_t, std::string_view>, CaseTally> lacking;
  for (const auto& [key, kept] : finished) {
    for (const std::string_view provider : expected(key)) {
      if (std::ranges::count(kept.records, provider, &CaseRecord::provider) == 0)
        lacking[{kept.file, provider}].add(key.first, 1);
    }
  }
  std::vector<std::string> lines;
  for (const auto& [where, tally] : lacking) {
    const NamedShard& file = shards[where.first];
    lines.push_back(fmt::format("shard {} in {} has no result of {} for {}; run that shard again",
                                to_text(shard_of(file)), file.name, excerpt(where.second), tally.text()));
  }
  return lines;
}

}  // namespace

JoinedSweep join_shards(const std::vector<NamedShard>& shards) {
  JoinedSweep joined;
  StoredSweep& whole = joined.sweep;
  whole.run = shards.at(0).sweep.run;
  whole.plan = shards[0].sweep.plan;
  std::map<CaseKey, Finished> finished;
  std::map<std::pair<std::size_t, std::size_t>, CaseTally> conflicts;
  for (std::size_t i = 0; i < shards.size(); ++i) {
    require_alike(shards[0], shards[i]);
    const RunInfo& run = shards[i].sweep.run;
    add_card(whole.run, run.device);
    if (Omissions{whole.plan.damaged}.is_complete() && !shards[i].sweep.plan.damaged.lines.empty())
      whole.plan.damaged = shards[i].sweep.plan.damaged;
    whole.run.started_at = std::min(whole.run.started_at, run.started_at);
    for (const auto& [key, records] : cases_in(shards[i])) {
      const auto [kept, is_new] = finished.try_emplace(key, Finished{i, records});
      if (!is_new && !std::ranges::equal(kept->second.records, records, is_same_record))
        conflicts[{kept->second.file, i}].add(key.first, 1);
    }
  }

  joined.faults = gaps(shards, finished);
  std::ranges::move(absent_providers(shards, finished), std::back_inserter(joined.faults));
  for (const auto& [files, tally] : conflicts) {
    joined.faults.push_back(fmt::format("shard {}: {} and {} conflict on {}; leave one of them out",
                                        to_text(shard_of(shards[files.second])), shards[files.first].name,
                                        shards[files.second].name, tally.text()));
  }
  for (const auto& [key, kept] : finished) {
    for (const CaseRecord* record : kept.records) whole.records.push_back(*record);
  }
  whole.plan.shard.reset();
  for (PlannedCase& each : whole.plan.cases) each.shard = 1;
  sort_records(whole);
  return joined;
}

}  // namespace warpsmith
