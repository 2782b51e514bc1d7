// Another tool's SQLite file, read by column name. Only stored tables are seen, never views or virtual
// tables.
#pragma once

#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "base/files/sqlite.hpp"
#include "trace/readers/integer_rows.hpp"
#include "trace/string_table.hpp"

namespace warpsmith {

/// The rows of a table that may not exist.
class Rows {
 public:
  Rows() = default;
  explicit Rows(Statement statement) : statement_(std::move(statement)) {}

  bool next() { return statement_ && statement_->step(); }
  std::int64_t operator[](int column) const { return statement_->integer(column); }
  double real(int column) const { return statement_->real(column); }
  std::string text(int column) const { return statement_->text(column); }

 private:
  std::optional<Statement> statement_;
};

class Tables {
 public:
  /// The database must outlive this and its rows. `file` names it in messages.
  Tables(Database& database, std::string file);

  const std::set<std::string>& names() const { return names_; }
  bool has(const std::string& table) const { return names_.contains(table + suffix_); }
  /// Empty for a table that it lacks.
  std::set<std::string, std::less<>> stored_columns(const std::string& table);
  /// From now on, tables' names end in `suffix` and, if `guid` is given, rows with another guid are unseen.
  void narrow(std::string suffix, std::string guid = {});

  /// A column whose name ends in `?` may be missing; it then reads as -1, as do its NULLs. Throws
  /// `bad_input` if another is missing.
  Rows select(const std::string& table, std::initializer_list<std::string_view> columns);
  /// The same, faster, for a table that can be long.
  IntegerRows select_integers(const std::string& table, std::initializer_list<std::string_view> columns);

 private:
  std::vector<std::string> terms_for(const std::string& table,
                                     std::initializer_list<std::string_view> columns);
  Statement query(const std::string& table, const std::vector<std::string>& terms);
  bool has_row_ids(const std::string& table);

  Database* database_;
  std::string file_;
  std::set<std::string> names_;
  std::string suffix_;
  std::string guid_;
};

/// A file's strings by id. Only those asked for enter the trace, so host names and environments stay out.
class FileStrings {
 public:
  /// `rows` has the id, then the text.
  FileStrings(Rows rows, StringTable& strings);

  /// Empty for an id that the file lacks.
  const std::string& text(std::int64_t id) { return entries_[id].text; }
  StringId interned(std::int64_t id);

 private:
  struct Entry {
    std::string text;
    StringId id = 0;
  };

  std::unordered_map<std::int64_t, Entry> entries_;
  StringTable* strings_;
};

}  // namespace warpsmith
