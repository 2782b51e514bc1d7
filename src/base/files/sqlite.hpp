// Owners of SQLite's handles. Values reach a statement only as bound parameters.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "base/files/files.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace warpsmith {

/// Whether a file that starts with `bytes` is a SQLite database.
inline bool is_sqlite(std::string_view bytes) { return bytes.starts_with("SQLite format 3"); }

/// Says what one of our databases holds. `id` and `version` are kept in the file's header.
struct DatabaseFormat {
  std::string_view name;
  std::int32_t id;
  int version;
};

class Statement;

/// No SQL in the file ever runs: views, triggers, checks and virtual tables are off, and opening throws
/// `bad_input` for what cannot be turned off. Other errors are `failed` for a sound database that we write,
/// and otherwise `bad_input`.
class Database {
 public:
  /// Creates the file if need be. A killed process loses only its open transaction.
  static Database open_for_writing(const Path& path);
  /// For reading only.
  static Database open_untrusted(const Path& path);
  /// The same for a file's content, which `name` names in messages.
  static Database from_bytes(std::string_view bytes, const std::string& name);

  /// Runs statements that have no parameters and no rows.
  void execute(const std::string& sql);
  /// The statement refers to this object, which must not be moved or destroyed before it.
  Statement prepare(std::string_view sql);
  /// Commits all that `work` does or, if it throws, nothing.
  void transaction(const std::function<void()>& work);

  void set_format(const DatabaseFormat& format);
  /// Throws `bad_input` for another kind of database, or for a newer version.
  void require_format(const DatabaseFormat& format);

 private:
  friend class Statement;

  Database(const char* file, int flags, std::string name, ErrorKind error_kind);
  void distrust(bool writes);
  void check(int code) const;

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::string name_;
  ErrorKind error_kind_;
};

class Statement {
 public:
  /// Starts over, with `values` for the parameters in order.
  template <typename... Values>
  Statement& bind(const Values&... values) {
    reset();
    int index = 0;
    (bind_at(++index, values), ...);
    return *this;
  }

  /// Runs to the next row; false at the end.
  bool step();

  /// Columns count from 0. NULL reads as zero or as empty.
  std::int64_t integer(int column) const;
  double real(int column) const;
  std::string text(int column) const;

 private:
  friend class Database;

  Statement(const Database& database, sqlite3_stmt* handle);
  void reset();
  void bind_at(int index, std::int64_t value);
  void bind_at(int index, int value) { bind_at(index, std::int64_t{value}); }
  void bind_at(int index, double value);
  void bind_at(int index, std::string_view value);

  const Database* database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

}  // namespace warpsmith
