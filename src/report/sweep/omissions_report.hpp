// Names what a command did not do, in each format of its report.
#pragma once

#include <string>
#include <vector>

#include "report/table.hpp"
#include "results/omissions.hpp"

namespace warpsmith {

/// For a page. The first starts with "INCOMPLETE".
std::vector<Cell> incomplete_lines(const std::vector<std::string>& sentences);
/// The same, but without that word if the user accepted the omissions.
std::vector<Cell> omission_lines(const Omissions& omissions);

/// `lines` as the end of a text or Markdown report, after an empty line; nothing if there are none.
std::string closing_block(const std::vector<Cell>& lines, Format format, bool colour);

/// If there are any `sentences`, gives every row of a CSV table the columns `complete` and `omissions`. A
/// table with no rows gets one.
void add_omission_columns(Table& table, const std::vector<std::string>& sentences, bool is_complete = false);

/// As `render_table`, with the omissions as columns in CSV, and otherwise below the table.
std::string render_table(Table table, const Omissions& omissions, Format format, bool colour = false);

}  // namespace warpsmith
