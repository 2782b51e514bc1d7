#include "results/readers/scan.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text/csv.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// A file whose cells end in semicolons comes from a locale with a decimal comma.
std::optional<double> parse_cell(std::string cell, char separator) {
  if (separator == ';') std::ranges::replace(cell, ',', '.');
  return parse_real(cell);
}

/// hipblaslt-bench numbers its headers: "[0]:transA".
std::string title_of(std::string_view cell) {
  if (cell.starts_with('[')) cell = text_after(cell, "]").value_or(cell);
  return std::string(cell.starts_with(':') ? trim(cell.substr(1)) : cell);
}

bool visit_rows(CsvReader reader, const std::string& name,
                const std::function<bool(const std::vector<std::string>&)>& is_header,
                const std::function<void(const TableRow&)>& visit) {
  std::vector<std::string> titles;
  std::vector<std::string> columns;
  bool follows_winner = false;
  while (std::optional<CsvRow> row = reader.next()) {
    std::vector<std::string>& cells = row->cells;
    std::vector<std::string> keys(cells.size());
    std::ranges::transform(cells, keys.begin(), [](const auto& cell) { return column_key(title_of(cell)); });
    if (is_header(keys)) {
      columns = std::move(keys);
      titles.resize(cells.size());
      std::ranges::transform(cells, titles.begin(), title_of);
      continue;
    }
    follows_winner |= cells.front().starts_with("Winner:");
    const auto filled = cells.size() - static_cast<std::size_t>(std::ranges::count(cells, ""));
    // Prose can hold separators too, but fills few of the columns.
    const bool is_prose = filled < 2 || (cells.size() == columns.size() ? 4 : 2) * filled <= columns.size();
    if (columns.empty() || is_prose) continue;
    while (cells.size() > columns.size() && cells.back().empty()) cells.pop_back();
    while (cells.size() < columns.size() && columns[cells.size()].empty()) cells.emplace_back();
    const std::string place = fmt::format("{}:{}", name, row->line_number);
    if (cells.size() != columns.size()) {
      fail(ErrorKind::bad_input, "{}: the row has {} cells and its header {}; mend or remove it", place,
           cells.size(), columns.size());
    }
    visit({titles, columns, cells, place, reader.separator(), std::exchange(follows_winner, false)});
  }
  return !columns.empty();
}

}  // namespace

std::string without_colour(std::string_view text) {
  std::string plain;
  for (std::size_t code = 0; (code = text.find("\x1b[")) != std::string_view::npos;) {
    plain += text.substr(0, code);
    const std::size_t last = text.find_first_not_of("0123456789;", code + 2);
    text.remove_prefix(last == std::string_view::npos ? text.size() : last + (text[last] == '\n' ? 0 : 1));
  }
  return plain += text;
}

std::string squeezed(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const bool is_no_break_space = c == '\xA0' && result.ends_with('\xC2');  // From a log pasted off a page.
    if (is_no_break_space) result.pop_back();
    const bool is_blank = c == ' ' || c == '\t' || is_no_break_space;
    if (!is_blank || !result.ends_with(' ')) result += is_blank ? ' ' : c;
  }
  return std::string(trim(result));
}

std::optional<std::string_view> text_after(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  if (at == std::string_view::npos) return std::nullopt;
  return trim(text.substr(at + mark.size()));
}

std::string_view text_before(std::string_view text, std::string_view mark) {
  return trim(text.substr(0, text.find(mark)));
}

void set_measurement(Record& record, std::optional<double> time_ns, std::optional<double> tflops,
                     Status otherwise) {
  const auto is_usable = [](const std::optional<double>& value) { return value > 1e-100 && value < 1e100; };
  if (record.status != Status::ok) return;
  if (is_usable(time_ns)) record.times_ns.push_back(*time_ns);
  if (is_usable(tflops)) record.tflops = tflops;
  if (is_usable(time_ns) || is_usable(tflops)) return;
  record.status = otherwise;
  record.reason = "no time was measured";
}

std::string TableRow::text(std::string_view column) const {
  const auto found = std::ranges::find(columns, column);
  return found == columns.end() ? "" : cells[static_cast<std::size_t>(found - columns.begin())];
}

std::optional<double> TableRow::number(std::string_view column, double scale) const {
  const std::string cell = text(column);
  if (cell.empty()) return std::nullopt;
  const std::optional<double> value = parse_cell(cell, separator);
  if (!value) {
    fail(ErrorKind::bad_input, "{}: '{}' under {} is not a number; write it as 1234.5", place, excerpt(cell),
         column);
  }
  return *value * scale;
}

std::string TableRow::key_text(std::string_view column) const {
  const std::string cell = text(column);
  if (const auto whole = parse_spreadsheet_integer(cell)) return std::to_string(*whole);
  if (const auto value = parse_cell(cell, separator)) return fmt::format("{}", *value);
  const std::string lower = to_lower(cell);
  return lower == "true" || lower == "false" ? lower : cell;
}

bool for_each_row(std::string_view text, const std::string& name,
                  const std::function<bool(const std::vector<std::string>&)>& is_header,
                  const std::function<void(const TableRow&)>& visit) {
  return std::ranges::any_of(std::string_view(",;\t|"), [&](char separator) {
    return contains(text, {&separator, 1}) && visit_rows({text, separator}, name, is_header, visit);
  });
}

bool has_column(const std::vector<std::string>& columns, std::string_view column) {
  return std::ranges::find(columns, column) != columns.end();
}

}  // namespace warpsmith
