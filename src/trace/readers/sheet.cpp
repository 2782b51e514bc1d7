#include "trace/readers/sheet.hpp"

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr int rows_that_show_the_locale = 2000;
constexpr std::size_t timestamp_digits = 12;

/// 0 for a cell that has anything else.
std::size_t digits_in(std::string_view cell) {
  return cell.find_first_not_of("0123456789") == npos ? cell.size() : 0;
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
  return lead_of_comma > 0 || (lead_of_comma == 0 && rows.separator() == ';') ? ',' : '.';
}

}  // namespace

Sheet::Sheet(std::string_view text, char separator, std::int64_t lines_above)
    : rows_(text, separator), text_(text), lines_above_(lines_above) {
  if (std::optional<CsvRow> row = rows_.next()) row_ = std::move(*row);
  header_ = row_.cells;
  while (!header_.empty() && header_.back().empty()) header_.pop_back();
  for (const std::string& name : header_) keys_.push_back(column_key(name));
}

std::optional<Sheet> Sheet::find(std::string_view text, const std::string& file,
                                 const std::function<bool(const Sheet&)>& is_header) {
  for (std::int64_t lines_above = 0; !text.empty(); ++lines_above) {
    const std::string_view line = text.substr(0, text.find('\n'));
    for (const char separator : {',', ';', '\t', '|'}) {
      if (line.find(separator) == npos || !is_header(Sheet(line, separator, lines_above))) continue;
      Sheet sheet(text, separator, lines_above);
      sheet.file_ = file;
      sheet.decimal_mark_ = usual_decimal_mark(sheet.rows_);
      sheet.truncated_ = line.size() == text.size();
      return sheet;
    }
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return std::nullopt;
}

ColumnIndex Sheet::column(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    const auto found = std::ranges::find(keys_, column_key(name));
    if (found != keys_.end()) return static_cast<ColumnIndex>(found - keys_.begin());
  }
  return npos;
}

bool Sheet::next(std::size_t least_cells) {
  while (std::optional<CsvRow> row = rows_.next()) {
    const std::size_t digits_above = row_.cells.empty() ? 0 : digits_in(row_.cells.back());
    row_ = std::move(*row);
    if (cell_count() >= header_.size() && std::equal(header_.begin(), header_.end(), row_.cells.begin())) {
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
  if (!next(header_.size())) return false;
  if (cell_count() < header_.size() || !text(header_.size()).empty()) {
    reject(fmt::format("it has {} cells under {} columns; mend or remove the line", cell_count(),
                       header_.size()));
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

std::string Sheet::plain_number(std::string_view cell) const {
  const char shown = decimal_mark_in(cell);
  const char mark = shown != 0 ? shown : decimal_mark_;
  std::string plain;
  for (const char c : cell) {
    // Bytes beyond ASCII are those of the no-break spaces that some locales group with.
    const bool groups =
        c == '.' || c == ',' || c == ' ' || c == '\'' || static_cast<unsigned char>(c) >= 0x80;
    if (c == mark || !groups) plain += c == mark ? '.' : c;
  }
  return plain;
}

std::optional<double> Sheet::real_in(std::string_view cell) const {
  const std::optional<double> value = parse_real(plain_number(cell));
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::int64_t Sheet::integer(ColumnIndex column, std::int64_t otherwise) const {
  const std::string_view cell = text(column);
  if (cell.empty()) return otherwise;
  if (const auto value = parse_integer(cell)) return *value;
  const std::string plain = plain_number(cell);
  const std::size_t point = std::min(plain.find('.'), plain.size());
  if (plain.find_first_not_of('0', point + 1) == npos) {
    if (const auto value = parse_integer(std::string_view(plain).substr(0, point))) return *value;
  }
  const bool rounded = real_in(cell) && plain.find_first_of("eE") != npos;
  reject(fmt::format(
      "{} is '{}', {}", excerpt(header_.at(column)), excerpt(cell),
      rounded ? "which a spreadsheet may have rounded; use the profiler's own file" : "not a whole number"));
}

void Sheet::reject(const std::string& fault) const {
  fail(ErrorKind::bad_input, "{}, line {}: {}", file_, lines_above_ + row_.line_number, fault);
}

}  // namespace warpsmith
