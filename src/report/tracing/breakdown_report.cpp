#include "report/tracing/breakdown_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <nlohmann/json.hpp>
#include <span>

#include "report/html/page.hpp"
#include "report/plot/breakdown_bars.hpp"
#include "report/table.hpp"

namespace warpsmith {
namespace {

struct Wording {
  const char* key;
  const char* text;
};

/// In the order of `IdleCause`.
constexpr std::array<Wording, idle_cause_count> idle_wordings{
    {{"launching_ns", "host launching"},
     {"after_wait_ns", "host resuming after a wait"},
     {"allocating_ns", "host allocating or freeing"},
     {"copying_ns", "host in a copy call"},
     {"host_work_ns", "host in its own code"},
     {"queued_ns", "work already queued"},
     {"profiler_ns", "profiler at work"},
     {"unknown_ns", "cause not recorded"}}};

/// In the order of `SteadyBasis`.
constexpr std::array<Wording, 4> basis_wordings{
    {{"ranges", "marked steps"},
     {"repetition", "repeats of the same launches"},
     {"settled", "all after the kernels' first uses"},
     {"whole", "all the work, since no repeating steps were found"}}};

const Wording& wording(SteadyBasis basis) { return basis_wordings.at(static_cast<std::size_t>(basis)); }

/// Devices are columns, so many of them need several tables.
Table breakdown_table(std::span<const DeviceBreakdown> devices, bool name_hosts) {
  Table table{.columns = {{"Wall time"}}};
  for (const DeviceBreakdown& device : devices) {
    table.columns.push_back(
        {fmt::format("{}evice {}", name_hosts ? fmt::format("Trace {}, d", device.host + 1) : "D",
                     device.ordinal),
         Align::right});
    table.columns.push_back({"", Align::right});
  }
  enum class Kind { outside, part, detail };
  const auto add = [&](std::string title, Kind kind,
                       const std::function<double(const DeviceBreakdown&)>& ns_of) {
    std::vector<Cell> row{{std::move(title), kind == Kind::detail ? Tone::faint : Tone::plain}};
    bool matters = false;
    for (const DeviceBreakdown& device : devices) {
      const double ns = ns_of(device);
      const double percent = 100 * ns / std::max(device.split.wall_ns(), 1.0);
      matters |= kind == Kind::detail ? percent >= 0.5 : ns > 0;
      row.push_back({ns > 0 ? format_duration(ns) : "-"});
      row.push_back({kind == Kind::outside || ns <= 0 ? "" : fmt::format("{:.1f}%", percent)});
    }
    if (matters) table.rows.push_back(std::move(row));
  };
  add("Start-up", Kind::outside, &DeviceBreakdown::startup_ns);
  add("Steady state", Kind::outside, [](const auto& device) { return device.split.wall_ns(); });
  add("- kernels", Kind::part, [](const auto& device) { return device.split.kernels_ns; });
  add("- communication alone", Kind::part, [](const auto& device) { return device.split.communication_ns; });
  add("- copies and fills alone", Kind::part, [](const auto& device) { return device.split.copies_ns; });
  add("- idle", Kind::part, [](const auto& device) { return device.split.idle.total_ns(); });
  for (std::size_t cause = 0; cause < idle_cause_count; ++cause) {
    add(std::string("  - ") + idle_wordings.at(cause).text, Kind::detail,
        [&](const auto& device) { return device.split.idle.ns.at(cause); });
  }
  add("Ending", Kind::outside, &DeviceBreakdown::ending_ns);
  return table;
}

std::string steady_text(const DeviceBreakdown& device) {
  const SteadyState& steady = device.steady;
  std::string text = fmt::format("{}: ", device.name);
  if (steady.steps == 0)
    return text + fmt::format("the steady state is taken as {}.", wording(steady.basis).text);
  const auto steps = static_cast<double>(steady.steps);
  text += fmt::format("{} of {}",
                      counted(steady.steps, steady.basis == SteadyBasis::ranges ? "marked step" : "repeat"),
                      format_duration(device.split.wall_ns() / steps));
  if (device.unprofiled_ns() < 0.97 * device.split.wall_ns()) {
    text += fmt::format(", or about {} with no profiler", format_duration(device.unprofiled_ns() / steps));
  }
  return text + ".";
}

bool have_several_clocks(const std::vector<DeviceBreakdown>& devices) {
  return std::ranges::any_of(devices, [&](const auto& device) { return device.host != devices[0].host; });
}

}  // namespace

Json breakdown_json(const std::vector<DeviceBreakdown>& devices) {
  Json list = Json::array();
  for (const DeviceBreakdown& device : devices) {
    Json idle = Json::object();
    for (std::size_t cause = 0; cause < idle_cause_count; ++cause)
      idle[idle_wordings.at(cause).key] = std::llround(device.split.idle.ns.at(cause));
    list.push_back({{"name", device.name},
                    {"ordinal", device.ordinal},
                    {"clock", device.host},
                    {"startup_ns", std::llround(device.startup_ns)},
                    {"steady_ns", device.steady.span.duration_ns()},
                    {"ending_ns", std::llround(device.ending_ns)},
                    {"steady_basis", wording(device.steady.basis).key},
                    {"steps", device.steady.steps > 0 ? Json(device.steady.steps) : Json()},
                    {"kernels_ns", std::llround(device.split.kernels_ns)},
                    {"communication_ns", std::llround(device.split.communication_ns)},
                    {"copies_ns", std::llround(device.split.copies_ns)},
                    {"idle_ns", std::llround(device.split.idle.total_ns())},
                    {"idle", std::move(idle)},
                    {"estimated_unprofiled_ns", std::llround(device.unprofiled_ns())}});
  }
  return {{"devices", std::move(list)}};
}

std::vector<std::string> render_breakdown(const std::vector<DeviceBreakdown>& devices, Format format,
                                          bool colour, std::size_t width) {
  constexpr std::size_t titles_width = 30;
  const bool name_hosts = have_several_clocks(devices);
  const std::size_t device_width = name_hosts ? 28 : 19;
  const std::size_t most_in_a_table =
      width == 0
          ? 4
          : std::clamp<std::size_t>((std::max(width, titles_width) - titles_width) / device_width, 1, 4);
  std::vector<std::string> parts;
  for (std::size_t first = 0; first < devices.size(); first += most_in_a_table) {
    const auto some = std::span(devices).subspan(first, std::min(most_in_a_table, devices.size() - first));
    std::string lines;
    for (const DeviceBreakdown& device : some) {
      lines += (format == Format::markdown ? "- " : "") +
               render_line({steady_text(device), Tone::strong}, format, colour) + "\n";
    }
    parts.push_back(std::move(lines));
    parts.push_back(render_table(breakdown_table(some, name_hosts), format, colour));
  }
  return parts;
}

std::string breakdown_html(const std::vector<DeviceBreakdown>& devices) {
  if (devices.empty()) return {};
  std::vector<Cell> lines;
  lines.reserve(devices.size());
  for (const DeviceBreakdown& device : devices) lines.push_back({steady_text(device), Tone::faint});
  return figure(draw_breakdown(devices)) + paragraphs(lines) +
         fixed_table(breakdown_table(devices, have_several_clocks(devices)));
}

}  // namespace warpsmith
