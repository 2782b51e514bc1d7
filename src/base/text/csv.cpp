#include "base/text/csv.hpp"

#include <algorithm>

#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr int max_title_rows = 50;
constexpr auto npos = std::string_view::npos;

std::string_view trim_cell(std::string_view cell) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  cell = trim(cell);
  while (cell.starts_with(no_break_space)) cell = trim(cell.substr(2));
  while (cell.ends_with(no_break_space)) cell = trim(cell.substr(0, cell.size() - 2));
  return cell;
}

}  // namespace

std::string CsvReader::take_cell() {
  const std::string ends{separator_, '\n'};
  const std::size_t start = rest_.find_first_not_of(' ');
  if (start != npos && rest_[start] == '"') {
    std::string cell;
    for (std::size_t from = start + 1, quote = 0; (quote = rest_.find('"', from)) != npos; from = quote + 2) {
      cell += rest_.substr(from, quote - from);
      if (rest_.substr(quote).starts_with("\"\"")) {
        cell += '"';
        continue;
      }
      const std::size_t end = std::min(rest_.find_first_not_of(' ', quote + 1), rest_.size());
      if (end < rest_.size() && ends.find(rest_[end]) == npos) break;
      line_number_ += std::ranges::count(cell, '\n');
      rest_.remove_prefix(end);
      return std::string(trim_cell(cell));
    }
  }
  const std::string_view cell = rest_.substr(0, rest_.find_first_of(ends));
  rest_.remove_prefix(cell.size());
  return std::string(trim_cell(cell));
}

std::vector<std::string> CsvReader::take_cells() {
  std::vector<std::string> cells{take_cell()};
  while (rest_.starts_with(separator_)) {
    rest_.remove_prefix(1);
    cells.push_back(take_cell());
  }
  return cells;
}

std::optional<CsvRow> CsvReader::next(bool with_comments) {
  while (!rest_.empty()) {
    CsvRow row{.line_number = line_number_, .text = rest_};
    // A first column can be named "#".
    if (rest_.front() == '#' && !rest_.substr(1).starts_with(separator_)) {
      // A quote in a comment must not take in the lines below it.
      const std::string_view line = rest_.substr(0, rest_.find('\n'));
      if (with_comments) row.cells = CsvReader(line, separator_).take_cells();
      rest_.remove_prefix(line.size());
    } else {
      row.cells = take_cells();
    }
    row.text.remove_suffix(rest_.size());
    if (!rest_.empty()) rest_.remove_prefix(1);
    ++line_number_;
    if (!std::ranges::all_of(row.cells, &std::string::empty)) return row;
  }
  return std::nullopt;
}

std::string column_key(std::string_view name) {
  std::string key = to_lower(name);
  std::erase_if(key, [](char c) { return c == ' ' || c == '_' || c == '-' || c == '\n'; });
  return key;
}

std::optional<CsvTable> find_csv_table(
    std::string_view text, const std::function<bool(const std::vector<std::string>&)>& is_header) {
  for (const char separator : {',', ';', '\t', '|'}) {
    CsvReader reader(text, separator);
    for (int passed = 0; passed <= max_title_rows; ++passed) {
      std::optional<CsvRow> row = reader.next();
      if (!row) break;
      for (std::string& cell : row->cells) cell = column_key(cell);
      if (is_header(row->cells)) return CsvTable{std::move(row->cells), reader};
    }
  }
  return std::nullopt;
}

std::optional<std::int64_t> parse_spreadsheet_integer(std::string_view cell) {
  if (cell.starts_with('\'')) cell.remove_prefix(1);  // A spreadsheet's mark for text.
  if (const std::size_t point = cell.find_last_of(".,"); point != npos) {
    const std::string_view fraction = cell.substr(point + 1);
    if (fraction.size() != 3 && fraction.find_first_not_of('0') == npos) cell = cell.substr(0, point);
  }
  for (const std::string_view mark : {",", " ", "'", "\xC2\xA0", "\xE2\x80\xAF"}) {
    std::string_view head = cell;
    std::string tail;
    while (head.size() > mark.size() + 3 && head.substr(0, head.size() - 3).ends_with(mark)) {
      tail.insert(0, head.substr(head.size() - 3));
      head.remove_suffix(mark.size() + 3);
    }
    if (!tail.empty() && head.size() <= 3) return parse_integer(std::string(head) + tail);
  }
  return parse_integer(cell);
}

}  // namespace warpsmith
