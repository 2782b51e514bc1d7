#include "trace/readers/tables.hpp"

#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

std::string identifier(std::string_view name) {
  std::string text = "\"";
  for (const char c : name) text.append(c == '"' ? 2 : 1, c);
  return text + '"';
}

}  // namespace

Tables::Tables(Database& database, std::string file) : database_(&database), file_(std::move(file)) {
  Statement row = database.prepare("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0");
  while (row.step()) names_.insert(row.text(0));
}

void Tables::narrow(std::string suffix, std::string guid) {
  suffix_ = std::move(suffix);
  guid_ = std::move(guid);
}

std::set<std::string, std::less<>> Tables::stored_columns(const std::string& table) {
  // This leaves out generated columns, whose expressions are the file's own SQL.
  std::set<std::string, std::less<>> stored;
  if (!has(table)) return stored;
  for (Statement row = database_->prepare("PRAGMA table_info(" + identifier(table + suffix_) + ")");
       row.step();)
    stored.insert(row.text(1));
  return stored;
}

std::vector<std::string> Tables::terms_for(const std::string& table,
                                           std::initializer_list<std::string_view> columns) {
  const auto stored = stored_columns(table);
  std::vector<std::string> terms;
  for (std::string_view column : columns) {
    const bool is_optional = column.ends_with('?');
    if (is_optional) column.remove_suffix(1);
    if (stored.contains(column)) {
      terms.push_back(is_optional ? "ifnull(" + identifier(column) + ", -1)" : identifier(column));
    } else if (is_optional) {
      terms.emplace_back("-1");
    } else {
      fail(ErrorKind::bad_input,
           "{} is in a version that cannot be read: its table {} has no column '{}'; "
           "export the run in another of the profiler's formats",
           file_, excerpt(table), column);
    }
  }
  return terms;
}

Statement Tables::query(const std::string& table, const std::vector<std::string>& terms) {
  const bool narrowed = !guid_.empty() && stored_columns(table).contains("guid");
  Statement statement =
      database_->prepare(fmt::format("SELECT {} FROM {}{}", join(terms, ", "), identifier(table + suffix_),
                                     narrowed ? " WHERE guid = ?" : ""));
  if (narrowed) statement.bind(guid_);
  return statement;
}

bool Tables::has_row_ids(const std::string& table) {
  const std::string name = identifier(table + suffix_);
  for (Statement row = database_->prepare("PRAGMA table_xinfo(" + name + ")"); row.step();) {
    if (to_lower(row.text(1)) == "_rowid_") return false;
  }
  // Of tables, only one without them has an index of its own name.
  return !database_->prepare("PRAGMA index_info(" + name + ")").step();
}

Rows Tables::select(const std::string& table, std::initializer_list<std::string_view> columns) {
  return has(table) ? Rows(query(table, terms_for(table, columns))) : Rows();
}

IntegerRows Tables::select_integers(const std::string& table,
                                    std::initializer_list<std::string_view> columns) {
  if (!has(table)) return {};
  const std::vector<std::string> terms = terms_for(table, columns);
  Statement attached = database_->prepare("PRAGMA database_list");
  const std::string path = attached.step() ? attached.text(2) : "";
  if (path.empty() || !guid_.empty() || !has_row_ids(table))
    return {query(table, terms), static_cast<int>(terms.size())};
  return {*database_, path, identifier(table + suffix_), terms};
}

FileStrings::FileStrings(Rows rows, StringTable& strings) : strings_(&strings) {
  while (rows.next()) entries_[rows[0]].text = rows.text(1);
}

StringId FileStrings::interned(std::int64_t id) {
  Entry& entry = entries_[id];
  if (entry.id == 0) entry.id = strings_->intern(entry.text);
  return entry.id;
}

}  // namespace warpsmith
