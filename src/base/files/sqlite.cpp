#include "base/files/sqlite.hpp"

#include <sqlite3.h>

#include <cstring>
#include <new>

#include "base/files/database_formats.hpp"
#include "base/process/interrupt.hpp"
#include "base/text/printable.hpp"

namespace warpsmith {
namespace {

constexpr int busy_timeout_ms = 30'000;

/// Those with an expression that reading would run: a virtual column's. With a parameter of 1, also that
/// writing would: a stored column's, a default's or an index's.
constexpr const char* computing_tables = R"(
SELECT t.name FROM sqlite_master t WHERE lower(t.type) = 'table' AND t.rootpage > 0 AND (
  EXISTS (SELECT 1 FROM pragma_table_xinfo(t.name) c
          WHERE c.hidden = 2 OR (?1 AND (c.hidden = 3 OR c.dflt_value IS NOT NULL)))
  OR (?1 AND EXISTS (SELECT 1 FROM pragma_index_list(t.name) i, pragma_index_xinfo(i.name) x
                     WHERE i.partial OR x.cid = -2))))";

const char* remedy_for(int code) {
  switch (code) {
    case SQLITE_NOTADB:
      return "; choose another file";
    case SQLITE_CORRUPT:
      return "; copy it again, or delete it and repeat its work";
    case SQLITE_CANTOPEN:
    case SQLITE_READONLY:
      return "; check its path and permissions";
    case SQLITE_FULL:
      return "; make room";
    case SQLITE_IOERR:
      return "; check the disk, your quota and 'ulimit -f'";
    default:
      return "";
  }
}

/// Absolute, so that SQLite does not take a name such as ":memory:" or "file:x" as its own syntax.
Path literal(const Path& path) { return std::filesystem::absolute(path); }

std::int64_t header_field(Database& database, std::string_view pragma) {
  Statement statement = database.prepare(pragma);
  return statement.step() ? statement.integer(0) : 0;
}

}  // namespace

Database::Database(const char* file, int flags, std::string name, ErrorKind error_kind)
    : handle_(nullptr, sqlite3_close_v2), name_(std::move(name)), error_kind_(error_kind) {
  sqlite3* handle = nullptr;
  const int code = sqlite3_open_v2(file, &handle, flags, nullptr);
  handle_.reset(handle);
  check(code);
  sqlite3_busy_timeout(handle, busy_timeout_ms);
}

Database Database::open_for_writing(const Path& path) {
  Database database(literal(path).c_str(), SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, path,
                    ErrorKind::failed);
  database.distrust(true);
  return database;
}

Database Database::open_untrusted(const Path& path) {
  // A killed writer can leave a journal, and only a connection that may write can roll it back.
  std::error_code ignored;
  const bool interrupted = exists(weakly_canonical(path, ignored) += "-journal", ignored);
  // One thread reads it, and SQLite's lock would be taken for every column of millions of rows.
  const int flags = SQLITE_OPEN_NOMUTEX | (interrupted ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY);
  Database database(literal(path).c_str(), flags, path, ErrorKind::bad_input);
  database.distrust(false);
  return database;
}

Database Database::from_bytes(std::string_view bytes, const std::string& name) {
  Database database(":memory:", SQLITE_OPEN_READWRITE, name, ErrorKind::bad_input);
  auto* copy = static_cast<unsigned char*>(sqlite3_malloc64(bytes.size() + 1));
  if (copy == nullptr) throw std::bad_alloc();
  std::memcpy(copy, bytes.data(), bytes.size());
  const auto size = static_cast<sqlite3_int64>(bytes.size());
  database.check(sqlite3_deserialize(database.handle_.get(), "main", copy, size, size,
                                     SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_READONLY));
  database.distrust(false);
  return database;
}

void Database::distrust(bool writes) {
  check(sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr));
  for (const int feature :
       {SQLITE_DBCONFIG_TRUSTED_SCHEMA, SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_TRIGGER}) {
    check(sqlite3_db_config(handle_.get(), feature, 0, nullptr));
  }
  check(sqlite3_drop_modules(handle_.get(), nullptr));
  execute(fmt::format(
      "PRAGMA query_only = {}; PRAGMA cell_size_check = ON; PRAGMA ignore_check_constraints = ON", !writes));
  if (Statement table = prepare(computing_tables); table.bind(writes ? 1 : 0).step()) {
    fail(ErrorKind::bad_input,
         "{} has a computed column, a default or an indexed expression in its table '{}', and Warpsmith runs "
         "no SQL from a file; drop that",
         name_, excerpt(table.text(0)));
  }
}

void Database::check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return;
  if (code == SQLITE_NOMEM) throw std::bad_alloc();
  const bool is_unsound = code == SQLITE_NOTADB || code == SQLITE_CORRUPT;
  fail(is_unsound ? ErrorKind::bad_input : error_kind_, "cannot use the database {}: {}{}", name_,
       printable(sqlite3_errmsg(handle_.get())), remedy_for(code));
}

void Database::execute(const std::string& sql) {
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

Statement Database::prepare(std::string_view sql) {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(handle_.get(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr));
  return {*this, statement};
}

void Database::transaction(const std::function<void()>& work) {
  execute("BEGIN IMMEDIATE");
  try {
    work();
    execute("COMMIT");
  } catch (...) {
    sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Database::set_format(const DatabaseFormat& format) {
  execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", format.id, format.version));
}

void Database::require_format(const DatabaseFormat& format) {
  if (const std::int64_t id = header_field(*this, "PRAGMA application_id"); id != format.id) {
    const std::string_view use = use_of_database(id);
    fail(ErrorKind::bad_input, "{} is a database, but not of Warpsmith's {}; {}", name_, format.name,
         use.empty() ? "choose another file" : use);
  }
  if (const std::int64_t version = header_field(*this, "PRAGMA user_version"); version > format.version) {
    fail(ErrorKind::bad_input,
         "{} holds {} in format version {}, and this build reads up to {}; update Warpsmith", name_,
         format.name, version, format.version);
  }
}

Statement::Statement(const Database& database, sqlite3_stmt* handle)
    : database_(&database), handle_(handle, sqlite3_finalize) {}

void Statement::reset() { sqlite3_reset(handle_.get()); }

void Statement::bind_at(int index, std::int64_t value) {
  database_->check(sqlite3_bind_int64(handle_.get(), index, value));
}

void Statement::bind_at(int index, double value) {
  database_->check(sqlite3_bind_double(handle_.get(), index, value));
}

void Statement::bind_at(int index, std::string_view value) {
  // A null pointer would bind NULL.
  const char* bytes = value.empty() ? "" : value.data();
  database_->check(
      sqlite3_bind_text64(handle_.get(), index, bytes, value.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

bool Statement::step() {
  const int code = sqlite3_step(handle_.get());
  database_->check(code);
  if (code == SQLITE_ROW) poll_embedder();
  return code == SQLITE_ROW;
}

std::int64_t Statement::integer(int column) const { return sqlite3_column_int64(handle_.get(), column); }
double Statement::real(int column) const { return sqlite3_column_double(handle_.get(), column); }

std::string Statement::text(int column) const {
  const auto* bytes = reinterpret_cast<const char*>(sqlite3_column_text(handle_.get(), column));
  if (bytes == nullptr) return {};
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(handle_.get(), column))};
}

}  // namespace warpsmith
