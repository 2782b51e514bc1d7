#include "report/sweep/results_page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "generate/strict_f32.hpp"
#include "report/html/page.hpp"
#include "report/plot/results_plots.hpp"
#include "report/sweep/omissions_report.hpp"
#include "report/table.hpp"
#include "results/summary.hpp"

namespace warpsmith {
namespace {

using Lines = std::vector<Cell>;

constexpr std::size_t max_label_width = 72;
/// Of the cases that share a harmless reason, this many are named; the table has them all.
constexpr std::size_t max_examples = 3;

std::string short_name(const Result& result) {
  return excerpt(result.label.empty() ? result.problem : result.label, max_label_width);
}

Tone tone_of(Status status) {
  if (is_failure(status)) return Tone::bad;
  if (status == Status::ok) return Tone::plain;
  return status == Status::disturbed ? Tone::caution : Tone::faint;
}

Cell status_cell(Status status) { return {std::string(name(status)), tone_of(status)}; }
Cell number_cell(const std::optional<double>& value) { return {value ? format_number(*value) : ""}; }

std::string join_known(std::vector<std::string> parts) {
  std::erase(parts, "");
  return join(parts, ", ");
}

Lines heading(const Results& results) {
  const RunInfo& run = results.run;
  const DeviceInfo& device = run.device;
  const std::string units = device.compute_units > 0 ? counted(device.compute_units, "compute unit") : "";
  std::vector<std::string> versions{device.driver};
  for (const auto& [library, version] : run.versions)
    versions.push_back(fmt::format("{} {}", library, version));
  std::set<int> rounds;
  std::set<int> clocks;
  for (const Result& result : results.results) {
    rounds.insert(result.round);
    if (result.core_clock_mhz > 0) clocks.insert(result.core_clock_mhz);
  }
  std::string clock = clocks.empty() ? "" : fmt::format("{} MHz", *clocks.rbegin());
  if (clocks.size() > 1) clock = fmt::format("{}-{}", *clocks.begin(), clock);
  Lines lines{
      {join_known({device.name, device.id, device.arch, units, clock}), Tone::strong},
      {join_known(versions), Tone::faint},
      {join_known({describe_timing(run), rounds.size() > 1 ? counted(std::ssize(rounds), "round") : "",
                   run.build.empty() ? "" : "Warpsmith " + run.build, run.started_at}),
       Tone::faint}};
  std::erase_if(lines, [](const Cell& line) { return line.text.empty(); });
  return lines;
}

/// The external drivers behind the times of a case and of its baseline; empty if there is none.
std::string reporters(const Summary& summary, const CaseSummary& each) {
  const auto of = [](const Result& result) -> std::string {
    if (!result.is_external() || result.status != Status::ok) return {};
    return fmt::format("{} ({})", result.timed_by,
                       result.checked_by == unchecked ? "not verified" : "verified");
  };
  return join_known({of(each.result), each.baseline ? of(summary.cases[*each.baseline].result) : ""});
}

Cell ratio_cell(const Summary& summary, const CaseSummary& each) {
  if (!each.speedup) return {};
  const Interval& ratio = *each.speedup;
  if (!reporters(summary, each).empty()) return {fmt::format("{:.3f}x (external timer)", ratio.value)};
  if (!each.outcome) return {fmt::format("{:.3f}x (too few samples)", ratio.value), Tone::faint};
  const Tone decided = each.outcome == Outcome::win ? Tone::good : Tone::bad;
  return {fmt::format("{:.3f}x ({:.3f}-{:.3f})", ratio.value, ratio.low, ratio.high),
          each.outcome == Outcome::tie ? Tone::plain : decided};
}

/// A disturbed time is in the data formats, but is not shown as if it could be trusted.
std::optional<double> trusted_time(const CaseSummary& each) {
  return each.result.status == Status::ok ? each.median_ns : std::nullopt;
}

Cell time_cell(const CaseSummary& each) {
  const std::optional<double> time = trusted_time(each);
  return time ? Cell{format_duration(*time)} : status_cell(each.result.status);
}

/// A label starts with its problem's type.
std::string products_of(const Result& result) {
  const auto type = parse_input_type(result.label.substr(0, result.label.find_first_of(" >")));
  return type && !result.is_baseline ? std::string(f32_products(*type, result.config)) : "";
}

/// A baseline is a column of the rows that it is compared with, and has a row only where there are none.
Table case_table(const Summary& summary) {
  std::set<std::size_t> beside_others;
  std::set<std::string> baselines;
  for (const CaseSummary& each : summary.cases) {
    if (!each.baseline) continue;
    beside_others.insert(*each.baseline);
    baselines.insert(summary.cases[*each.baseline].result.provider);
  }
  std::vector<const CaseSummary*> shown;
  std::set<std::string> providers;
  for (std::size_t i = 0; i < summary.cases.size(); ++i) {
    if (beside_others.contains(i)) continue;
    shown.push_back(&summary.cases[i]);
    providers.insert(summary.cases[i].result.provider);
  }

  Table table{{{"Case"},
               {"Provider"},
               {"Tuning"},
               {"Products"},
               {providers.size() == 1 ? *providers.begin() : "Median", Align::right},
               {"TFLOP/s", Align::right},
               {"Roofline", Align::right},
               {baselines.size() == 1 ? *baselines.begin() : "Vendor", Align::right},
               {"Speed-up (99%)", Align::right},
               {"Error", Align::right},
               {"Reported by"}}};
  const bool any_tuned =
      std::ranges::any_of(shown, [](const CaseSummary* each) { return each->result.tuning == "tuned"; });
  std::map<std::string, std::vector<std::string>> problems_by_label;
  for (const CaseSummary* each : shown) {
    const Result& result = each->result;
    std::string label = short_name(result);
    std::vector<std::string>& alike = problems_by_label[label];
    const auto position = std::ranges::find(alike, result.problem) - alike.begin();
    if (position == std::ssize(alike)) alike.push_back(result.problem);
    if (position > 0) label += fmt::format(" ({})", position + 1);

    const std::optional<double> time = trusted_time(*each);
    const std::optional<double> share = time ? roofline_share(result.floor_ns, *time) : std::nullopt;
    table.rows.push_back({{label},
                          {providers.size() > 1 ? result.provider : ""},
                          {any_tuned ? result.tuning : ""},
                          {products_of(result)},
                          time_cell(*each),
                          number_cell(time ? tflops(result.flops, *time) : std::nullopt),
                          {share ? fmt::format("{:.0f}%", 100 * *share) : ""},
                          each->baseline ? time_cell(summary.cases[*each->baseline]) : Cell{},
                          ratio_cell(summary, *each),
                          {result.max_error ? fmt::format("{:.1e}", *result.max_error) : ""},
                          {reporters(summary, *each)}});
  }
  if (!table.rows.empty()) drop_empty_columns(table);
  return table;
}

Table group_table(const Summary& summary, const ProviderSummary& provider) {
  Table table{{{provider.provider + ", geometric means"}}};
  for (const char* title : {"Timed", "TFLOP/s", "Compared", "Speed-up", "Wins", "Ties", "Losses", "Worst"}) {
    table.columns.push_back({title, Align::right});
  }
  std::vector<GroupSummary> groups = provider.families;
  if (groups.size() > 1) groups.push_back(provider.overall);
  for (const GroupSummary& group : groups) {
    const auto count = [&group](int value) {
      return Cell{group.wins + group.ties + group.losses > 0 ? std::to_string(value) : ""};
    };
    const auto ratio = [](double value) { return fmt::format("{:.3f}x", value); };
    const Interval worst = summary.cases[group.worst.value_or(0)].speedup.value_or(Interval{});
    table.rows.push_back({{group.family},
                          {std::to_string(group.timed)},
                          number_cell(group.geomean_tflops),
                          {group.compared > 0 ? std::to_string(group.compared) : ""},
                          {group.geomean_speedup ? ratio(*group.geomean_speedup) : "", Tone::strong},
                          count(group.wins),
                          count(group.ties),
                          count(group.losses),
                          {group.worst ? ratio(worst.value) : ""}});
  }
  drop_empty_columns(table);
  return table;
}

std::vector<Table> group_tables(const Summary& summary) {
  std::vector<Table> tables;
  for (const ProviderSummary& provider : summary.providers) {
    const bool is_subject = !provider.is_baseline || summary.providers.size() == 1;
    if (is_subject && provider.overall.timed > 0) tables.push_back(group_table(summary, provider));
  }
  return tables;
}

Lines totals(const Summary& summary) {
  Lines lines;
  for (const ProviderSummary& provider : summary.providers) {
    std::vector<std::string> parts;
    Tone tone = Tone::plain;
    for (const auto& [status, count] : provider.statuses) {
      parts.push_back(fmt::format("{} {}", count, name(status)));
      if (is_failure(status)) tone = Tone::bad;
    }
    std::string line = fmt::format("{}: {}", provider.provider, join(parts, ", "));
    if (provider.overall.worst) {
      const CaseSummary& worst = summary.cases[*provider.overall.worst];
      line += fmt::format("; worst case {} at {}", short_name(worst.result), ratio_cell(summary, worst).text);
    }
    lines.push_back({line, tone});
  }
  const auto is_reported = [&](const CaseSummary& each) { return !reporters(summary, each).empty(); };
  if (std::ranges::any_of(summary.cases, is_reported)) {
    lines.push_back(
        {"A reported time is an external driver's own mean, on warm caches unless rocBLAS's or hipBLASLt's "
         "was "
         "asked for cold ones; Warpsmith neither timed nor checked it.",
         Tone::caution});
  }
  return lines;
}

/// Every case that is not `ok` or that has no baseline to stand beside, grouped by the reason.
std::vector<Lines> notes(const Summary& summary) {
  std::vector<Lines> blocks;
  std::map<std::string, std::size_t> positions;
  const auto add = [&](const std::string& title, Tone tone, const Result& result) {
    const auto [found, is_new] = positions.emplace(title, blocks.size());
    if (is_new) blocks.push_back({{title, tone}});
    blocks[found->second].push_back({"  " + result.problem});
  };
  for (const CaseSummary& each : summary.cases) {
    const Result& result = each.result;
    if (!result.note.empty()) add(result.provider + ": " + excerpt(result.note, 400), Tone::caution, result);
    if (result.status != Status::ok) {
      add(fmt::format("{} {}{}{}", result.provider, name(result.status), result.reason.empty() ? "" : ": ",
                      excerpt(result.reason, 400)),
          tone_of(result.status), result);
    } else if (each.disturbed_rounds > 0) {
      add(fmt::format("{}: {} left out", result.provider, counted(each.disturbed_rounds, "disturbed round")),
          Tone::caution, result);
    }
  }
  for (const ProviderSummary& provider : summary.providers) {
    for (const std::size_t i : provider.baseline_unsupported) {
      add(provider.provider + " ran these alone, so they are neither wins nor in its speed-up", Tone::faint,
          summary.cases[i].result);
    }
  }
  for (Lines& block : blocks) {
    const std::size_t cases = block.size() - 1;
    if (block.front().tone != Tone::faint || cases <= max_examples + 1) continue;
    block.resize(1 + max_examples);
    block.push_back({fmt::format("  and {} more", cases - max_examples)});
  }
  return blocks;
}

/// Failures if there are any, and otherwise how each provider stands to the vendor.
Cell conclusion(const Summary& summary) {
  const auto failures =
      std::ranges::count_if(summary.cases, [](const auto& each) { return is_failure(each.result.status); });
  if (failures > 0) return {counted(failures, "result") + " wrong, failed or timed out", Tone::bad};
  std::vector<std::string> ratios;
  int timed = 0;
  for (const ProviderSummary& provider : summary.providers) {
    const GroupSummary& all = provider.overall;
    timed += all.timed;
    if (!all.geomean_speedup) continue;
    ratios.push_back(fmt::format("{} runs at {:.3f}x the vendor's speed over {}", excerpt(provider.provider),
                                 *all.geomean_speedup, counted(all.compared, "case")));
  }
  if (!ratios.empty()) return {join(ratios, "; "), Tone::strong};
  const bool all_ours =
      std::ranges::none_of(summary.cases, [](const auto& each) { return each.result.is_external(); });
  return {counted(timed, "result") + (all_ours ? " checked and timed" : " timed"),
          timed > 0 ? Tone::strong : Tone::caution};
}

}  // namespace

std::string render_results_page(const Results& results, Format format, bool colour) {
  std::vector<std::string> blocks;
  const auto add_lines = [&](const Lines& lines) {
    std::string block;
    for (const Cell& line : lines) {
      const std::string text = render_line(line, format, colour);
      const std::string_view bullet = text.starts_with("  ") ? "  - " : "- ";
      block += format == Format::markdown ? fmt::format("{}{}\n", bullet, trim(text)) : text + '\n';
    }
    if (!block.empty()) blocks.push_back(block);
  };
  const Summary summary = summarise(results.results);
  add_lines(heading(results));
  blocks.push_back(render_table(case_table(summary), format, colour));
  for (const Table& table : group_tables(summary)) blocks.push_back(render_table(table, format, colour));
  add_lines(summary.cases.empty() ? Lines{{"No results."}} : totals(summary));
  for (const Lines& block : notes(summary)) add_lines(block);
  return join(blocks, "\n") + closing_block(omission_lines(results.omissions), format, colour);
}

std::string results_html(const Results& results) {
  const Summary summary = summarise(results.results);
  Lines lines = omission_lines(results.omissions);
  lines.insert(results.omissions.is_complete() ? lines.begin() : lines.end(), conclusion(summary));
  std::ranges::move(totals(summary), std::back_inserter(lines));
  for (const Cell& line : heading(results)) lines.push_back({line.text, Tone::faint});
  Page page("bench", lines.front(), {lines.begin() + 1, lines.end()});
  const std::optional<Drawing> ratios = draw_family_ratios(summary);
  std::string families = ratios ? figure(*ratios) : "";
  for (const Table& table : group_tables(summary)) families += data_table(table);
  page.section("By family", families);
  if (const std::optional<Drawing> roofline = draw_roofline(summary, results.run)) {
    const bool is_warm = results.run.cache_mode == "warm";
    page.section("Roofline",
                 figure(*roofline) +
                     paragraphs({{is_warm ? "Caches were warm, so a case can lie above the slope." : "",
                                  Tone::faint}}));
  }
  page.section("Cases", data_table(case_table(summary)));
  std::string reasons;
  for (const Lines& block : notes(summary)) reasons += "<article>" + paragraphs(block) + "</article>";
  page.section("Notes", reasons);
  return page.html();
}

}  // namespace warpsmith
