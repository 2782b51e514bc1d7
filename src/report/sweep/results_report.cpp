#include "report/sweep/results_report.hpp"

#include <nlohmann/json.hpp>

#include "base/json_values.hpp"
#include "report/sweep/omissions_report.hpp"
#include "report/sweep/perfrunner.hpp"
#include "report/sweep/results_page.hpp"
#include "results/summary.hpp"

namespace warpsmith {
namespace {

void add_speedup(Json& json, const std::optional<Interval>& speedup) {
  json["speedup"] = speedup ? Json(speedup->value) : Json();
  json["speedup_low"] = speedup ? Json(speedup->low) : Json();
  json["speedup_high"] = speedup ? Json(speedup->high) : Json();
}

/// Each result as it is stored, with its share of the roofline and its speed-up in that round.
Json result_records(const std::vector<Result>& results) {
  const std::vector<std::optional<Interval>> speedups = round_speedups(results);
  Json records = Json::array();
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Result& result = results[i];
    Json record = result;
    record["roofline_share"] =
        has_time(result) ? or_null(roofline_share(result.floor_ns, median(result.samples_ns))) : Json();
    add_speedup(record, speedups[i]);
    records.push_back(std::move(record));
  }
  return records;
}

Json group_record(const GroupSummary& group, const Summary& summary) {
  Json record;
  record["family"] = group.family;
  record["timed"] = group.timed;
  record["geomean_tflops"] = or_null(group.geomean_tflops);
  record["compared"] = group.compared;
  record["geomean_speedup"] = or_null(group.geomean_speedup);
  record["wins"] = group.wins;
  record["ties"] = group.ties;
  record["losses"] = group.losses;
  Json& worst = record["worst"];
  if (group.worst) {
    worst["problem"] = summary.cases[*group.worst].result.problem;
    add_speedup(worst, summary.cases[*group.worst].speedup);
  }
  return record;
}

Json summary_records(const Summary& summary) {
  Json records = Json::array();
  for (const ProviderSummary& provider : summary.providers) {
    Json record;
    record["provider"] = provider.provider;
    record["is_baseline"] = provider.is_baseline;
    for (const Status status : {Status::ok, Status::wrong, Status::unsupported, Status::disturbed,
                                Status::failed, Status::timeout}) {
      record["statuses"][std::string(name(status))] =
          provider.statuses.contains(status) ? provider.statuses.at(status) : 0;
    }
    record["overall"] = group_record(provider.overall, summary);
    record["families"] = record["baseline_unsupported"] = Json::array();
    for (const GroupSummary& family : provider.families)
      record["families"].push_back(group_record(family, summary));
    for (const std::size_t i : provider.baseline_unsupported) {
      record["baseline_unsupported"].push_back(summary.cases[i].result.problem);
    }
    records.push_back(std::move(record));
  }
  return records;
}

std::string render_json(const Results& results) {
  Json document;
  document["schema_version"] = results_schema_version;
  write_omissions(document, results.omissions);
  document["run"] = results.run;
  document["summary"] = summary_records(summarise(results.results));
  document["results"] = result_records(results.results);
  return to_text(document, 2) + '\n';
}

Table csv_table(const Results& results) {
  Table table;
  for (const char* key :
       {"problem",        "provider",     "status",     "median_ns",      "min_ns",  "mean_ns",
        "tflops",         "max_error",    "config",     "roofline_share", "speedup", "speedup_low",
        "speedup_high",   "round",        "count",      "flops",          "family",  "reason",
        "core_clock_mhz", "device",       "cache_mode", "build",          "tuning",  "timed_by",
        "checked_by",     "timing_method"}) {
    table.columns.push_back({key});
  }
  for (Json& record : result_records(results.results)) {
    record["device"] = results.run.device.name;
    record["cache_mode"] = results.run.cache_mode;
    record["timing_method"] = results.run.timing_method;
    record["build"] = results.run.build;
    add_record(table, record);
  }
  return table;
}

}  // namespace

std::vector<Format> results_formats() {
  return {Format::text, Format::json, Format::csv, Format::markdown, Format::html, Format::perfrunner};
}

std::string render_results(const Results& results, Format format, bool colour) {
  if (format == Format::json) return render_json(results);
  if (format == Format::csv) return render_table(csv_table(results), results.omissions, Format::csv);
  if (format == Format::perfrunner)
    return render_table(perfrunner_table(results), results.omissions, Format::csv);
  if (format == Format::html) return results_html(results);
  return render_results_page(results, format, colour);
}

}  // namespace warpsmith
