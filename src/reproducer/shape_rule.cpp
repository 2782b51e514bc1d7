#include "reproducer/shape_rule.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/arithmetic.hpp"
#include "base/error.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr std::string_view axis_names = "xyz";

std::optional<std::int64_t> read_extent(std::string_view text) {
  const std::int64_t extent = parse_integer(trim(text)).value_or(0);
  return extent >= 1 && extent <= INT32_MAX ? std::optional(extent) : std::nullopt;
}

}  // namespace

std::optional<Dim3> read_extents(std::string_view text) {
  std::string listed = to_lower(text);
  std::ranges::replace(listed, 'x', ',');
  Dim3 extents{1, 1, 1};
  for (std::size_t axis = 0; const std::string_view part : split(listed, ',')) {
    const std::optional<std::int64_t> extent = read_extent(part);
    if (axis == extents.size() || !extent) return std::nullopt;
    extents[axis++] = *extent;
  }
  return extents;
}

GridRule::GridRule(const Dim3& fixed) {
  for (std::size_t axis = 0; axis < fixed.size(); ++axis) formulas_[axis] = {{.number = fixed[axis]}};
}

std::optional<GridRule::Formula> GridRule::read_formula(std::string_view text) {
  Formula formula;
  for (bool divides = false;;) {
    const std::size_t end = text.find_first_of("*/");
    const std::string_view word = trim(text.substr(0, end));
    if (word.size() == 1 && contains(axis_names, word)) {
      formula.push_back({.divides = divides, .axis = axis_names.find(word)});
    } else if (const std::optional<std::int64_t> number = read_extent(word)) {
      formula.push_back({.divides = divides, .number = *number});
    } else {
      return std::nullopt;
    }
    if (end == std::string_view::npos) return formula;
    divides = text[end] == '/';
    text.remove_prefix(end + 1);
  }
}

std::optional<GridRule> GridRule::read(std::string_view text) {
  text = trim(text);
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  if (const std::optional<Dim3> fixed = read_extents(text)) return GridRule(*fixed);

  const std::string lower = to_lower(text);
  std::vector<std::string_view> parts = split(lower, ',');
  if (parts.empty() || parts.size() > axis_names.size()) return std::nullopt;
  while (parts.size() < axis_names.size()) parts.push_back(axis_names.substr(parts.size(), 1));
  GridRule rule({1, 1, 1});
  for (std::size_t axis = 0; axis < parts.size(); ++axis) {
    std::optional<Formula> formula = read_formula(parts[axis]);
    if (!formula) return std::nullopt;
    rule.formulas_[axis] = std::move(*formula);
  }
  return rule;
}

std::string GridRule::text() const {
  std::vector<std::string> parts;
  bool is_plain = true;
  for (const Formula& formula : formulas_) {
    std::string& part = parts.emplace_back();
    for (const Factor& factor : formula) {
      if (!part.empty()) part += factor.divides ? '/' : '*';
      part += factor.axis ? std::string(1, axis_names[*factor.axis]) : std::to_string(factor.number);
    }
    is_plain = is_plain && read_extent(part);
  }
  return join(parts, is_plain ? "x" : ",");
}

bool GridRule::is_fixed() const {
  return std::ranges::all_of(formulas_, [](const Formula& formula) {
    return std::ranges::none_of(formula, [](const Factor& factor) { return factor.axis.has_value(); });
  });
}

Dim3 GridRule::apply(const Dim3& original) const {
  Dim3 grid{1, 1, 1};
  for (std::size_t axis = 0; axis < grid.size(); ++axis) {
    bool overflows = false;
    for (const Factor& factor : formulas_[axis]) {
      const std::int64_t value = factor.axis ? original[*factor.axis] : factor.number;
      if (factor.divides) {
        grid[axis] = ceil_div(grid[axis], std::max<std::int64_t>(value, 1));
      } else {
        overflows |= __builtin_mul_overflow(grid[axis], value, &grid[axis]);
      }
    }
    if (overflows || grid[axis] > INT32_MAX) {
      fail(ErrorKind::bad_input,
           "the grid {} has more than {} blocks along {} where the original's is {}x{}x{}", text(), INT32_MAX,
           axis_names[axis], original[0], original[1], original[2]);
    }
  }
  return grid;
}

LaunchShape ShapeRule::apply(const LaunchShape& original) const {
  LaunchShape shape = original;
  if (block) {
    shape.block = *block;
    shape.free_block = false;
    for (std::size_t axis = 0; keeps_threads && axis < shape.grid.size(); ++axis)
      shape.grid[axis] = ceil_div(original.grid[axis] * original.block[axis], shape.block[axis]);
  }
  if (grid) shape.grid = grid->apply(original.grid);
  shape.shared_bytes = shared_bytes.value_or(shape.shared_bytes);
  for (int axis = shape.dimensions; axis < 3; ++axis) {
    const auto at = static_cast<std::size_t>(axis);
    if (shape.grid.at(at) > 1 || shape.block.at(at) > 1) shape.dimensions = axis + 1;
  }
  return shape;
}

void to_json(Json& json, const ShapeRule& rule) {
  json = {{"keeps_threads", rule.keeps_threads}};
  if (rule.grid) json["grid"] = rule.grid->text();
  if (rule.block) json["block"] = *rule.block;
  if (rule.shared_bytes) json["shared_bytes"] = *rule.shared_bytes;
}

void from_json(const Json& json, ShapeRule& rule) {
  rule = {.keeps_threads = json.at("keeps_threads")};
  if (json.contains("grid")) rule.grid = GridRule::read(json["grid"].get<std::string>());
  if (json.contains("block")) rule.block = json["block"].get<Dim3>();
  if (json.contains("shared_bytes")) rule.shared_bytes = json["shared_bytes"].get<std::int64_t>();
}

}  // namespace warpsmith
