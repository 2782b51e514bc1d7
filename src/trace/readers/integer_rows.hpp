// Reads a long table of integers on several cores, since SQLite's decoding is most of the time for a large
// trace.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "base/files/sqlite.hpp"

namespace warpsmith {

/// The rows come in the table's order.
class IntegerRows {
 public:
  /// None.
  IntegerRows() = default;
  /// Whatever `statement` gives, on one core.
  IntegerRows(Statement statement, int columns);
  /// `terms` of `table`, both as SQL, which must have row ids. `database` must outlive this, and be a file.
  IntegerRows(Database& database, Path file, const std::string& table, const std::vector<std::string>& terms);

  bool next() {
    row_ += columns_;
    return row_ < values_.size() || next_block();
  }
  std::int64_t operator[](int column) const { return values_[row_ + static_cast<std::size_t>(column)]; }

 private:
  /// A connection of its own, and the block that it has read.
  struct Reader {
    Database database;
    std::optional<Statement> statement;
    std::vector<std::int64_t> values;
  };

  bool next_block();
  void append_row(const Statement& statement, std::vector<std::int64_t>& values) const;
  /// Has the readers take the next blocks; false if none are left.
  bool read_round();

  std::size_t columns_ = 0;
  std::vector<std::int64_t> values_;
  std::size_t row_ = 0;

  std::optional<Statement> whole_;

  Path file_;
  std::string block_query_;
  std::optional<Statement> next_id_;
  std::optional<std::int64_t> unread_id_;
  std::int64_t last_id_ = 0;
  std::deque<Reader> readers_;
  std::size_t blocks_read_ = 0;
  std::size_t blocks_given_ = 0;
};

}  // namespace warpsmith
