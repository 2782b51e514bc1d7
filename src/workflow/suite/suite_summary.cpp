#include "workflow/suite/suite_summary.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/json_input.hpp"
#include "base/text/printable.hpp"

namespace warpsmith {
namespace {

constexpr int suite_schema_version = 1;

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json candidate_json(const CandidateResult& candidate) {
  const auto if_ok = [&](const Json& value) { return candidate.status == Status::ok ? value : Json(); };
  return {{"path", candidate.path.string()},
          {"status", name(candidate.status)},
          {"reason", or_null(candidate.reason)},
          {"note", or_null(candidate.note)},
          {"median_ns", if_ok(std::llround(candidate.median_ns))},
          {"reference_ns", if_ok(std::llround(candidate.reference_ns))},
          {"speedup", if_ok(candidate.speedup)},
          {"is_check_weak", if_ok(candidate.is_check_weak)},
          {"zeros_pass", if_ok(candidate.zeros_pass)}};
}

Json result_json(const SuiteResult& result, bool with_candidates) {
  Json record{{"kernel", result.kernel},
              {"baseline_ns", result.baseline_ns ? Json(std::llround(*result.baseline_ns)) : Json()},
              {"analysis_succeeded", !result.report_path.empty()},
              {"recommendation_count", result.recommendation_count},
              {"report_path", or_null(result.report_path)},
              {"trace_path", or_null(result.trace_path)},
              {"trace_is_old", result.trace_is_old},
              {"error", or_null(result.error)}};
  if (with_candidates) record["candidate"] = result.candidate ? candidate_json(*result.candidate) : Json();
  return record;
}

std::string text_in(const Json& json, const char* key) {
  return json.at(key).is_null() ? "" : json[key].get<std::string>();
}

double number_in(const Json& json, const char* key) {
  return json.at(key).is_null() ? 0 : json[key].get<double>();
}

SuiteResult result_of(const Json& json) {
  SuiteResult result{json.at("kernel")};
  if (!json.at("baseline_ns").is_null()) result.baseline_ns = number_in(json, "baseline_ns");
  result.recommendation_count = json.at("recommendation_count");
  result.report_path = text_in(json, "report_path");
  result.trace_path = text_in(json, "trace_path");
  result.trace_is_old = json.at("trace_is_old");
  result.error = text_in(json, "error");
  if (const Json theirs = json.value("candidate", Json()); !theirs.is_null()) {
    result.candidate = CandidateResult{
        text_in(theirs, "path"),        parse_status(text_in(theirs, "status")).value_or(Status::failed),
        text_in(theirs, "reason"),      text_in(theirs, "note"),
        number_in(theirs, "median_ns"), number_in(theirs, "reference_ns"),
        number_in(theirs, "speedup"),   theirs.value("is_check_weak", Json()) == true};
    // Where a record does not say which weakness its check had, the candidate is not proven.
    result.candidate->zeros_pass = theirs.value("zeros_pass", Json(result.candidate->is_check_weak)) == true;
  }
  return result;
}

double share_faster(const SuiteSummary& summary, double p, bool with_unproven) {
  const auto count = std::ranges::count_if(summary.results, [&](const SuiteResult& result) {
    const std::optional<CandidateResult>& candidate = result.candidate;
    return candidate && (with_unproven ? candidate->status == Status::ok : candidate->is_proven()) &&
           candidate->speedup > p;
  });
  return static_cast<double>(count) / static_cast<double>(summary.problem_count);
}

}  // namespace

double fast_p(const SuiteSummary& summary, double p) { return share_faster(summary, p, false); }

double kernelbench_fast_p(const SuiteSummary& summary, double p) { return share_faster(summary, p, true); }

Omissions omissions_of(const SuiteSummary& summary) {
  return {.finished_cases = std::ssize(summary.results),
          .planned_cases = static_cast<std::int64_t>(summary.problem_count)};
}

bool has_failure(const SuiteSummary& summary) {
  return std::ranges::any_of(summary.results, [](const SuiteResult& result) {
    return !result.error.empty() || (result.candidate && !result.candidate->is_proven());
  });
}

Path suite_summary_path(const Path& root, const std::optional<Shard>& shard) {
  if (!shard) return root / "analysis_summary.json";
  return root / fmt::format("analysis_summary.{}-of-{}.json", shard->index, shard->count);
}

std::string suite_summary_json(const SuiteSummary& summary) {
  const bool with_candidates = !summary.thresholds.empty();
  Json document{{"schema_version", suite_schema_version},
                {"suite", (summary.torch ? "kernelbench:" : "kernelbench-rocm:") + summary.level},
                {"mode", with_candidates ? "candidates" : "analysis_only"},
                {"complete", summary.complete},
                {"problem_count", summary.problem_count}};
  if (const auto& torch = summary.torch) {
    document["device"] = {{"id", torch->device}, {"name", torch->device_name}};
    document["torch_version"] = torch->version;
    document["dtype"] = or_null(torch->dtype);
  }
  for (const double p : summary.thresholds) {
    document["fast_p"][fmt::format("{}", p)] = fast_p(summary, p);
    document["kernelbench_fast_p"][fmt::format("{}", p)] = kernelbench_fast_p(summary, p);
  }
  document["results"] = Json::array();
  for (const SuiteResult& result : summary.results)
    document["results"].push_back(result_json(result, with_candidates));
  return to_text(document, 2) + '\n';
}

CaseRecord record_of(const SuiteResult& result, bool with_candidates) {
  Json record = result_json(result, with_candidates);
  record["problem"] = printable(result.kernel);
  const Status of_candidate = result.candidate ? result.candidate->status : Status::ok;
  record["status"] =
      name(of_candidate == Status::ok && !result.error.empty() ? Status::failed : of_candidate);
  return case_record(record);
}

SuiteSummary summary_of(const StoredSweep& sweep) {
  std::map<std::string, std::string> method = sweep.plan.method;
  SuiteSummary summary{method["--level"], sweep.plan.own_cases().size()};
  if (const auto torch = sweep.run.versions.find("torch"); torch != sweep.run.versions.end())
    summary.torch = TorchSetup{sweep.run.device.id, sweep.run.device.name, torch->second, method["--dtype"]};
  try {
    if (method.contains("--fast-p"))
      parse_json(method["--fast-p"], "--fast-p is damaged").get_to(summary.thresholds);
    for (const CaseRecord& record : sweep.records)
      summary.results.push_back(result_of(Json::parse(record.json)));
  } catch (const Json::exception& error) {
    fail(ErrorKind::bad_input, "a suite's results are damaged: {}; run it again", cause_of(error));
  }
  summary.complete = summary.results.size() == summary.problem_count;
  return summary;
}

void write_suite_summary(const Path& root, const StoredSweep& sweep) {
  const std::string json = suite_summary_json(summary_of(sweep));
  write_file_atomically(suite_summary_path(root, sweep.plan.shard),
                        sweep.plan.shard ? as_shard_json(json, sweep) : json);
}

}  // namespace warpsmith
