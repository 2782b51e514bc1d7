#include "report/table.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

using Row = std::vector<Cell>;

constexpr std::size_t narrowest_column = 3;

std::string paint(const std::string& text, Tone tone, bool colour) {
  constexpr std::array codes{0, 1, 2, 32, 33, 31};
  if (!colour || tone == Tone::plain || text.empty()) return text;
  return fmt::format("\x1b[{}m{}\x1b[0m", codes.at(static_cast<std::size_t>(tone)), text);
}

std::string escape_markdown(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (c == '<') {
      escaped += "&lt;";
    } else if (c == '&') {
      escaped += "&amp;";
    } else {
      if (contains("\\`*_[]>|#~$", {&c, 1})) escaped += '\\';
      escaped += c;
    }
  }
  return escaped;
}

std::string escape_csv(std::string_view text) {
  std::string shown = printable(text);
  const bool is_number = std::isfinite(parse_real(shown).value_or(NAN));
  if (trim(shown).find_first_of("=+-@") == 0 && !is_number) shown.insert(0, "'");
  if (shown.find_first_of(",;\"") == std::string::npos) return shown;
  std::string quoted = "\"";
  for (const char c : shown) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

/// The header and the rows, each at full length and with `escape` applied.
std::vector<Row> escaped_rows(const Table& table, std::string (*escape)(std::string_view)) {
  std::vector<Row> rows(1);
  for (const Column& column : table.columns) rows[0].push_back({column.title, Tone::strong});
  rows.insert(rows.end(), table.rows.begin(), table.rows.end());
  for (Row& row : rows) {
    row.resize(table.columns.size());
    for (Cell& cell : row) cell.text = escape(cell.text);
  }
  return rows;
}

std::string render_csv(const Table& table) {
  std::string text;
  for (const Row& row : escaped_rows(table, escape_csv)) {
    for (std::size_t i = 0; i < row.size(); ++i) text += (i > 0 ? "," : "") + row[i].text;
    text += '\n';
  }
  return text;
}

/// As text.
std::size_t column_width(const Table& table, std::size_t column) {
  std::size_t width = std::max(narrowest_column, display_width(table.columns[column].title));
  for (const Row& row : table.rows) width = std::max(width, display_width(printable(row[column].text)));
  return width;
}

std::string render_aligned(const Table& table, bool markdown, bool colour) {
  std::vector<Row> rows = escaped_rows(table, markdown ? escape_markdown : printable);
  std::vector<std::size_t> widths(table.columns.size(), narrowest_column);
  Row rule;
  for (std::size_t i = 0; i < widths.size(); ++i) {
    for (const Row& row : rows) widths[i] = std::max(widths[i], display_width(row[i].text));
    rule.push_back({std::string(widths[i], '-'), Tone::faint});
    if (markdown && table.columns[i].align == Align::right) rule.back().text.back() = ':';
  }
  rows.insert(rows.begin() + 1, rule);

  std::string text;
  for (const Row& row : rows) {
    std::string line = markdown ? "| " : "";
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string gap(widths[i] - display_width(row[i].text), ' ');
      const std::string cell = paint(row[i].text, row[i].tone, colour && !markdown);
      line += table.columns[i].align == Align::right ? gap + cell : cell + gap;
      line += markdown ? " | " : "  ";
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

void erase_column(Table& table, std::ptrdiff_t column) {
  table.columns.erase(table.columns.begin() + column);
  for (Row& row : table.rows) row.erase(row.begin() + column);
}

}  // namespace

void add_record(Table& table, const Json& record) {
  Row& row = table.rows.emplace_back();
  for (const Column& column : table.columns) {
    const Json& value = record.at(column.title);
    const std::string text = to_text(value);  // "null" also for a number that is not finite.
    row.push_back({value.is_string() ? value.get<std::string>() : text == "null" ? "" : text});
  }
}

void drop_empty_columns(Table& table) {
  for (auto column = std::ssize(table.columns) - 1; column >= 0; --column) {
    const auto is_empty = [&](const auto& row) { return row[static_cast<std::size_t>(column)].text.empty(); };
    if (std::ranges::all_of(table.rows, is_empty)) erase_column(table, column);
  }
}

std::string shortened(const std::string& name, std::size_t columns) {
  std::string whole = printable(name);
  if (display_width(whole) <= columns) return whole;
  std::size_t tail = whole.size() - columns / 2;
  while (tail < whole.size() && (static_cast<unsigned char>(whole[tail]) & 0xC0) == 0x80) ++tail;
  return excerpt(whole, columns - columns / 2) + whole.substr(tail);
}

Table fit_to_width(Table table, std::size_t width) {
  constexpr std::size_t readable_width = 48;
  constexpr std::size_t least_width = 12;
  if (width == 0 || table.columns.empty()) return table;
  const auto room_for_last = [&] {
    std::size_t taken = 0;
    for (std::size_t i = 0; i + 1 < table.columns.size(); ++i) taken += column_width(table, i) + 2;
    return width - std::min(taken, width);
  };
  while (room_for_last() < std::min(readable_width, column_width(table, table.columns.size() - 1))) {
    const auto spare = std::ranges::max_element(table.columns, {}, &Column::spareness);
    if (spare->spareness == 0) break;
    erase_column(table, spare - table.columns.begin());
  }
  const std::size_t room = std::max(room_for_last(), least_width);
  for (Row& row : table.rows) row.back().text = shortened(printable(row.back().text), room);
  return table;
}

std::string escape_html(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (contains("<>&\"'", {&c, 1})) {
      escaped += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : c == '"' ? "&quot;" : "&#39;";
    } else {
      escaped += c;
    }
  }
  return escaped;
}

std::string render_table(const Table& table, Format format, bool colour) {
  if (format == Format::csv) return render_csv(table);
  if (format != Format::text && format != Format::markdown) {
    fail(ErrorKind::bad_input, "a table cannot be written as {}", name(format));
  }
  return render_aligned(table, format == Format::markdown, colour);
}

std::string render_line(const Cell& line, Format format, bool colour) {
  return format == Format::markdown ? escape_markdown(line.text)
                                    : paint(printable(line.text), line.tone, colour);
}

}  // namespace warpsmith
