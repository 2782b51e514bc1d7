// A table for a terminal, a spreadsheet or a Markdown page. Whatever a cell holds stays text in each.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "report/format.hpp"

namespace warpsmith {

enum class Align { left, right };
enum class Tone { plain, strong, faint, good, caution, bad };

struct Column {
  std::string title;
  Align align = Align::left;
  /// Above 0 for one that `fit_to_width` may leave out. Those with the greatest go first.
  int spareness = 0;
};

struct Cell {
  std::string text;
  Tone tone = Tone::plain;
};

struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<Cell>> rows;  ///< A short row ends in empty cells.
};

/// Adds a row of `record`'s values, whose keys are the columns' titles. A null is an empty cell.
void add_record(Table& table, const Json& record);

/// Leaves out the columns in which no row has text. Every row must be at full length.
void drop_empty_columns(Table& table);

/// Names often differ only at their ends, so a long one loses its middle.
std::string shortened(const std::string& name, std::size_t columns);

/// Makes its text no wider than `width`, if that is not 0: it leaves out spare columns until the last one has
/// room to be read, and then cuts the middle out of that one's long cells. Every row must be at full length.
Table fit_to_width(Table table, std::size_t width);

/// Printable text that stays text within an element or a quoted attribute of HTML or SVG.
std::string escape_html(std::string_view text);

/// As text, Markdown or CSV. In CSV, a cell that a spreadsheet would run as a formula gets a leading `'`.
std::string render_table(const Table& table, Format format, bool colour = false);

/// One line of prose, as text or as Markdown, without its line end.
std::string render_line(const Cell& line, Format format, bool colour = false);

}  // namespace warpsmith
