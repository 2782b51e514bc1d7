#include "report/tracing/ranking_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <span>

#include "analyze/context.hpp"
#include "base/json.hpp"
#include "base/json_values.hpp"
#include "base/text/strings.hpp"
#include "report/html/page.hpp"
#include "report/html/timeline_data.hpp"
#include "report/sweep/omissions_report.hpp"
#include "report/tracing/advice_report.hpp"
#include "report/tracing/breakdown_report.hpp"
#include "report/tracing/operator_report.hpp"

namespace warpsmith {
namespace {

using Ranks = std::vector<std::size_t>;  ///< Indices of the hotspots to show.

Json times_json(const LaunchTimes& times) {
  return {{"calls", times.calls},
          {"total_duration_ns", times.total_ns},
          {"avg_duration_ns", times.timed_calls > 0 ? Json(times.mean_ns()) : Json()},
          {"min_duration_ns", or_null(times.min_ns)},
          {"max_duration_ns", or_null(times.max_ns)},
          {"stddev_ns", or_null(times.stddev_ns)},
          {"pct_of_total", times.percent}};
}

Json geometry_json(const Geometry& geometry) {
  const KernelShape& shape = geometry.shape;
  const auto known = [](std::int32_t value) { return value >= 0 ? Json(value) : Json(); };
  const bool has_block = shape.block[0] != 0;
  const auto& occupancy = geometry.occupancy;
  Json entry{{has_block ? "grid" : "threads", shape.grid},
             {"block", has_block ? Json(shape.block) : Json()},
             {"registers", known(shape.registers)},
             {"shared_bytes", known(shape.shared_bytes)},
             {"local_bytes", known(shape.local_bytes)},
             {"occupancy_limit_pct", occupancy ? Json(100 * occupancy->fraction) : Json()},
             {"occupancy_limited_by", occupancy ? Json(name(occupancy->limit)) : Json()},
             {"operator", geometry.operator_text.empty() ? Json() : Json(geometry.operator_text)}};
  entry.update(times_json(geometry));
  return entry;
}

Json hotspot_json(std::size_t index, const Hotspot& hotspot) {
  constexpr std::size_t most_geometries = 20;
  Json entry{{"rank", index + 1}, {"name", hotspot.name}, {"short_name", hotspot.short_name}};
  entry.update(times_json(hotspot));
  if (hotspot.geometries.empty()) return entry;
  entry["steady_duration_ns"] = hotspot.steady_ns;
  entry["geometries"] = hotspot.geometries.size();
  entry["costliest_geometry"] = geometry_json(hotspot.geometries[0]);
  for (std::size_t i = 0; i < std::min(hotspot.geometries.size(), most_geometries); ++i) {
    entry["by_geometry"].push_back(geometry_json(hotspot.geometries[i]));
  }
  return entry;
}

std::string ranking_json(const Ranking& ranking, const Ranks& shown) {
  Json document{{"schema_version", 1},
                {"complete", ranking.failures.empty()},
                {"omissions", failure_sentences(ranking.failures)},
                {"summary",
                 {{"kernel_launches", ranking.kernel_launches},
                  {"kernel_time_ns", ranking.kernel_time_ns},
                  {"kernels", ranking.hotspots.size()},
                  {"devices", ranking.devices}}},
                {"recommendations", recommendations_json(ranking.recommendations)},
                {"execution_breakdown", breakdown_json(ranking.breakdown)},
                {"operators", operators_json(ranking.operators)},
                {"hotspots", Json::array()},
                {"transfers", Json::array()},
                {"warnings", ranking.warnings}};
  for (const std::size_t index : shown)
    document["hotspots"].push_back(hotspot_json(index, ranking.hotspots[index]));
  for (const TransferTotal& total : ranking.transfers) {
    document["transfers"].push_back({{"kind", name(total.kind)},
                                     {"count", total.count},
                                     {"bytes", total.bytes},
                                     {"total_duration_ns", total.total_ns}});
  }
  return to_text(document, 2) + "\n";
}

std::string ranking_csv(const Ranking& ranking, const Ranks& shown) {
  Table table{.columns = {{"rank"},
                          {"name"},
                          {"calls"},
                          {"total_duration_ns"},
                          {"avg_duration_ns"},
                          {"min_duration_ns"},
                          {"max_duration_ns"},
                          {"stddev_ns"},
                          {"pct_of_total"}}};
  for (const std::size_t index : shown) {
    const Json entry = hotspot_json(index, ranking.hotspots[index]);
    std::vector<Cell>& row = table.rows.emplace_back();
    for (const Column& column : table.columns) {
      const Json& value = entry.at(column.title);
      row.push_back({value.is_string() ? value.get<std::string>() : value.is_null() ? "" : to_text(value)});
    }
  }
  add_omission_columns(table, failure_sentences(ranking.failures));
  return render_table(table, Format::csv);
}

std::string occupancy_text(const Geometry& geometry) {
  if (!geometry.occupancy) return {};
  constexpr std::array causes{"", " blocks", " regs", " shared"};
  return fmt::format("{:.0f}%{}", 100 * geometry.occupancy->fraction,
                     causes.at(static_cast<std::size_t>(geometry.occupancy->limit)));
}

std::vector<Cell> times_row(std::string rank, const LaunchTimes& times) {
  const auto duration = [&](const auto& ns) {
    return Cell{ns && times.timed_calls > 0 ? format_duration(static_cast<double>(*ns)) : "-"};
  };
  const Tone tone = rank.empty() ? Tone::faint : Tone::strong;
  return {{std::move(rank)},
          {times.timed_calls > 0 ? fmt::format("{:.1f}%", times.percent) : "-", tone},
          duration(std::optional(times.total_ns)),
          {std::to_string(times.calls)},
          duration(std::optional(times.mean_ns())),
          duration(times.min_ns),
          duration(times.max_ns)};
}

/// The geometries that deserve rows of their own: those that matter, if their launches are unlike.
std::span<const Geometry> unlike_geometries(const Hotspot& hotspot) {
  constexpr std::size_t most = 3;
  std::size_t count = 0;
  while (count < std::min(most, hotspot.geometries.size()) && hotspot.geometries[count].percent >= 1) ++count;
  const auto some = std::span(hotspot.geometries).first(count);
  const bool differ = std::ranges::any_of(some, [&](const Geometry& one) {
    return std::abs(one.mean_ns() - hotspot.mean_ns()) > hotspot.mean_ns() / 5;
  });
  return differ ? some : some.first(0);
}

/// A table that will be sorted cannot have the rows of details that belong under a kernel's own.
Table hotspot_table(const Ranking& ranking, const Ranks& shown, bool with_details) {
  Table table;
  for (const char* title : {"#", "Share", "Total", "Calls", "Mean"})
    table.columns.push_back({title, Align::right});
  table.columns.insert(table.columns.end(), {{"Min", Align::right, 3},
                                             {"Max", Align::right, 3},
                                             {"Geometry", Align::left, 1},
                                             {"Occupancy", Align::left, 2},
                                             {"Kernel"}});
  const auto add = [&](std::vector<Cell> row, std::string geometry, std::string occupancy, Cell label) {
    row.resize(table.columns.size() - 3);
    row.insert(row.end(),
               {{std::move(geometry), Tone::faint}, {std::move(occupancy), Tone::faint}, std::move(label)});
    table.rows.push_back(std::move(row));
  };
  const auto origin = [](const Geometry& one) {
    return Cell{one.operator_text.empty() ? "" : "  from " + one.operator_text, Tone::faint};
  };
  for (const std::size_t index : shown) {
    const Hotspot& hotspot = ranking.hotspots[index];
    const Geometry top = hotspot.geometries.empty() ? Geometry{} : hotspot.geometries[0];
    std::string geometry = geometry_text(top.shape);
    if (!geometry.empty() && hotspot.geometries.size() > 1)
      geometry += fmt::format(" (+{})", hotspot.geometries.size() - 1);
    const bool is_outside = !hotspot.geometries.empty() && hotspot.total_ns > 0 && hotspot.steady_ns == 0;
    add(times_row(std::to_string(index + 1), hotspot), geometry, occupancy_text(top),
        {hotspot.short_name + (is_outside           ? "  (not in the steady state)"
                               : hotspot.is_startup ? "  (mostly start-up)"
                                                    : "")});
    if (!with_details) continue;
    const std::span<const Geometry> unlike = unlike_geometries(hotspot);
    for (const Geometry& one : unlike)
      add(times_row("", one), geometry_text(one.shape), occupancy_text(one), origin(one));
    if (unlike.empty() && !top.operator_text.empty() && top.percent >= 1) add({}, "", "", origin(top));
  }
  drop_empty_columns(table);
  return table;
}

Table transfer_table(const Ranking& ranking) {
  Table table{
      .columns = {{"Transfer"}, {"Count", Align::right}, {"Size", Align::right}, {"Total", Align::right}}};
  for (const TransferTotal& total : ranking.transfers) {
    table.rows.push_back({{std::string(name(total.kind))},
                          {std::to_string(total.count)},
                          {total.bytes > 0 ? format_bytes(static_cast<double>(total.bytes)) : "-"},
                          {format_duration(static_cast<double>(total.total_ns))}});
  }
  return table;
}

std::string headline(const Ranking& ranking) {
  std::map<std::string, int> counts;
  for (const std::string& device : ranking.devices) ++counts[device];
  std::vector<std::string> devices;
  devices.reserve(counts.size());
  for (const auto& [device, count] : counts)
    devices.push_back(count > 1 ? fmt::format("{} x {}", count, device) : device);
  return fmt::format(
      "{} launch{} of {}{}{}", ranking.kernel_launches, ranking.kernel_launches == 1 ? "" : "es",
      counted(std::ssize(ranking.hotspots), "kernel"),
      ranking.kernel_time_ns > 0 ? " took " + format_duration(static_cast<double>(ranking.kernel_time_ns))
                                 : "",
      devices.empty() ? "" : " on " + join(devices, ", "));
}

std::string ranking_html(const Ranking& ranking, const Ranks& shown, const Trace* trace) {
  std::vector<Cell> lines = incomplete_lines(failure_sentences(ranking.failures));
  if (!ranking.recommendations.empty())
    std::ranges::move(conclusion_lines(ranking.recommendations.front()), std::back_inserter(lines));
  lines.push_back({headline(ranking), lines.empty() ? Tone::strong : Tone::faint});
  for (const std::string& warning : ranking.warnings) lines.push_back({"Warning: " + warning, Tone::caution});
  Page page("analyze", lines.front(), {lines.begin() + 1, lines.end()});
  page.section("Where the time went", breakdown_html(ranking.breakdown));
  if (trace != nullptr) page.section("Timeline", timeline_html(*trace, ranking));
  page.section("Recommendations", recommendations_html(ranking.recommendations));
  page.section("Operators", data_table(operator_table(ranking.operators, ranking.operators.size())));
  page.section("Kernels", data_table(hotspot_table(ranking, shown, false)));
  page.section("Transfers", data_table(transfer_table(ranking)));
  return page.html();
}

}  // namespace

std::vector<std::string> failure_sentences(std::vector<std::string> failures) {
  for (std::string& failure : failures) failure += ", so the trace may hold only a part of its work";
  return failures;
}

std::vector<Format> ranking_formats() {
  return {Format::text, Format::json, Format::csv, Format::markdown, Format::html};
}

std::string render_ranking(const Ranking& ranking, Format format, const RankingView& view) {
  const bool shows_all = format != Format::text && format != Format::markdown;
  const std::int64_t most = view.top_kernels.value_or(shows_all ? std::ssize(ranking.hotspots) : 20);
  Ranks shown;
  for (std::size_t i = 0; i < ranking.hotspots.size() && std::ssize(shown) < most; ++i) {
    if (ranking.hotspots[i].mean_ns() >= view.min_duration_ns) shown.push_back(i);
  }
  if (format == Format::json) return ranking_json(ranking, shown);
  if (format == Format::csv) return ranking_csv(ranking, shown);
  if (format == Format::html) return ranking_html(ranking, shown, view.trace);

  const std::size_t width = format == Format::text ? view.width : 0;
  std::vector<std::string> parts =
      render_recommendations(ranking.recommendations, format, view.colour, width);
  std::ranges::move(render_breakdown(ranking.breakdown, format, view.colour, width),
                    std::back_inserter(parts));
  const auto add_table = [&](Table table) {
    if (!table.rows.empty())
      parts.push_back(render_table(fit_to_width(std::move(table), width), format, view.colour));
  };
  add_table(operator_table(ranking.operators, static_cast<std::size_t>(most)));
  if (!ranking.hotspots.empty())
    parts.push_back(render_line({headline(ranking), Tone::strong}, format, view.colour) + "\n");
  add_table(hotspot_table(ranking, shown, true));
  if (const auto hidden = std::ssize(ranking.hotspots) - std::ssize(shown); hidden > 0) {
    const Cell note{fmt::format("Left out: {}; see --top-kernels.", counted(hidden, "kernel")), Tone::faint};
    parts.push_back(render_line(note, format, view.colour) + "\n");
  }
  add_table(transfer_table(ranking));
  return join(parts, "\n") +
         closing_block(incomplete_lines(failure_sentences(ranking.failures)), format, view.colour);
}

}  // namespace warpsmith
