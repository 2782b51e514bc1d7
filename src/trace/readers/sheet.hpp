// A profiler's CSV table, as it was written or as a spreadsheet saved it, read by column name.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/csv.hpp"

namespace warpsmith {

/// A column's place. One that the table lacks reads as empty.
using ColumnIndex = std::size_t;

class Sheet {
 public:
  /// Finds the first line of `text` that `is_header` accepts, below any title or program's output. The text
  /// must outlive the sheet.
  static std::optional<Sheet> find(std::string_view text, const std::string& file,
                                   const std::function<bool(const Sheet&)>& is_header);

  const std::string& file() const { return file_; }
  const std::vector<std::string>& header() const { return table_.header; }
  /// The first of `names` that the table has. Case, blanks, `_` and `-` do not matter.
  ColumnIndex column(std::initializer_list<std::string_view> names) const;
  ColumnIndex column(std::string_view name) const { return column({name}); }
  bool has(std::string_view name) const { return has(column(name)); }
  bool has(ColumnIndex column) const { return column < table_.header.size(); }

  /// Moves to the next row, passing over repeats of the header; false at the end. A last row that is cut
  /// before `least_cells` is dropped, and makes the sheet truncated.
  bool next(std::size_t least_cells);
  /// The same for tables whose rows are all as wide as the header. Throws `bad_input` for one that is not.
  bool next_whole();
  /// Whether the row's first cell is "Total" or the like, as in one that was added in a spreadsheet.
  bool is_labelled_total() const;
  std::size_t cell_count() const { return row_.cells.size(); }
  /// How many times the header has come again, as it does where files were joined.
  int repeats() const { return repeats_; }
  bool is_truncated() const { return truncated_; }
  void mark_truncated() { truncated_ = true; }

  std::string_view text(ColumnIndex column) const;
  /// Nothing for a cell that is not a finite number.
  std::optional<double> real(ColumnIndex column) const { return real_in(text(column)); }
  std::optional<double> real_in(std::string_view cell) const;
  /// `otherwise` for an empty cell. Throws `bad_input` for anything else but an exact integer.
  std::int64_t integer(ColumnIndex column, std::int64_t otherwise = 0) const;

  /// Throws `bad_input`, naming the file and the row's line.
  [[noreturn]] void reject(const std::string& fault) const;

 private:
  Sheet(CsvTable table, std::string_view text, std::string file);

  CsvTable table_;
  std::string_view text_;
  std::string file_;
  CsvRow row_;
  int repeats_ = 0;
  bool truncated_ = false;
};

}  // namespace warpsmith
