#include "report/tracing/operator_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/json_input.hpp"
#include "base/text/quantities.hpp"

namespace warpsmith {
namespace {

const char* bound_name(const OperatorFloor& floor) { return floor.is_compute_bound ? "compute" : "memory"; }

/// Without the arguments at the end that are not tensors.
Json shapes_json(const std::string& text) {
  Json shapes = parse_json_or_null(text);
  if (!shapes.is_array()) return Json::array();
  while (!shapes.empty() && shapes.back().empty()) shapes.erase(shapes.size() - 1);
  return shapes;
}

}  // namespace

Json operators_json(std::span<const OperatorTotal> operators) {
  Json list = Json::array();
  for (const OperatorTotal& op : operators) {
    list.push_back({{"name", op.name},
                    {"shapes", shapes_json(op.shapes)},
                    {"calls", op.calls},
                    {"total_duration_ns", std::llround(op.total_ns)},
                    {"steady_duration_ns", std::llround(op.steady_ns)},
                    {"avg_duration_ns", op.mean_ns()},
                    {"floor_ns", op.floor ? Json(op.floor->ns) : Json()},
                    {"bound", op.floor ? Json(bound_name(*op.floor)) : Json()},
                    {"flops", op.cost ? Json(std::llround(op.cost->flops)) : Json()},
                    {"bytes", op.cost ? Json(std::llround(op.cost->bytes)) : Json()},
                    {"modules", op.scopes}});
  }
  return list;
}

Table operator_table(std::span<const OperatorTotal> operators, std::size_t most) {
  Table table{.columns = {{"Share", Align::right},
                          {"Calls", Align::right, 1},
                          {"Mean", Align::right},
                          {"Floor", Align::right},
                          {"Ratio", Align::right},
                          {"Bound", Align::left, 2},
                          {"Operator"}}};
  double steady_ns = 0;
  for (const OperatorTotal& op : operators) steady_ns += op.steady_ns;
  for (const OperatorTotal& op : operators.first(std::min(most, operators.size()))) {
    table.rows.push_back(
        {{fmt::format("{:.1f}%", 100 * op.steady_ns / std::max(steady_ns, 1.0)), Tone::strong},
         {std::to_string(op.calls)},
         {format_duration(op.mean_ns())},
         {op.floor ? format_duration(op.floor->ns) : "-"},
         {op.floor ? fmt::format("{:.1f}x", op.mean_ns() / op.floor->ns) : "-"},
         {op.floor ? bound_name(*op.floor) : "", Tone::faint},
         {op.text + op.scope_text()}});
  }
  drop_empty_columns(table);
  return table;
}

}  // namespace warpsmith
