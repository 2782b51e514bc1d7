#include "report/sweep/suite_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text/quantities.hpp"
#include "base/text/strings.hpp"
#include "report/sweep/omissions_report.hpp"

namespace warpsmith {
namespace {

Cell duration_cell(double time_ns, bool is_csv) {
  return {is_csv ? std::to_string(std::llround(time_ns)) : format_duration(time_ns)};
}

/// Its time, its speed-up, its status, and why.
std::vector<Cell> candidate_cells(const std::optional<CandidateResult>& candidate, bool is_csv) {
  if (!candidate) return {{}, {}, {"none", Tone::faint}, {}};
  const std::string status(name(candidate->status));
  if (candidate->status != Status::ok) return {{}, {}, {status, Tone::bad}, {candidate->reason}};
  return {duration_cell(candidate->median_ns, is_csv),
          {fmt::format("{:.3f}{}", candidate->speedup, is_csv ? "" : "x")},
          candidate->is_proven() ? Cell{status, Tone::good} : Cell{"unproven", Tone::bad},
          {candidate->note, Tone::caution}};
}

Table suite_table(const SuiteSummary& summary, bool is_csv) {
  const bool with_candidates = !summary.thresholds.empty();
  Table table{{{is_csv ? "kernel" : "Problem"},
               {is_csv ? "baseline_ns" : "Baseline", Align::right},
               {is_csv ? "recommendation_count" : "Recommendations", Align::right},
               {is_csv ? "error" : "Status"}}};
  if (with_candidates) {
    table.columns.insert(table.columns.end(), {{is_csv ? "candidate_ns" : "Candidate", Align::right},
                                               {is_csv ? "speedup" : "Speed-up", Align::right},
                                               {is_csv ? "candidate_status" : "Verdict"},
                                               {is_csv ? "candidate_remark" : "Remark"}});
  }
  for (const SuiteResult& result : summary.results) {
    Cell status{result.error, Tone::bad};
    if (result.error.empty() && !is_csv) {
      status = result.trace_is_old ? Cell{"ok, from a rocprof.db older than this run", Tone::caution}
                                   : Cell{"ok", Tone::good};
    }
    std::vector<Cell> row{{result.kernel},
                          result.baseline_ns ? duration_cell(*result.baseline_ns, is_csv) : Cell{},
                          {result.report_path.empty() ? "" : std::to_string(result.recommendation_count)},
                          status};
    if (with_candidates)
      std::ranges::move(candidate_cells(result.candidate, is_csv), std::back_inserter(row));
    table.rows.push_back(std::move(row));
  }
  return table;
}

std::vector<Cell> score_lines(const SuiteSummary& summary) {
  const auto scores = [&](double (*score)(const SuiteSummary&, double)) {
    std::vector<std::string> parts;
    parts.reserve(summary.thresholds.size());
    for (const double p : summary.thresholds)
      parts.push_back(fmt::format("fast_{} {:.1f}%", p, 100 * score(summary, p)));
    return join(parts, ", ");
  };
  const auto counting = [&](bool zeros_pass, std::string_view which) {
    const auto count = std::ranges::count_if(summary.results, [&](const SuiteResult& result) {
      return result.candidate && result.candidate->is_check_weak &&
             result.candidate->zeros_pass == zeros_pass;
    });
    return count == 0 ? "" : fmt::format("; that counts {} {}", counted(count, "candidate"), which);
  };
  const std::string problems = counted(static_cast<std::int64_t>(summary.problem_count), "problem");
  return {Cell{fmt::format("Of {}: {}{}", problems, scores(fast_p), counting(false, "whose check is weak"))},
          Cell{fmt::format("KernelBench's own score: {}{}", scores(kernelbench_fast_p),
                           counting(true, "that zeros would match"))}};
}

}  // namespace

std::string render_suite(const SuiteSummary& summary, Format format, bool colour) {
  if (format == Format::json) return suite_summary_json(summary);
  std::string text =
      render_table(suite_table(summary, format == Format::csv), omissions_of(summary), format, colour);
  if (format == Format::csv || !summary.torch) return text;
  const TorchSetup& torch = *summary.torch;
  const std::string heading = fmt::format("{}, PyTorch {}{}{}", torch.device_name, torch.version,
                                          torch.dtype.empty() ? "" : ", ", torch.dtype);
  text = render_line({heading, Tone::strong}, format, colour) + "\n\n" + text;
  return summary.thresholds.empty() ? text : text + closing_block(score_lines(summary), format, colour);
}

}  // namespace warpsmith
