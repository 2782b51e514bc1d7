#include "workflow/reproducer/sweep_points.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// All that pass are loaded at once, to be timed in turns.
constexpr std::size_t max_points = 512;

/// A separator inside parentheses is part of its field, as in the grid "(x/2,y/2)".
std::vector<std::string> trimmed_fields(std::string_view text, char separator) {
  std::vector<std::string> fields;
  std::ptrdiff_t depth = 0;
  for (const std::string_view part : split(text, separator)) {
    if (depth > 0) {
      fields.back().append(1, separator).append(trim(part));
    } else {
      fields.emplace_back(trim(part));
    }
    depth += std::ranges::count(part, '(') - std::ranges::count(part, ')');
  }
  return fields;
}

void assign(SweepPoint& point, const std::string& name, const std::string& value) {
  VariantRequest& variant = point.variant;
  const auto set_once = [&](auto& field, const auto& parsed) {
    if (field) fail(ErrorKind::bad_input, "{} is given twice; put all its values in one --sweep", name);
    field = parsed;
    point.flags.insert(point.flags.end(), {"--" + name, value});
  };
  if (name == "grid") {
    set_once(variant.grid, parse_grid("--sweep grid", value));
  } else if (name == "block") {
    set_once(variant.block, parse_extents("--sweep block", value));
  } else if (name == "shared-bytes") {
    const std::int64_t bytes = parse_integer(value).value_or(-1);
    if (bytes < 0)
      fail(ErrorKind::bad_input, "--sweep shared-bytes takes numbers of bytes, not '{}'", excerpt(value));
    set_once(variant.shared_bytes, bytes);
  } else {
    if (std::ranges::count(variant.defines, name, macro_name) > 0)
      fail(ErrorKind::bad_input, "{} is given twice; put all its values in one --sweep", excerpt(name));
    point.flags.insert(point.flags.end(), {"-D", variant.defines.emplace_back(name + "=" + value)});
  }
  point.label += fmt::format("{}{}={}", point.label.empty() ? "" : " ", name, value);
}

std::vector<SweepPoint> extend(const std::vector<SweepPoint>& points, const std::string& axis) {
  const auto require = [&](bool condition, std::string_view fault) {
    if (condition) return;
    fail(ErrorKind::bad_input,
         "--sweep '{}' {}; write it as TILE=16,32, as block=64,16x16 or as TILE:block=8:8x8,16:16x16",
         excerpt(axis), fault);
  };
  const std::size_t equals = axis.find('=');
  require(equals != std::string::npos, "has no values");
  const std::vector<std::string> names = trimmed_fields(axis.substr(0, equals), ':');
  const std::vector<std::string> items = trimmed_fields(axis.substr(equals + 1), ',');
  require(std::ranges::count(names, "") == 0, "lacks a name");
  require(std::set(items.begin(), items.end()).size() == items.size(), "repeats a value");
  if (points.size() * items.size() > max_points)
    fail(ErrorKind::bad_input, "the sweep has more than {} combinations; shorten its lists", max_points);

  std::vector<SweepPoint> extended;
  for (const SweepPoint& point : points) {
    for (const std::string& item : items) {
      std::vector<std::string> values = names.size() > 1 ? trimmed_fields(item, ':') : std::vector{item};
      if (values.size() == 1) values.resize(names.size(), item);
      require(values.size() == names.size(), "does not have a value for each name");
      require(std::ranges::count(values, "") == 0, "has an empty value");
      extended.push_back(point);
      for (std::size_t i = 0; i < names.size(); ++i) assign(extended.back(), names[i], values[i]);
    }
  }
  return extended;
}

}  // namespace

std::string macro_name(const std::string& definition) { return definition.substr(0, definition.find('=')); }

std::vector<SweepPoint> sweep_points(const std::vector<std::string>& axes, const VariantRequest& base) {
  std::vector<SweepPoint> points{{.variant = base}};
  std::vector<std::string>& flags = points.front().flags;
  for (const std::string& definition : base.defines) flags.insert(flags.end(), {"-D", definition});
  if (base.grid) flags.insert(flags.end(), {"--grid", base.grid->text()});
  if (const std::optional<Dim3>& block = base.block)
    flags.insert(flags.end(), {"--block", fmt::format("{}x{}x{}", (*block)[0], (*block)[1], (*block)[2])});
  if (base.shared_bytes) flags.insert(flags.end(), {"--shared-bytes", std::to_string(*base.shared_bytes)});
  for (const std::string& axis : axes) points = extend(points, axis);
  return points;
}

}  // namespace warpsmith
