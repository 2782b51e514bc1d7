#include "trace/readers/ncu.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/text/strings.hpp"
#include "trace/readers/ncu_metrics.hpp"
#include "trace/readers/recording.hpp"

namespace warpsmith {
namespace {

/// More than any count, size or time of one launch, and exact in a double.
constexpr double most_value = 9e15;

std::int64_t whole(double value) {
  return value >= 0 && value < most_value ? std::llround(value) : not_known;
}

/// One launch, or a summary of several, whatever the layout.
struct Result {
  std::map<std::string, std::string, std::less<>> texts;  ///< Its identity, and metrics that are not numbers.
  NcuMetrics metrics;

  void add(const Sheet& sheet, std::string_view label, std::string_view unit, std::string_view cell) {
    // A value can be followed by the number of its instances, as in "784 {65}".
    if (const auto value = sheet.real_in(trim(cell.substr(0, cell.find_first_of("{("))))) {
      const BaseUnit base = base_unit(unit);
      metrics.emplace(raw_metric_name(label, base.name), NcuMetric{base.name, *value * base.scale});
    } else {
      texts.emplace(label, cell);
    }
  }

  std::string_view text(std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
      if (const auto found = texts.find(name); found != texts.end() && !found->second.empty())
        return found->second;
    }
    return {};
  }

  std::int64_t number(std::string_view name, std::int64_t otherwise = not_known) const {
    const auto found = metrics.find(name);
    return found != metrics.end() ? whole(found->second.value) : otherwise;
  }
};

constexpr std::array<std::string_view, 14> identity_names{
    "Process ID", "Process Name",  "Kernel Name",    "Stream",      "Block Size", "Grid Size", "Device",
    "CC",         "Function Name", "Demangled Name", "Device Name", "Host Name",  "ID",        "Context"};

bool is_identity(std::string_view name) { return std::ranges::count(identity_names, name) > 0; }

bool has_duration_column(const Sheet& sheet) {
  return std::ranges::any_of(sheet.header(), is_duration_metric);
}

Result identity_of(const Sheet& sheet) {
  Result result;
  for (const std::string_view name : identity_names)
    result.texts.emplace(name, sheet.text(sheet.column(name)));
  return result;
}

KernelShape shape_in_row(const Result& result) {
  const auto extents = [&](std::string_view column, std::string_view metric) {
    Extents found = parse_extents_list(result.text({column}));
    for (std::size_t axis = 0; axis < 3 && found.at(axis) == 0; ++axis) {
      found.at(axis) = extent(result.number(fmt::format("launch__{}_dim_{}", metric, "xyz"[axis])));
    }
    const std::uint32_t size = extent(result.number(fmt::format("launch__{}_size", metric)));
    return found[0] == 0 && size > 0 ? Extents{size, 1, 1} : found;
  };
  const std::int64_t static_bytes = result.number("launch__shared_mem_per_block_static");
  const std::int64_t dynamic_bytes = result.number("launch__shared_mem_per_block_dynamic");
  return {.grid = extents("Grid Size", "grid"),
          .block = extents("Block Size", "block"),
          .cluster = extents("", "cluster"),
          .registers = resource(result.number("launch__registers_per_thread")),
          .shared_bytes =
              static_bytes < 0 || dynamic_bytes < 0 ? not_known : resource(static_bytes + dynamic_bytes)};
}

void describe(TraceRecording& out, TraceDevice& device, const Result& result) {
  const auto attribute = [&](std::string_view name) {
    return std::max<std::int64_t>(result.number(fmt::format("device__attribute_{}", name)), 0);
  };
  if (const auto name = result.text({"device__attribute_display_name", "Device Name"}); !name.empty()) {
    device.name = out.text(name);
  }
  if (attribute("compute_capability_major") > 0) {
    device.arch = out.text(
        fmt::format("sm_{}{}", attribute("compute_capability_major"), attribute("compute_capability_minor")));
  } else if (std::string version(result.text({"CC"})); !version.empty()) {
    // A spreadsheet makes "9" or "9,0" of "9.0".
    const bool has_minor = std::erase_if(version, [](char c) { return c == '.' || c == ','; }) > 0;
    device.arch = out.text(fmt::format("sm_{}{}", version, has_minor ? "" : "0"));
  }
  device.compute_units = std::max(attribute("multiprocessor_count"), result.number("launch__sm_count"));
  device.warp_threads = 32;
  device.max_warps_per_unit = attribute("max_warps_per_multiprocessor");
  device.max_blocks_per_unit =
      std::max(attribute("max_blocks_per_multiprocessor"), result.number("launch__occupancy_limit_blocks"));
  device.registers_per_unit = attribute("max_registers_per_multiprocessor");
  device.shared_bytes_per_unit = attribute("max_shared_memory_per_multiprocessor");
  device.clock_mhz = attribute("clock_rate") / 1000;
  device.memory_bytes = attribute("total_memory");
  device.cache_bytes = attribute("l2_cache_size");
  // Kilohertz, and bits moved on both edges of the clock.
  device.bandwidth_bytes_per_s =
      std::max<std::int64_t>(0, whole(static_cast<double>(attribute("memory_clock_rate")) * 1000 * 2 *
                                      static_cast<double>(attribute("global_memory_bus_width")) / 8));
}

void add_launch(TraceRecording& out, const Result& result) {
  const auto identity = [&](std::string_view column, std::string_view metric) {
    return parse_spreadsheet_integer(result.text({column})).value_or(result.number(metric, 0));
  };
  const std::int64_t ordinal = identity("Device", "launch__device_id");
  const Index device = out.device(ordinal);
  describe(out, out.trace.devices[device], result);
  const DeviceWork work{
      checked_span(0, whole(launch_duration_ns(result.metrics).value_or(not_known))),
      out.stream(identity("Process ID", ""), ordinal, identity("Stream", "launch__stream_id"))};
  const Index launch = out.add_launch(
      work, out.text(result.text({"Kernel Name", "Demangled Name", "Function Name"})), shape_in_row(result));
  for (const auto& [name, metric] : result.metrics) {
    if (!name.starts_with("device__attribute_")) out.add_counter(launch, name, metric.unit, metric.value);
  }
}

/// The details page has these counters only in the text of a rule: "... a total of 24 excessive sectors (75%
/// of the total 32 sectors)".
void add_rule_counts(Result& result, std::string_view rule, std::string_view text) {
  const std::string metric = rule == "UncoalescedGlobalAccess"   ? "memory_l2_theoretical_sectors_global"
                             : rule == "UncoalescedSharedAccess" ? "memory_l1_wavefronts_shared"
                                                                 : "";
  const auto count_after = [text](std::string_view words) {
    const std::size_t at = text.find(words);
    const std::string_view rest = at == std::string_view::npos ? "" : text.substr(at + words.size());
    return parse_spreadsheet_integer(rest.substr(0, rest.find(' ')));
  };
  const auto excess = count_after("a total of ");
  const auto total = count_after("of the total ");
  if (metric.empty() || !excess || !total || *excess < 0 || *excess > *total) return;
  result.metrics.emplace(metric, NcuMetric{"", static_cast<double>(*total)});
  result.metrics.emplace(metric + "_ideal", NcuMetric{"", static_cast<double>(*total - *excess)});
}

/// A row for each metric. A launch's rows need not be together, since a spreadsheet may have sorted them.
void read_details(Sheet& sheet, TraceRecording& out) {
  const ColumnIndex id = sheet.column("ID");
  const ColumnIndex pid = sheet.column("Process ID");
  const ColumnIndex name = sheet.column("Metric Name");
  const ColumnIndex unit = sheet.column("Metric Unit");
  const ColumnIndex value = sheet.column("Metric Value");
  const ColumnIndex rule = sheet.column("Rule Name");
  const ColumnIndex description = sheet.column("Rule Description");
  std::map<std::tuple<int, std::string, std::int64_t>, Result> results;
  while (sheet.next(value + 1)) {
    const auto number = parse_spreadsheet_integer(sheet.text(id));
    if (!number || sheet.cell_count() <= name) continue;  // The program's output.
    const auto [entry, is_new] =
        results.try_emplace({sheet.repeats(), std::string(sheet.text(pid)), *number});
    if (is_new) entry->second = identity_of(sheet);
    add_rule_counts(entry->second, sheet.text(rule), sheet.text(description));
    if (!sheet.text(name).empty())
      entry->second.add(sheet, sheet.text(name), sheet.text(unit), sheet.text(value));
  }
  for (const auto& [key, result] : results) add_launch(out, result);
}

/// A row of units, then a row for each launch.
void read_raw(Sheet& sheet, TraceRecording& out) {
  const std::vector<std::string>& header = sheet.header();
  const ColumnIndex id = sheet.column("ID");
  const ColumnIndex kernel = sheet.column("Kernel Name");
  std::vector<std::string> units;
  while (sheet.next(header.size())) {
    if (sheet.cell_count() <= kernel) continue;  // The program's output.
    if (sheet.text(id).empty()) {
      units.clear();
      for (ColumnIndex column = 0; column < header.size(); ++column) units.emplace_back(sheet.text(column));
    } else if (parse_spreadsheet_integer(sheet.text(id))) {
      if (units.empty() && has_duration_column(sheet))
        sheet.reject("the row of units below the header is missing");
      units.resize(header.size());
      Result result = identity_of(sheet);
      for (ColumnIndex column = 0; column < header.size(); ++column) {
        if (!is_identity(header[column]))
          result.add(sheet, header[column], units[column], sheet.text(column));
      }
      add_launch(out, result);
    }
  }
}

/// Each kernel's means. They become the counters of one launch, and its other launches become a total.
void read_summary(Sheet& sheet, TraceRecording& out) {
  struct Summary {
    Result means;
    KernelTotal total;
  };
  const ColumnIndex name = sheet.column("Metric Name");
  const ColumnIndex unit = sheet.column("Metric Unit");
  const ColumnIndex mean = sheet.column("Average");
  std::map<decltype(Result::texts), Summary> summaries;
  while (sheet.next(mean + 1)) {
    if (sheet.text(name).empty()) continue;
    Result identity = identity_of(sheet);
    Summary& summary = summaries.try_emplace(identity.texts, Summary{identity}).first->second;
    summary.means.add(sheet, sheet.text(name), sheet.text(unit), sheet.text(mean));
    summary.total.calls = sheet.integer(sheet.column("Invocations"));
    if (summary.total.calls < 1) sheet.reject("Invocations must be at least 1");
  }
  for (auto& [key, summary] : summaries) {
    add_launch(out, summary.means);
    const TraceLaunch& first = out.trace.launches.back();
    KernelTotal& rest = summary.total;
    if (rest.calls == 1) continue;
    if (first.work.span.timed()) {
      const double mean_ns = launch_duration_ns(summary.means.metrics).value_or(0);
      rest.total_ns = std::max<std::int64_t>(
          whole(mean_ns * static_cast<double>(rest.calls)) - first.work.span.duration_ns(), 0);
    }
    rest.name = out.trace.shapes[first.shape].name;
    --rest.calls;
    out.trace.totals.push_back(rest);
  }
}

/// Lines of "name [unit],value", with a value for each launch. A line "ID" starts more launches.
void read_transposed(Sheet& sheet, TraceRecording& out) {
  std::vector<Result> results;
  int repeats = 0;
  const auto flush = [&] {
    for (const Result& result : std::exchange(results, {})) {
      if (!result.text({"Function Name", "Demangled Name", "Kernel Name"}).empty()) add_launch(out, result);
    }
  };
  while (sheet.next(2)) {
    std::string_view name = sheet.text(0);
    if (name == "ID" || std::exchange(repeats, sheet.repeats()) != sheet.repeats()) flush();
    std::string_view unit;
    if (const std::size_t open = name.rfind(" ["); open != std::string_view::npos && name.ends_with(']')) {
      unit = name.substr(open + 2, name.size() - open - 3);
      name = name.substr(0, open);
    }
    results.resize(std::max(results.size(), sheet.cell_count() - 1));
    for (ColumnIndex column = 1; column < sheet.cell_count(); ++column) {
      if (is_identity(name)) {
        results[column - 1].texts.emplace(name, sheet.text(column));
      } else if (contains(name, "__") || name == "Duration") {
        results[column - 1].add(sheet, name, unit, sheet.text(column));
      }
    }
  }
  flush();
}

bool is_transposed(const Sheet& sheet) {
  const std::vector<std::string>& header = sheet.header();
  return header.size() >= 2 && header[0] == "ID" && parse_integer(header[1]);
}

}  // namespace

bool is_ncu_header(const Sheet& sheet) {
  return (sheet.has("Host Name") || sheet.has("Process Name") || sheet.has("Metric Name") ||
          has_duration_column(sheet)) &&
                 sheet.has("Kernel Name")
             ? sheet.has("ID") || (sheet.has("Invocations") && sheet.has("Average"))
             : is_transposed(sheet);
}

Trace read_ncu(Sheet& sheet) {
  TraceRecording out("ncu", "NVIDIA");
  out.trace.hosts[0].has_timeline = false;
  if (is_transposed(sheet)) {
    read_transposed(sheet, out);
    if (out.trace.launches.empty())
      sheet.reject("the export ends without a 'Function Name'; it may be truncated");
  } else if (sheet.has("Invocations")) {
    read_summary(sheet, out);
    out.warn(
        fmt::format("{} holds each kernel's means, not its launches, so it shows no spread", sheet.file()));
  } else if (sheet.has("Metric Value")) {
    read_details(sheet, out);
  } else {
    read_raw(sheet, out);
  }
  if (sheet.is_truncated()) out.warn_truncated(sheet.file());
  if (std::ranges::any_of(out.trace.launches,
                          [](const TraceLaunch& launch) { return !launch.work.span.timed(); })) {
    out.warn(fmt::format("{} lacks durations; collect them with: ncu --set full --csv --page raw PROGRAM",
                         sheet.file()));
  }
  return out.finish();
}

}  // namespace warpsmith
