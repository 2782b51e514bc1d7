#include "report/sweep/tuning_report.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text/printable.hpp"
#include "report/sweep/omissions_report.hpp"
#include "stats/stats.hpp"

namespace warpsmith {
namespace {

std::optional<double> speedup_over_untuned(const Search& search) {
  if (search.untuned_ns.empty()) return std::nullopt;
  return paired_speedup(search.untuned_ns, search.result.samples_ns).value;
}

Json search_record(const Search& search) {
  Json record = search.result;
  const std::optional<double> speedup = speedup_over_untuned(search);
  record["stored"] = search.stored;
  record["untuned_config"] = search.trials.empty() ? Json() : Json(search.trials.front().config);
  record["untuned_ns"] = speedup ? Json(median(search.untuned_ns)) : Json();
  record["speedup_over_untuned"] = speedup ? Json(*speedup) : Json();
  const VendorRace& vendor = search.vendor;
  const auto if_raced = [&](const Json& value) { return vendor.library.empty() ? Json() : value; };
  record["vendor"] = if_raced(vendor.library);
  record["vendor_ns"] = if_raced(vendor.median_ns);
  record["speedup_over_vendor"] = if_raced(vendor.speedup);
  record["beats_vendor"] = vendor.won;
  record["vendor_config"] = search.vendor_config.empty() ? Json() : Json(search.vendor_config);
  record["heuristic_ns"] = if_raced(search.heuristic.median_ns);
  record["speedup_over_heuristic"] = if_raced(search.heuristic.speedup);
  record["beats_heuristic"] = search.heuristic.won;
  record["search_ns"] = 1e9 * search.seconds;
  record["candidates"] = search.trials;
  return record;
}

std::string tuning_json(const Tuning& tuning) {
  Json document{{"schema_version", results_schema_version}, {"run", tuning.run}, {"results", Json::array()}};
  write_omissions(document, tuning.omissions);
  for (const Search& search : tuning.searches) document["results"].push_back(search_record(search));
  return to_text(document, 2) + '\n';
}

/// A problem that had no candidates has a row too.
std::vector<Trial> rows_of(const Search& search) {
  if (!search.trials.empty()) return search.trials;
  return {{.status = search.result.status, .reason = search.result.reason}};
}

Table tuning_table(const Tuning& tuning) {
  Table table{{{"problem"},
               {"config"},
               {"status"},
               {"median_ns"},
               {"predicted_ns"},
               {"max_error"},
               {"stored"},
               {"reason"},
               {"device"}}};
  for (const Search& search : tuning.searches) {
    for (const Trial& trial : rows_of(search)) {
      Json record = trial;
      record["problem"] = search.result.problem;
      record["stored"] = search.stored && trial.config == search.result.config;
      record["device"] = tuning.run.device.name;
      add_record(table, record);
    }
  }
  return table;
}

/// A disturbed time is not shown as if it could be trusted.
Cell trial_time_cell(const std::optional<Status>& status, const std::vector<double>& samples_ns) {
  if (!status) return {"skipped", Tone::faint};
  if (status == Status::ok) return {format_duration(median(samples_ns))};
  return {std::string(name(*status)), is_failure(*status) ? Tone::bad : Tone::caution};
}

Table survey_table(const Tuning& tuning) {
  Table table{{{"Case"}, {"Configuration"}, {"Measured", Align::right}, {"Predicted", Align::right}}};
  for (const Search& search : tuning.searches) {
    for (const Trial& trial : rows_of(search)) {
      const bool is_best = has_time(search.result) && trial.config == search.result.config;
      table.rows.push_back({{search.result.label},
                            {trial.config, is_best ? Tone::good : Tone::plain},
                            trial_time_cell(trial.status, trial.samples_ns),
                            {trial.predicted_ns ? format_duration(*trial.predicted_ns) : ""}});
    }
  }
  return table;
}

Table winner_table(const Tuning& tuning) {
  Table table{{{"Case"}, {"Winner"}}};
  for (const char* title : {"Tuned", "Untuned", "Speed-up", "Over vendor", "Timed", "Search"})
    table.columns.push_back({title, Align::right});
  for (const Search& search : tuning.searches) {
    const Result& result = search.result;
    const std::optional<double> speedup = search.stored ? speedup_over_untuned(search) : std::nullopt;
    const auto timed =
        std::ranges::count_if(search.trials, [](const Trial& trial) { return !trial.samples_ns.empty(); });
    table.rows.push_back({{result.label},
                          {search.stored ? result.config : ""},
                          trial_time_cell(result.status, result.samples_ns),
                          {speedup ? format_duration(median(search.untuned_ns)) : ""},
                          {speedup ? fmt::format("{:.3f}x", *speedup) : ""},
                          {search.vendor.library.empty() ? "" : fmt::format("{:.3f}x", search.vendor.speedup),
                           search.vendor.won ? Tone::good : Tone::plain},
                          {fmt::format("{} of {}", timed, search.trials.size())},
                          {format_duration(1e9 * search.seconds)}});
  }
  return table;
}

std::string tuning_totals(const Tuning& tuning, bool survey) {
  std::vector<double> speedups;
  for (const Search& search : tuning.searches) {
    const std::optional<double> speedup = speedup_over_untuned(search);
    if (speedup && search.result.status == Status::ok) speedups.push_back(*speedup);
  }
  const std::string cases = counted(std::ssize(tuning.searches), "case");
  std::string line = survey ? fmt::format("Surveyed {}; nothing is stored", cases)
                            : fmt::format("Stored a winner for {} of {}",
                                          std::ranges::count_if(tuning.searches, &Search::stored), cases);
  if (speedups.empty()) return line;
  return fmt::format("{}. The best is {:.3f}x as fast as the untuned choice (geometric mean of {})", line,
                     geometric_mean(speedups), speedups.size());
}

}  // namespace

std::string render_tuning(const Tuning& tuning, bool survey, Format format, bool colour) {
  if (format == Format::json) return tuning_json(tuning);
  if (format == Format::csv) return render_table(tuning_table(tuning), tuning.omissions, format);
  const RunInfo& run = tuning.run;
  const std::string heading = fmt::format("{}, {}, {}", run.device.name, run.device.id, describe_timing(run));
  return fmt::format("{}\n\n{}\n{}\n{}", render_line({heading, Tone::strong}, format, colour),
                     render_table(survey ? survey_table(tuning) : winner_table(tuning), format, colour),
                     render_line({tuning_totals(tuning, survey)}, format, colour),
                     closing_block(omission_lines(tuning.omissions), format, colour));
}

std::string render_search_line(const RunInfo& run, const Search& search) {
  Json record{{"schema_version", results_schema_version}};
  record.update(search_record(search));
  record["run"] = run;
  return to_text(record) + '\n';
}

std::vector<std::string> search_notes(const Search& search) {
  const Result& result = search.result;
  std::vector<std::string> notes;
  const auto add = [&](const std::string& subject, Status status, const std::string& reason) {
    notes.push_back(
        fmt::format("{}: {} {}: {}", result.label, excerpt(subject), name(status), excerpt(reason, 400)));
  };
  for (const Trial& trial : search.trials) {
    if (trial.status && trial.samples_ns.empty() && trial.reason != result.reason)
      add(trial.config, *trial.status, trial.reason);
  }
  if (result.status != Status::ok) add("no winner,", result.status, result.reason);
  if (!search.vendor_note.empty())
    notes.push_back(
        fmt::format("{}: not compared with the vendor: {}", result.label, excerpt(search.vendor_note, 400)));
  return notes;
}

}  // namespace warpsmith
