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
  CsvReader(std::string_view text, char separator, std::int64_t line_number = 1)
      : rest_(text), separator_(separator), line_number_(line_number) {}

  /// Nothing at the end. A quote that is never properly closed is kept as text, and so costs one row.
  /// With `with_comments`, a `#` line is a row too, for a reader that can tell a label from a comment.
  std::optional<CsvRow> next(bool with_comments = false);
  bool is_at_end() const { return rest_.empty(); }
  char separator() const { return separator_; }

 private:
  std::string take_cell();
  std::vector<std::string> take_cells();

  std::string_view rest_;
  char separator_;
  std::int64_t line_number_;
};

struct CsvTable {
  std::vector<std::string> header;   ///< As written.
  std::vector<std::string> columns;  ///< As `column_key` gives them.
  CsvReader rows;                    ///< Those below the header.
  char decimal_mark = 0;             ///< The one that most of its numbers show; 0 if none does.
};

/// A column's name in lower case without blanks, `_` and `-`, so that its spellings compare equal.
std::string column_key(std::string_view name);

/// Finds the header, below any title or program's output, and with it the separator: a comma, semicolon, tab
/// or bar. `is_header` may look at the names alone.
std::optional<CsvTable> find_csv_table(std::string_view text,
                                       const std::function<bool(const CsvTable&)>& is_header);

/// With no marks between thousands, and a point before any fraction. "1,024" and "1.024" do not show their
/// decimal mark, and have `usual_mark`. If that is 0, the first is 1024 and the second gives nothing.
std::string plain_number(std::string_view cell, char usual_mark);

/// Reads "1,024", "1 024" and "1024.0" in that way. Nothing for "1.02E+03", which has lost digits.
std::optional<std::int64_t> parse_spreadsheet_integer(std::string_view cell, char usual_mark = 0);

}  // namespace warpsmith
