#include "trace/readers/integer_rows.hpp"

#include <limits>

#include "base/process/parallel.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t block_ids = 16'384;
constexpr std::size_t most_readers = 8;

}  // namespace

IntegerRows::IntegerRows(Statement statement, int columns)
    : columns_(static_cast<std::size_t>(columns)), whole_(std::move(statement)) {}

IntegerRows::IntegerRows(Database& database, Path file, const std::string& table,
                         const std::vector<std::string>& terms)
    : columns_(terms.size()),
      file_(std::move(file)),
      block_query_(fmt::format("SELECT {} FROM {} NOT INDEXED WHERE _rowid_ BETWEEN ? AND ?",
                               join(terms, ", "), table)),
      next_id_(database.prepare(
          fmt::format("SELECT _rowid_ FROM {} NOT INDEXED WHERE _rowid_ >= ? ORDER BY 1", table))) {
  Statement last = database.prepare(fmt::format("SELECT _rowid_ FROM {} NOT INDEXED ORDER BY 1 DESC", table));
  if (!last.step()) return;
  last_id_ = last.integer(0);
  unread_id_ = std::numeric_limits<std::int64_t>::min();
}

void IntegerRows::append_row(const Statement& statement, std::vector<std::int64_t>& values) const {
  for (std::size_t column = 0; column < columns_; ++column)
    values.push_back(statement.integer(static_cast<int>(column)));
}

bool IntegerRows::next_block() {
  row_ = 0;
  values_.clear();
  if (whole_ && whole_->step()) {
    append_row(*whole_, values_);
    return true;
  }
  whole_.reset();
  while (values_.empty()) {
    if (blocks_given_ == blocks_read_ && !read_round()) return false;
    values_.swap(readers_[blocks_given_++].values);
  }
  return true;
}

bool IntegerRows::read_round() {
  std::vector<std::pair<std::int64_t, std::int64_t>> blocks;
  while (blocks.size() < most_readers && unread_id_ && next_id_->bind(*unread_id_).step()) {
    const std::int64_t first = next_id_->integer(0);
    if (first < *unread_id_ || first > last_id_)
      fail(ErrorKind::bad_input, "{} is damaged: a table's rows are out of order; copy it again",
           file_.string());
    // The difference may not fit a signed number.
    const bool is_last = static_cast<std::uint64_t>(last_id_) - static_cast<std::uint64_t>(first) < block_ids;
    blocks.emplace_back(first, is_last ? last_id_ : first + block_ids - 1);
    unread_id_ = is_last ? std::nullopt : std::optional(first + block_ids);
  }
  while (readers_.size() < blocks.size()) {
    Reader& reader = readers_.emplace_back(Reader{Database::open_untrusted(file_)});
    reader.statement = reader.database.prepare(block_query_);
  }
  parallel_for(blocks.size(), [&](std::size_t i) {
    Reader& reader = readers_[i];
    reader.values.clear();
    for (reader.statement->bind(blocks[i].first, blocks[i].second); reader.statement->step();)
      append_row(*reader.statement, reader.values);
  });
  blocks_read_ = blocks.size();
  blocks_given_ = 0;
  return !blocks.empty();
}

}  // namespace warpsmith
