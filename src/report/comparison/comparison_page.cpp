#include "report/comparison/comparison_page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "report/html/page.hpp"
#include "report/plot/histogram.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t most_omissions = 10;

/// How much a format shows.
struct Room {
  std::size_t rows;
  std::size_t name_columns;
};

Tone tone_of(PairVerdict verdict) {
  constexpr std::array tones{Tone::bad, Tone::caution, Tone::good, Tone::plain};
  return tones.at(static_cast<std::size_t>(verdict));
}

std::string instance_text(const Pair& pair, std::size_t columns) {
  return shortened(pair.instance, columns) + (pair.split.empty() ? "" : ", " + excerpt(pair.split, 30));
}

std::string problem_text(const Pair& pair, std::size_t columns) {
  const std::string order = pair.occurrence > 0 ? fmt::format(" #{}", pair.occurrence) : "";
  return std::string(trim(shortened(pair.label, columns) + order));
}

std::string case_text(const Pair& pair) {
  std::vector<std::string> parts{problem_text(pair, 100), instance_text(pair, 100)};
  std::erase(parts, "");
  return join(parts, ", ");
}

Cell side_cell(const std::optional<Side>& side) {
  if (!side) return {"missing", Tone::faint};
  if (side->time_ns) return {format_duration(*side->time_ns)};
  if (side->tflops) return {format_number(*side->tflops) + " TFLOP/s"};
  return {std::string(name(side->status)), is_failure(side->status) ? Tone::bad : Tone::faint};
}

std::string times(double ratio) { return fmt::format("{:.3f}x", ratio); }

Cell headline(const Comparison& comparison) {
  const std::vector<const Pair*> failures = comparison.failures();
  const auto slower = std::ranges::count(failures, PairVerdict::slower, &Pair::verdict);
  const std::int64_t unclear = comparison.count(PairVerdict::unclear);
  if (slower > 0) return {"FAIL: " + counted(slower, "regression"), Tone::bad};
  if (!failures.empty()) return {"FAIL: " + counted(std::ssize(failures), "unclear case"), Tone::bad};
  if (comparison.judged_nothing) return {"FAIL: nothing was judged", Tone::bad};
  if (!comparison.passed()) return {"FAIL: a run is incomplete", Tone::bad};
  if (comparison.step() != nullptr) {
    const std::int64_t kernels = comparison.count(PairVerdict::slower);
    const std::string pass = "PASS: no regression in the step";
    if (kernels == 0) return {pass, Tone::good};
    return {fmt::format("{}, but {} became slower", pass, counted(kernels, "kernel")), Tone::caution};
  }
  const std::vector<std::string>& providers = comparison.settings.providers;
  const std::string pass = "PASS: no regression" + (providers.empty() ? "" : " in " + join(providers, ", "));
  if (unclear > 0)
    return {fmt::format("{} shown, but {}", pass, counted(unclear, "unclear case")), Tone::caution};
  return {pass, Tone::good};
}

std::vector<Cell> overview(const Comparison& comparison) {
  std::vector<std::string> counts;
  for (const PairVerdict verdict :
       {PairVerdict::slower, PairVerdict::unclear, PairVerdict::faster, PairVerdict::same})
    counts.push_back(fmt::format("{} {}", comparison.count(verdict), name(verdict)));
  for (const auto& [list, words] : {std::pair{&comparison.only_in_baseline, "only in the baseline"},
                                    {&comparison.only_in_candidate, "only in the candidate"},
                                    {&comparison.timed_in_neither, "timed in neither"}}) {
    if (!list->empty()) counts.push_back(fmt::format("{} {}", list->size(), words));
  }
  std::vector<Cell> lines{
      {fmt::format("{} against {} ({}{}), with a threshold of {:g}%", excerpt(comparison.candidate_name, 200),
                   excerpt(comparison.baseline_name, 200), comparison.format,
                   comparison.settings.relative_to_vendor ? ", relative to the vendor" : "",
                   comparison.settings.threshold_percent),
       Tone::faint},
      {join(counts, ", ")}};
  for (std::size_t i = 0; i < std::min(comparison.omissions.size(), most_omissions); ++i)
    lines.push_back({excerpt(comparison.omissions[i], 400), Tone::bad});
  if (const Pair* step = comparison.step()) {
    lines.push_back({fmt::format("One step: {}, from {} to {}", times(step->speedup.value_or(0)),
                                 side_cell(step->baseline).text, side_cell(step->candidate).text),
                     Tone::strong});
  }
  if (!comparison.spread) return lines;
  const Distribution& spread = *comparison.spread;
  std::string means = "Geometric mean speed-up: " + times(spread.geometric_mean / 100);
  for (const auto& [provider, speedup] : comparison.geomean_by_provider)
    means += fmt::format("; {} {}", excerpt(provider), times(speedup));
  lines.push_back({excerpt(means, 600), Tone::strong});
  for (const auto& [title, position] : {std::pair{"Worst", spread.worst}, {"Best", spread.best}}) {
    const Pair& pair = comparison.pairs[position];
    if (spread.percents.front() == spread.percents.back()) break;
    lines.push_back({fmt::format("{}: {} for {}", title, times(*pair.speedup), case_text(pair))});
  }
  return lines;
}

/// Failures first, then totals, then by verdict; within each, the largest change first.
std::vector<const Pair*> by_concern(const Comparison& comparison) {
  std::vector<const Pair*> cases;
  for (const auto* list : {&comparison.pairs, &comparison.only_in_baseline, &comparison.only_in_candidate}) {
    for (const Pair& pair : *list) cases.push_back(&pair);
  }
  std::ranges::stable_sort(cases, {}, [](const Pair* pair) {
    const double speedup = pair->speedup.value_or(pair->verdict == PairVerdict::same ? HUGE_VAL : 0);
    return std::tuple{!pair->fails, !pair->is_total, pair->verdict,
                      pair->verdict == PairVerdict::faster ? -speedup : speedup};
  });
  return cases;
}

Cell verdict_cell(const Pair& pair) {
  if (pair.verdict != PairVerdict::slower && (!pair.baseline || !pair.candidate))
    return {pair.baseline ? "gone" : "new", Tone::faint};
  return {std::string(name(pair.verdict)), tone_of(pair.verdict)};
}

std::string remark(const Pair& pair) {
  if (!pair.speedup) return pair.verdict == PairVerdict::same ? "" : pair.reason;
  const bool changed = pair.baseline->config != pair.candidate->config;
  if (!pair.reason.empty() || !changed) return pair.reason;
  return pair.baseline->config + " -> " + pair.candidate->config;
}

Table case_table(const Comparison& comparison, const Room& room) {
  Table table{{{"Verdict"},
               {"Speed-up", Align::right},
               {"Interval", Align::right},
               {"Baseline", Align::right},
               {"Candidate", Align::right},
               {"Case"},
               {"Instance"},
               {"Note"}}};
  for (const Pair* pair : by_concern(comparison)) {
    if (table.rows.size() == room.rows) break;
    const std::optional<Interval>& interval = pair->interval;
    table.rows.push_back(
        {verdict_cell(*pair),
         {pair->speedup ? times(*pair->speedup) : "", tone_of(pair->verdict)},
         {interval ? fmt::format("{:.3f}-{:.3f}", interval->low, interval->high) : "", Tone::faint},
         side_cell(pair->baseline),
         side_cell(pair->candidate),
         {problem_text(*pair, room.name_columns)},
         {instance_text(*pair, room.name_columns)},
         {excerpt(remark(*pair), room.name_columns + 40), Tone::faint}});
  }
  drop_empty_columns(table);
  return table;
}

Table best_table(const Comparison& comparison, const Room& room) {
  Table table{{{"Problem"},
               {"Best to best", Align::right},
               {"Baseline", Align::right},
               {"Candidate", Align::right},
               {"Best instance"},
               {"It was"}}};
  std::vector<BestInstance> problems = comparison.best_instances;
  std::ranges::stable_sort(problems, {}, &BestInstance::speedup);
  for (const BestInstance& best : problems) {
    if (table.rows.size() == room.rows / 4) break;
    const bool changed = best.baseline_instance != best.candidate_instance;
    table.rows.push_back(
        {{shortened(best.label, room.name_columns)},
         {times(best.speedup)},
         side_cell(best.baseline),
         side_cell(best.candidate),
         {shortened(best.candidate_instance, room.name_columns)},
         {changed ? shortened(best.baseline_instance, room.name_columns) : "", Tone::faint}});
  }
  drop_empty_columns(table);
  return table;
}

Table difference_table(const Comparison& comparison, const Room& room) {
  Table table{{{"What differs"}, {"Baseline"}, {"Candidate"}}};
  for (const auto& [what, baseline, candidate] : comparison.differences) {
    if (table.rows.size() == room.rows / 2) break;
    table.rows.push_back({{excerpt(what, room.name_columns)},
                          {excerpt(baseline, room.name_columns)},
                          {excerpt(candidate, room.name_columns)}});
  }
  return table;
}

}  // namespace

std::string comparison_text(const Comparison& comparison, Format format, bool colour) {
  // Escapes included, Markdown stays under GitHub's 65,536 characters.
  const bool markdown = format == Format::markdown;
  const Room room = markdown ? Room{20, 72} : Room{40, 72};
  const auto bullets = [&](const std::vector<Cell>& lines) {
    std::string text;
    for (const Cell& line : lines) text += (markdown ? "- " : "") + render_line(line, format, colour) + '\n';
    return text;
  };
  std::vector<std::string> blocks{(markdown ? "### " : "") +
                                  render_line(headline(comparison), format, colour) +
                                  (markdown ? "\n\n" : "\n") + bullets(overview(comparison))};
  const auto add_table = [&](const Table& table, std::size_t all) {
    if (table.rows.empty()) return;
    blocks.push_back(render_table(table, format, colour));
    if (all == table.rows.size()) return;
    blocks.push_back(bullets(
        {{fmt::format("{} more; JSON and HTML have them all.", all - table.rows.size()), Tone::faint}}));
  };
  add_table(case_table(comparison, room), comparison.pairs.size() + comparison.only_in_baseline.size() +
                                              comparison.only_in_candidate.size());
  if (comparison.spread) {
    Table table{{{"Speed, of the baseline's"}, {"", Align::right}}};
    for (const auto& [title, value] : spread_lines(*comparison.spread))
      table.rows.push_back({{title}, {value}});
    add_table(table, table.rows.size());
  }
  add_table(best_table(comparison, room), comparison.best_instances.size());
  add_table(difference_table(comparison, room), comparison.differences.size());
  std::vector<Cell> notes;
  // The notes on noise come last, after any number of warnings from traces.
  for (std::size_t i = comparison.notes.size() - std::min<std::size_t>(comparison.notes.size(), 10);
       i < comparison.notes.size(); ++i) {
    notes.push_back({excerpt(comparison.notes[i], 300), Tone::faint});
  }
  if (!notes.empty()) blocks.push_back(bullets(notes));
  return join(blocks, "\n");
}

std::string comparison_html(const Comparison& comparison) {
  constexpr Room room{std::numeric_limits<std::size_t>::max(), 1000};
  Page page("compare", headline(comparison), overview(comparison));
  if (comparison.spread) page.section("", figure(draw_histogram(comparison)));
  std::vector<Cell> notes;
  notes.reserve(comparison.notes.size());
  for (const std::string& note : comparison.notes) notes.push_back({note, Tone::faint});
  page.section("Cases", paragraphs(notes) + data_table(case_table(comparison, room)));
  page.section("The best instance of each problem", data_table(best_table(comparison, room)));
  page.section("What differs between the runs", data_table(difference_table(comparison, room)));
  return page.html();
}

}  // namespace warpsmith
