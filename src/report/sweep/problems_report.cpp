#include "report/sweep/problems_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/json.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "report/sweep/omissions_report.hpp"

namespace warpsmith {
namespace {

constexpr int problems_schema_version = 1;
/// More than this from one file suggests that it is not a list at all.
constexpr int max_damaged_warnings = 100;

/// The distinct reasons why cases of `entry` cannot run.
std::string unsupported_reasons(const ListEntry& entry) {
  std::vector<std::string> reasons;
  for (const Problem& problem : entry.cases) {
    const std::string reason = problem.unsupported_reason();
    if (!reason.empty() && std::ranges::find(reasons, reason) == reasons.end()) reasons.push_back(reason);
  }
  return join(reasons, "; ");
}

std::string render_text(const ProblemList& list, const Omissions& omissions) {
  std::string text;
  std::int64_t occurrences = 0;
  double total_flops = 0;
  double total_ns = 0;
  for (const ListEntry& entry : list.entries)
    total_ns += static_cast<double>(entry.device_time_ns.value_or(0));
  for (const ListEntry& entry : list.entries) {
    std::vector<std::string> remarks;
    if (entry.device_time_ns && total_ns > 0) {
      const auto time_ns = static_cast<double>(*entry.device_time_ns);
      remarks.push_back(fmt::format("{} ({:.1f}%)", format_duration(time_ns), 100 * time_ns / total_ns));
    }
    if (entry.count > 1) remarks.push_back(counted(entry.count, "time"));
    if (entry.cases.size() > 1) remarks.push_back(counted(std::ssize(entry.cases), "case"));
    if (std::string reasons = unsupported_reasons(entry); !reasons.empty())
      remarks.push_back(std::move(reasons));
    remarks.insert(remarks.end(), entry.notes.begin(), entry.notes.end());
    text += entry.line + (remarks.empty() ? "" : "  # " + join(remarks, ", ")) + '\n';
    occurrences += entry.count;
    total_flops += static_cast<double>(entry.count) * static_cast<double>(entry.flops);
  }
  for (const Cell& line : omission_lines(omissions)) text += "# " + printable(line.text) + '\n';
  return text + fmt::format("# {} ({} with repeats, {} GFLOP at one case each), {}, {} skipped\n",
                            counted(std::ssize(list.entries), "line"), occurrences,
                            format_number(total_flops / 1e9),
                            counted(std::ssize(distinct_cases(list)), "case"), list.skipped.size());
}

std::string list_json(const ProblemList& list, const Omissions& omissions) {
  Json entries = Json::array();
  for (const ListEntry& entry : list.entries) {
    Json record;
    record["line"] = entry.line;
    record["count"] = entry.count;
    record["flops"] = entry.flops;
    for (const Problem& problem : entry.cases) record["cases"].push_back(problem.line());
    const std::string reasons = unsupported_reasons(entry);
    record["unsupported"] = reasons.empty() ? Json() : Json(reasons);
    record["device_time_ns"] = entry.device_time_ns ? Json(*entry.device_time_ns) : Json();
    record["notes"] = entry.notes;
    entries.push_back(std::move(record));
  }
  Json skipped = Json::array();
  for (const SkippedLine& line : list.skipped) {
    Json record;
    record["line"] = line.text;
    record["reason"] = line.reason;
    record["file"] = line.file;
    record["line_number"] = line.line_number;
    record["damaged"] = line.damaged;
    skipped.push_back(std::move(record));
  }
  Json document;
  document["schema_version"] = problems_schema_version;
  document["complete"] = omissions.is_complete();
  document["entries"] = std::move(entries);
  document["skipped"] = std::move(skipped);
  return to_text(document, 2) + '\n';
}

}  // namespace

std::string render_problems(const ProblemList& list, const Omissions& omissions, Format format) {
  if (format == Format::text) return render_text(list, omissions);
  if (format == Format::json) return list_json(list, omissions);
  Table table{
      {{"line"}, {"count", Align::right}, {"flops", Align::right}, {"cases", Align::right}, {"unsupported"}}};
  const bool is_annotated = std::ranges::any_of(
      list.entries, [](const ListEntry& entry) { return entry.device_time_ns || !entry.notes.empty(); });
  if (is_annotated) table.columns.insert(table.columns.end(), {{"device_time_ns", Align::right}, {"notes"}});
  for (const ListEntry& entry : list.entries) {
    table.rows.push_back({{entry.line},
                          {std::to_string(entry.count)},
                          {std::to_string(entry.flops)},
                          {std::to_string(entry.cases.size())},
                          {unsupported_reasons(entry)}});
    if (!is_annotated) continue;
    table.rows.back().push_back({entry.device_time_ns ? std::to_string(*entry.device_time_ns) : ""});
    table.rows.back().push_back({join({entry.notes.begin(), entry.notes.end()}, "; ")});
  }
  return render_table(std::move(table), omissions, format);
}

std::vector<std::string> skipped_warnings(const ProblemList& list) {
  struct Warning {
    std::string text;
    std::int64_t lines = 0;
  };
  std::vector<Warning> warnings;
  warnings.reserve(list.warnings.size());
  for (const std::string& text : list.warnings) warnings.push_back({text});
  std::map<std::pair<std::string, std::string>, std::size_t> positions;
  std::map<std::string, int> damaged_in_file;
  for (const SkippedLine& line : list.skipped) {
    const std::string place = line.place() + ": ";
    if (line.damaged && ++damaged_in_file[line.file] <= max_damaged_warnings) {
      warnings.push_back({place + line.reason, 1});
      continue;
    }
    const std::string reason = line.damaged ? "damaged too; 'warpsmith problems --format json' lists all"
                                            : "skipped: " + line.reason;
    const auto [found, is_new] = positions.emplace(std::pair{line.file, reason}, warnings.size());
    if (is_new) warnings.push_back({place + reason});
    ++warnings[found->second].lines;
  }
  std::vector<std::string> texts(warnings.size());
  std::ranges::transform(warnings, texts.begin(), [](const Warning& warning) {
    return printable(warning.text) + (warning.lines > 1 ? fmt::format(" ({} lines)", warning.lines) : "");
  });
  return texts;
}

}  // namespace warpsmith
