#include "report/devices_report.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/text/strings.hpp"
#include "device/hip/runtime.hpp"
#include "report/table.hpp"
#include "results/results.hpp"

namespace warpsmith {
namespace {

std::string survey_json(const Survey& survey) {
  Json document{{"schema_version", 1}, {"devices", Json::array()}, {"missing_runtimes", Json::array()}};
  for (const SurveyedDevice& device : survey.devices) {
    Json entry = device.info;
    entry["libraries"] = Json::array();
    for (const auto& [library, version, missing] : device.libraries) {
      entry["libraries"].push_back(
          {{"name", library}, {"found", missing.empty()}, {"version", version}, {"reason", missing}});
    }
    if (device.ceilings) {
      entry["bandwidth_bytes_per_s"] = device.ceilings->bandwidth_bytes_per_s;
      entry["peak_flops_per_s"] = device.ceilings->peak_flops_per_s;
    }
    document["devices"].push_back(std::move(entry));
  }
  document["notes"] = {hip::untried_notice};
  for (const auto& absence : survey.absences) {
    document["missing_runtimes"].push_back({{"runtime", absence.runtime}, {"reason", absence.reason}});
  }
  return to_text(document, 2) + "\n";
}

Table device_table(const SurveyedDevice& device) {
  const DeviceInfo& info = device.info;
  const auto bytes = [](std::int64_t count) { return format_bytes(static_cast<double>(count)); };
  Table table{.columns = {{info.id}, {info.name}}};
  table.rows.push_back({{"hardware"},
                        {fmt::format("{}, {}, {} of memory, {} of cache", info.arch,
                                     counted(info.compute_units, "compute unit"), bytes(info.memory_bytes),
                                     bytes(info.cache_bytes))}});
  table.rows.push_back({{"driver"}, {info.driver}});
  for (const auto& [library, version, missing] : device.libraries) {
    table.rows.push_back(
        {{library}, missing.empty() ? Cell{version} : Cell{"missing: " + missing, Tone::caution}});
  }
  if (!device.ceilings) return table;
  table.rows.push_back(
      {{"bandwidth"}, {format_number(device.ceilings->bandwidth_bytes_per_s / 1e9) + " GB/s, measured"}});
  const std::map<std::string, double>& peaks = device.ceilings->peak_flops_per_s;
  for (const auto& [type, rate] : peaks) {
    if (type != "f32" && rate == peaks.at("f32")) continue;
    table.rows.push_back({{type},
                          {fmt::format("{} TFLOP/s, {}", format_number(rate / 1e12),
                                       type == "f32" && rate > nominal_flops_per_s(info, ElementType::f32)
                                           ? "measured"
                                           : "nominal at the highest clock")}});
  }
  return table;
}

}  // namespace

std::string render_survey(const Survey& survey, Format format, bool colour) {
  if (format == Format::json) return survey_json(survey);
  std::vector<std::string> parts;
  parts.reserve(survey.devices.size() + survey.absences.size());
  for (const SurveyedDevice& device : survey.devices)
    parts.push_back(render_table(device_table(device), format, colour));
  for (const auto& [runtime, reason, has_hardware] : survey.absences) {
    const Cell line{fmt::format("No {}: {}", runtime, reason), has_hardware ? Tone::caution : Tone::faint};
    parts.push_back(render_line(line, format, colour) + "\n");
  }
  parts.push_back(render_line({std::string(hip::untried_notice), Tone::faint}, format, colour) + "\n");
  return join(parts, "\n");
}

}  // namespace warpsmith
