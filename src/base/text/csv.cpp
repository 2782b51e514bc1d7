#include "base/text/csv.hpp"

#include <algorithm>

#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr int rows_that_show_the_locale = 2000;
/// A header's quoted names can have line breaks.
constexpr std::size_t most_header_bytes_after_a_line = 1024;
constexpr auto npos = std::string_view::npos;

std::string_view trim_cell(std::string_view cell) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  cell = trim(cell);
  while (cell.starts_with(no_break_space)) cell = trim(cell.substr(2));
  while (cell.ends_with(no_break_space)) cell = trim(cell.substr(0, cell.size() - 2));
  return cell;
}

/// The decimal mark that a number shows itself to use; 0 for "1,024" or "1.024", which could be either.
char decimal_mark_in(std::string_view cell) {
  const std::size_t last = cell.find_last_of(".,");
  if (last == npos || cell.find_first_not_of("0123456789.,+-eE") != npos) return 0;
  const char mark = cell[last];
  if (cell.find(mark) != last) return mark == '.' ? ',' : '.';
  const std::size_t first = cell.starts_with('-') ? 1 : 0;
  const bool could_group = cell.size() - last == 4 && last > first && last - first <= 3 &&
                           cell[first] != '0' && cell.find_first_of(".,eE") == last &&
                           cell.find_first_of("eE") == npos;
  return could_group ? '\0' : mark;
}

char usual_decimal_mark(CsvReader rows) {
  int lead_of_comma = 0;
  for (int count = 0; count < rows_that_show_the_locale; ++count) {
    const std::optional<CsvRow> row = rows.next();
    if (!row) break;
    for (const std::string& cell : row->cells) {
      if (const char mark = decimal_mark_in(cell); mark != 0) lead_of_comma += mark == ',' ? 1 : -1;
    }
  }
  return lead_of_comma > 0 ? ',' : lead_of_comma < 0 ? '.' : '\0';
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

std::optional<CsvTable> find_csv_table(std::string_view text,
                                       const std::function<bool(const CsvTable&)>& is_header) {
  for (std::int64_t line_number = 1; !text.empty(); ++line_number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    for (const char separator : {',', ';', '\t', '|'}) {
      if (line.find(separator) == npos) continue;
      CsvTable table{.rows = CsvReader(text, separator, line_number)};
      const std::optional<CsvRow> row =
          CsvReader(text.substr(0, line.size() + most_header_bytes_after_a_line), separator).next();
      if (!row || row->line_number > 1) continue;
      table.header = row->cells;
      std::ranges::transform(table.header, std::back_inserter(table.columns), column_key);
      if (!is_header(table)) continue;
      table.rows.next();
      table.decimal_mark = usual_decimal_mark(table.rows);
      return table;
    }
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return std::nullopt;
}

std::string plain_number(std::string_view cell, char usual_mark) {
  if (cell.starts_with('\'')) cell.remove_prefix(1);  // A spreadsheet's mark for text.
  // The bytes beyond ASCII are those of the no-break spaces that some locales group with.
  constexpr std::string_view blanks = " '\xC2\xA0\xE2\x80\xAF";
  const char shown = decimal_mark_in(cell.substr(cell.find_last_of(blanks) + 1));
  // Where nothing decides, a comma groups thousands, and a point could be either.
  const char mark = shown != 0 ? shown : usual_mark;
  if (mark == 0 && cell.find('.') != npos) return {};
  std::string plain;
  for (std::size_t at = 0; at < cell.size(); ++at) {
    const char c = cell[at];
    const bool groups = c != mark && (c == '.' || c == ',' || blanks.find(c) != npos);
    if (!groups) plain += c == mark ? '.' : c;
    const std::size_t digits = std::min(cell.find_first_not_of("0123456789", at + 1), cell.size()) - at - 1;
    if (groups && (digits == 1 || digits > 3)) return {};
  }
  return plain;
}

std::optional<std::int64_t> parse_spreadsheet_integer(std::string_view cell, char usual_mark) {
  if (const auto value = parse_integer(cell)) return value;
  const std::string plain = plain_number(cell, usual_mark);
  const std::size_t point = std::min(plain.find('.'), plain.size());
  if (plain.find_first_not_of('0', point + 1) != npos) return std::nullopt;
  return parse_integer(std::string_view(plain).substr(0, point));
}

}  // namespace warpsmith
