#include "trace/readers/sheet.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::size_t timestamp_digits = 12;

/// 0 for a cell that has anything else.
std::size_t digits_in(std::string_view cell) {
  return cell.find_first_not_of("0123456789") == npos ? cell.size() : 0;
}

}  // namespace

Sheet::Sheet(CsvTable table, std::string_view text, std::string file)
    : table_(std::move(table)), text_(text), file_(std::move(file)), row_{.cells = table_.header} {
  while (!table_.header.empty() && table_.header.back().empty()) table_.header.pop_back();
  // A profiler writes points. A spreadsheet that separates with semicolons writes commas.
  if (table_.decimal_mark == 0) table_.decimal_mark = table_.rows.separator() == ';' ? ',' : '.';
  truncated_ = table_.rows.is_at_end() && !text.ends_with('\n');
}

std::optional<Sheet> Sheet::find(std::string_view text, const std::string& file,
                                 const std::function<bool(const Sheet&)>& is_header) {
  const auto table =
      find_csv_table(text, [&](const CsvTable& one) { return is_header(Sheet(one, text, {})); });
  return table ? std::optional(Sheet(*table, text, file)) : std::nullopt;
}

ColumnIndex Sheet::column(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    const auto found = std::ranges::find(table_.columns, column_key(name));
    if (found != table_.columns.end()) return static_cast<ColumnIndex>(found - table_.columns.begin());
  }
  return npos;
}

bool Sheet::next(std::size_t least_cells) {
  while (std::optional<CsvRow> row = table_.rows.next()) {
    const std::size_t digits_above = row_.cells.empty() ? 0 : digits_in(row_.cells.back());
    row_ = std::move(*row);
    if (cell_count() >= table_.header.size() &&
        std::equal(table_.header.begin(), table_.header.end(), row_.cells.begin())) {
      ++repeats_;
      continue;
    }
    // Some editors leave out the last line's end. A timestamp that is shorter than the one above it was cut.
    const bool lost_digits = digits_above >= timestamp_digits && row_.cells.back().size() < digits_above;
    const bool is_unended = row_.text.end() == text_.end();
    if (!is_unended ||
        (cell_count() >= least_cells && !lost_digits && std::ranges::count(row_.text, '"') % 2 == 0))
      return true;
    truncated_ = true;
  }
  return false;
}

bool Sheet::next_whole() {
  if (!next(table_.header.size())) return false;
  if (cell_count() < table_.header.size() || !text(table_.header.size()).empty()) {
    reject(fmt::format("it has {} cells under {} columns; mend or remove the line", cell_count(),
                       table_.header.size()));
  }
  return true;
}

bool Sheet::is_labelled_total() const {
  const std::string label = column_key(text(0));
  return label == "total" || label == "totals" || label == "grandtotal" || label == "sum";
}

std::string_view Sheet::text(ColumnIndex column) const {
  return column < row_.cells.size() ? std::string_view(row_.cells[column]) : std::string_view();
}

std::optional<double> Sheet::real_in(std::string_view cell) const {
  const std::optional<double> value = parse_real(plain_number(cell, table_.decimal_mark));
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::int64_t Sheet::integer(ColumnIndex column, std::int64_t otherwise) const {
  const std::string_view cell = text(column);
  if (cell.empty()) return otherwise;
  if (const auto value = parse_spreadsheet_integer(cell, table_.decimal_mark)) return *value;
  const bool rounded = real_in(cell) && cell.find_first_of("eE") != npos;
  reject(fmt::format(
      "{} is '{}', {}", excerpt(table_.header.at(column)), excerpt(cell),
      rounded ? "which a spreadsheet may have rounded; use the profiler's own file" : "not a whole number"));
}

void Sheet::reject(const std::string& fault) const {
  fail(ErrorKind::bad_input, "{}, line {}: {}", file_, row_.line_number, fault);
}

}  // namespace warpsmith
