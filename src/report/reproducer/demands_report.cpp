#include "report/reproducer/demands_report.hpp"

#include <nlohmann/json.hpp>

#include "base/text/strings.hpp"
#include "stats/stats.hpp"

namespace warpsmith {
namespace {

/// The figure for `bytes`, or a range if the undecided bytes would change it by much.
template <typename Show>
std::string figure_or_range(const Footprint& footprint, std::int64_t bytes, const Show& show) {
  constexpr double negligible_share = 0.03;
  const auto undecided = static_cast<double>(footprint.undecided_bytes);
  const auto least = static_cast<double>(bytes);
  if (undecided <= negligible_share * static_cast<double>(footprint.moved_bytes())) return show(least);
  return fmt::format("{} to {}", show(least), show(least + undecided));
}

std::string bandwidth_text(const std::optional<Footprint>& footprint, const Result& result) {
  if (!footprint) return {};
  const double duration_ns = median(result.samples_ns);
  const auto rate = [&](double bytes) { return format_number(bytes / duration_ns); };
  return figure_or_range(*footprint, footprint->moved_bytes(), rate) + " GB/s";
}

std::string size_if_told(std::int32_t bytes) { return bytes == not_known ? "" : format_bytes(bytes); }

const KernelDemands* timed_kernel(const LaunchDemands& demands, const Result& result) {
  const auto found = demands.kernels.find(result.provider);
  return has_time(result) && found != demands.kernels.end() ? &found->second : nullptr;
}

}  // namespace

std::vector<Cell> footprint_lines(const LaunchDemands& demands) {
  if (!demands.footprint) return {};
  const Footprint& footprint = *demands.footprint;
  return {{fmt::format("A launch reads {} and writes {}, counting each byte once",
                       figure_or_range(footprint, footprint.read_bytes, format_bytes),
                       format_bytes(static_cast<double>(footprint.written_bytes)))}};
}

Table demands_table(const LaunchDemands& demands, const std::vector<Result>& results) {
  Table table{.columns = {{"Kernel"},
                          {"Bytes over time", Align::right},
                          {"Registers", Align::right},
                          {"Spills and stack", Align::right},
                          {"Shared", Align::right},
                          {"Occupancy", Align::right},
                          {"Limited by"}}};
  for (const Result& result : results) {
    const KernelDemands* const kernel = timed_kernel(demands, result);
    if (kernel == nullptr) continue;
    const auto& [shape, occupancy] = *kernel;
    table.rows.push_back(
        {{result.provider},
         {bandwidth_text(demands.footprint, result)},
         {shape.registers == not_known ? "" : std::to_string(shape.registers)},
         {size_if_told(shape.local_bytes), shape.local_bytes > 0 ? Tone::caution : Tone::plain},
         {size_if_told(shape.shared_bytes)},
         {occupancy ? fmt::format("{:.0f}%", 100 * occupancy->fraction) : ""},
         {occupancy && occupancy->fraction < 1 ? std::string(name(occupancy->limit)) : ""}});
  }
  drop_empty_columns(table);
  return table;
}

void add_demands(Json& document, const LaunchDemands& demands, const std::vector<Result>& results) {
  const std::optional<Footprint>& footprint = demands.footprint;
  if (footprint) document["footprint"] = *footprint;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const KernelDemands* const kernel = timed_kernel(demands, results[i]);
    if (kernel == nullptr) continue;
    Json& record = document["results"][i]["resources"] = Json::object();
    if (footprint)
      record["bytes_per_s"] =
          1e9 * static_cast<double>(footprint->moved_bytes()) / median(results[i].samples_ns);
    const auto& [shape, occupancy] = *kernel;
    for (const auto& [key, value] : {std::pair("registers", shape.registers),
                                     {"local_bytes", shape.local_bytes},
                                     {"shared_bytes", shape.shared_bytes}}) {
      if (value != not_known) record[key] = value;
    }
    if (!occupancy) continue;
    record["occupancy_limit_pct"] = 100 * occupancy->fraction;
    record["occupancy_limited_by"] = name(occupancy->limit);
  }
}

}  // namespace warpsmith
