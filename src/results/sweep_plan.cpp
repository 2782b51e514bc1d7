#include "results/sweep_plan.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>
#include <queue>
#include <set>

#include "base/error.hpp"
#include "base/json_input.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

using Facts = std::map<std::string, std::string>;

Facts facts_of(const StoredSweep& sweep) {
  const auto& [run, plan, records] = sweep;
  Facts facts = plan.method;
  for (const auto& [library, version] : run.versions) facts["version of " + library] = version;
  facts["build"] = run.build;
  facts["device"] = run.device.name;
  facts["architecture"] = run.device.arch;
  facts["compute units"] = std::to_string(run.device.compute_units);
  facts["driver"] = run.device.driver;
  facts["caches"] = run.cache_mode;
  facts["timing method"] = run.timing_method;
  facts["--rounds"] = std::to_string(plan.rounds);
  return facts;
}

std::optional<std::string> list_difference(const SweepPlan& one, const SweepPlan& other) {
  std::map<std::string_view, std::pair<std::int64_t, std::int64_t>> counts;
  for (const PlannedCase& each : one.cases) counts[each.name].first = each.count;
  for (const PlannedCase& each : other.cases) counts[each.name].second = each.count;
  for (const auto& [name, count] : counts) {
    if (count.first == count.second) continue;
    return fmt::format("the list: '{}' has a count of {} against {}", excerpt(name, 200), count.first,
                       count.second);
  }
  return std::nullopt;
}

void add_once(std::string& list, const std::string& more) {
  for (const std::string_view item : split(more, ',')) {
    if (item.empty() || std::ranges::count(split(list, ','), item) > 0) continue;
    list += fmt::format("{}{}", list.empty() ? "" : ",", item);
  }
}

}  // namespace

Shard parse_shard(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  const std::int64_t index = parts.size() == 2 ? parse_integer(parts[0]).value_or(0) : 0;
  const std::int64_t count = parts.size() == 2 ? parse_integer(parts[1]).value_or(0) : 0;
  if (index < 1 || index > count || count > most_shards) {
    fail(ErrorKind::bad_input, "'{}' is not a shard; write I/N, as in 1/4, with I from 1 to N and N up to {}",
         excerpt(text), most_shards);
  }
  return {static_cast<int>(index), static_cast<int>(count)};
}

std::string to_text(const Shard& shard) { return fmt::format("{}/{}", shard.index, shard.count); }

std::vector<std::size_t> SweepPlan::own_cases() const {
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (!shard || cases[i].shard == shard->index) places.push_back(i);
  }
  return places;
}

void assign_shards(SweepPlan& plan, const std::vector<std::int64_t>& costs) {
  std::vector<std::size_t> order(plan.cases.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) {
    return std::pair<std::int64_t, std::string_view>(-costs.at(i), plan.cases[i].name);
  });
  using Load = std::pair<std::int64_t, int>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (int shard = 1; shard <= plan.shard.value_or(Shard()).count; ++shard) loads.emplace(0, shard);
  for (const std::size_t i : order) {
    const auto [load, shard] = loads.top();
    loads.pop();
    loads.emplace(load + costs[i], shard);
    plan.cases[i].shard = shard;
  }
}

CaseRecord case_record(const Json& json) {
  try {
    return {.problem = json.at("problem"),
            .round = json.value("round", 1),
            .provider = json.value("provider", ""),
            .status = json.value("status", ""),
            .is_baseline = json.value("is_baseline", false),
            .json = to_text(json)};
  } catch (const Json::exception&) {
    fail(ErrorKind::bad_input,
         "a result needs its problem, provider and status as text, and its round as a number");
  }
}

void sort_records(StoredSweep& sweep) {
  std::map<std::string_view, std::size_t> places;
  for (const PlannedCase& each : sweep.plan.cases) places.emplace(each.name, places.size());
  std::ranges::stable_sort(sweep.records, {}, [&](const CaseRecord& record) {
    const auto place = places.find(record.problem);
    return std::pair(record.round, place == places.end() ? places.size() : place->second);
  });
}

std::vector<std::string> sweep_differences(const StoredSweep& one, const StoredSweep& other) {
  const auto phrase = [](std::string_view what, std::string_view first, std::string_view second) {
    const auto shown = [](std::string_view value) { return value.empty() ? "none" : excerpt(value, 120); };
    return fmt::format("{}: {} against {}", excerpt(what), shown(first), shown(second));
  };
  if (one.plan.command != other.plan.command)
    return {phrase("command", one.plan.command, other.plan.command)};
  Facts first = facts_of(one);
  Facts second = facts_of(other);
  for (const auto& [what, value] : second) first.try_emplace(what);
  std::vector<std::string> differences;
  for (const auto& [what, value] : first) {
    if (value != second[what]) differences.push_back(phrase(what, value, second[what]));
  }
  if (auto difference = list_difference(one.plan, other.plan)) differences.push_back(std::move(*difference));
  return differences;
}

void add_card(RunInfo& run, const DeviceInfo& card) {
  add_once(run.device.id, card.id);
  add_once(run.device.uuid, card.uuid);
}

Omissions omissions_of(const StoredSweep& sweep) {
  const SweepPlan& plan = sweep.plan;
  std::set<std::pair<std::string_view, int>> finished;
  std::set<std::string_view> providers_that_ran;
  for (const CaseRecord& record : sweep.records) {
    finished.emplace(record.problem, record.round);
    if (record.status != name(Status::unsupported)) providers_that_ran.insert(record.provider);
  }
  Omissions omissions{.damaged = plan.damaged,
                      .finished_cases = std::ssize(finished),
                      .planned_cases = std::ssize(plan.own_cases()) * plan.rounds};
  if (omissions.is_unfinished() || plan.shard.value_or(Shard()).count > 1) return omissions;
  omissions.nothing_ran = providers_that_ran.empty();
  for (const auto& [setting, value] : plan.method) {
    if (omissions.nothing_ran || !setting.starts_with(candidate_setting)) continue;
    const std::string candidate = setting.substr(candidate_setting.size());
    if (!providers_that_ran.contains(candidate)) omissions.idle_candidates.push_back(candidate);
  }
  return omissions;
}

Results results_of(const StoredSweep& sweep) {
  Results results{.run = sweep.run, .omissions = omissions_of(sweep)};
  results.results.reserve(sweep.records.size());
  for (const CaseRecord& record : sweep.records) results.results.push_back(Json::parse(record.json));
  return results;
}

std::string as_shard_json(const std::string& report, const StoredSweep& sweep) {
  Json document = Json::parse(report);
  document["run"] = sweep.run;
  document["sweep"] = sweep.plan;
  for (std::size_t i = 0; const CaseRecord& record : sweep.records)
    document["results"].at(i++).update(Json::parse(record.json));
  return to_text(document, 2) + '\n';
}

void to_json(Json& json, const SweepPlan& plan) {
  json = {{"command", plan.command},
          {"shard", plan.shard ? Json(to_text(*plan.shard)) : Json()},
          {"rounds", plan.rounds},
          {"method", plan.method},
          {"cases", Json::array()}};
  for (const auto& [name, count, shard] : plan.cases)
    json["cases"].push_back({{"problem", name}, {"count", count}, {"shard", shard}});
  if (!plan.damaged.lines.empty()) write_damaged_lines(json, plan.damaged);
}

void from_json(const Json& json, SweepPlan& plan) {
  plan = {};
  try {
    json.at("command").get_to(plan.command);
    json.at("method").get_to(plan.method);
    json.at("rounds").get_to(plan.rounds);
    if (!json.at("shard").is_null()) plan.shard = parse_shard(json["shard"].get<std::string>());
    for (const Json& each : json.at("cases")) {
      std::string name = each.at("problem");
      plan.cases.push_back({std::move(name), each.at("count"), each.at("shard")});
    }
  } catch (const Json::exception& error) {
    fail(ErrorKind::bad_input, "the sweep's plan is damaged: {}", cause_of(error));
  }
  plan.damaged = read_damaged_lines(json);
  std::set<std::string_view> names;
  const auto is_sound = [&](const PlannedCase& each) {
    return each.shard >= 1 && each.shard <= plan.shard.value_or(Shard()).count &&
           names.insert(each.name).second;
  };
  if (plan.rounds < 1 || !std::ranges::all_of(plan.cases, is_sound))
    fail(ErrorKind::bad_input,
         "the sweep's plan is damaged: it has no round, or a case twice or in no shard");
}

}  // namespace warpsmith
