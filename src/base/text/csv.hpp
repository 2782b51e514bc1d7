// Reads tables of separated values, as programs write them and as spreadsheets save them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

struct CsvRow {
  std::int64_t line_number = 0;    ///< Where it starts, from 1.
  std::string_view text;           ///< As written; points into the reader's text.
  std::vector<std::string> cells;  ///< Unquoted and trimmed.
};

/// Steps through the rows of decoded text, which must outlive it. Empty rows and `#` lines are passed over.
class CsvReader {
 public:
  CsvReader(std::string_view text, char separator) : rest_(text), separator_(separator) {}

  /// Nothing at the end. A quote that is never properly closed is kept as text, and so costs one row.
  /// With `with_comments`, a `#` line is a row too, for a reader that can tell a label from a comment.
  std::optional<CsvRow> next(bool with_comments = false);
  char separator() const { return separator_; }

 private:
  std::string take_cell();
  std::vector<std::string> take_cells();

  std::string_view rest_;
  char separator_;
  std::int64_t line_number_ = 1;
};

struct CsvTable {
  std::vector<std::string> columns;  ///< As `column_key` gives them.
  CsvReader rows;                    ///< Those below the header.
};

/// A column's name in lower case without blanks, `_` and `-`, so that its spellings compare equal.
std::string column_key(std::string_view name);

/// Finds the header, below any title rows, and with it the separator: a comma, semicolon, tab or bar.
std::optional<CsvTable> find_csv_table(std::string_view text,
                                       const std::function<bool(const std::vector<std::string>&)>& is_header);

/// Also reads "1,024", "1 024" and "1024.0". Nothing for "1.000", which is 1 or 1000 by the locale, nor
/// for "1.02E+03", which has lost digits.
std::optional<std::int64_t> parse_spreadsheet_integer(std::string_view cell);

}  // namespace warpsmith
