#include "results/store.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/files/database_formats.hpp"
#include "base/files/paths.hpp"
#include "base/text/strings.hpp"
#include "results/read.hpp"

namespace warpsmith {
namespace {

static_assert(results_format.version == results_schema_version, "a store holds the same records as the JSON");

/// `json` is the record. The other columns repeat parts of it for people who query the file.
constexpr const char* schema = R"(
CREATE TABLE run (json TEXT NOT NULL);
CREATE TABLE sweep (json TEXT NOT NULL);
CREATE TABLE results (id INTEGER PRIMARY KEY, problem TEXT NOT NULL, provider TEXT NOT NULL,
                      round INTEGER NOT NULL, status TEXT NOT NULL, json TEXT NOT NULL))";

/// Opens the file, and locks a byte that SQLite does not, until the descriptor is closed. On a file system
/// that has no locks, SQLite is the one to say so.
Descriptor claim(const Path& path, bool may_exist) {
  if (is_there(path) && !is_file(path))
    fail(ErrorKind::bad_input, "{} is not an ordinary file; choose another name", path.string());
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | (may_exist ? 0 : O_EXCL), 0666));
  if (!file) {
    const bool is_taken = errno == EEXIST;
    fail(ErrorKind::bad_input, "cannot create {}: {}; choose another name{}", path.string(), errno_text(),
         is_taken ? ", or continue it with --resume" : "");
  }
  const flock byte{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1};
  if (fcntl(file.get(), F_OFD_SETLK, &byte) != 0 && (errno == EAGAIN || errno == EACCES))
    fail(ErrorKind::missing, "another run is writing {}; wait for it, or stop it", path.string());
  return file;
}

void create_tables(Database& database, const RunInfo& run, const SweepPlan& plan) {
  database.transaction([&] {
    database.set_format(results_format);
    database.execute(schema);
    database.prepare("INSERT INTO run VALUES (?)").bind(to_text(run)).step();
    database.prepare("INSERT INTO sweep VALUES (?)").bind(to_text(plan)).step();
  });
}

void insert(Database& database, const std::vector<CaseRecord>& records) {
  Statement row = database.prepare("INSERT INTO results VALUES (NULL, ?, ?, ?, ?, ?)");
  for (const CaseRecord& record : records)
    row.bind(record.problem, record.provider, record.round, record.status, record.json).step();
}

void require_resumable(const StoredSweep& stored, const StoredSweep& sweep, const Path& path) {
  const char* remedy = "start afresh with another --store";
  if (stored.plan.command.empty())
    fail(ErrorKind::bad_input, "{} does not say what it was to run; {}", path.string(), remedy);
  std::vector<std::string> differences = sweep_differences(stored, sweep);
  const Shard theirs = stored.plan.shard.value_or(Shard());
  if (const Shard ours = sweep.plan.shard.value_or(Shard()); theirs != ours)
    differences.push_back(fmt::format("--shard: {} against {}", to_text(theirs), to_text(ours)));
  if (differences.empty()) return;
  fail(ErrorKind::bad_input, "{} and this run are not of one sweep; run it as it was started, or {}\n  {}",
       path.string(), remedy, join(differences, "\n  "));
}

}  // namespace

struct ResultStore::State {
  State(const Path& path, bool may_exist)
      : file(claim(path, may_exist)), database(Database::open_for_writing(path)) {}

  Descriptor file;  ///< Closed last, because that drops SQLite's own locks too.
  Database database;
};

ResultStore::ResultStore(std::unique_ptr<State> state) : state_(std::move(state)) {}

ResultStore::ResultStore(const Path& path, const RunInfo& run, const SweepPlan& plan)
    : ResultStore(std::make_unique<State>(path, false)) {
  create_tables(state_->database, run, plan);
}

ResultStore ResultStore::resume(const Path& path, StoredSweep& sweep) {
  // Opening rolls back what a killed writer left, so one that never committed leaves an empty file.
  ResultStore store(std::make_unique<State>(path, true));
  if (file_size(path) == 0) {
    create_tables(store.state_->database, sweep.run, sweep.plan);
    return store;
  }
  StoredSweep stored = sweep_in_store(Database::open_untrusted(path), path);
  require_resumable(stored, sweep, path);
  add_card(stored.run, sweep.run.device);
  store.set_run(stored.run);
  // The damaged lines may have been removed or accepted since.
  stored.plan.damaged = sweep.plan.damaged;
  store.state_->database.prepare("UPDATE sweep SET json = ?").bind(to_text(stored.plan)).step();
  sweep.run = std::move(stored.run);
  sweep.records = std::move(stored.records);
  return store;
}

ResultStore::ResultStore(ResultStore&&) noexcept = default;
ResultStore& ResultStore::operator=(ResultStore&&) noexcept = default;
ResultStore::~ResultStore() = default;

void ResultStore::append(const std::vector<CaseRecord>& records) {
  state_->database.transaction([&] { insert(state_->database, records); });
}

void ResultStore::replace(const std::vector<CaseRecord>& records) {
  Database& database = state_->database;
  database.transaction([&] {
    database.prepare("DELETE FROM results WHERE problem = ? AND round = ?")
        .bind(records.at(0).problem, records[0].round)
        .step();
    insert(database, records);
  });
}

void ResultStore::set_run(const RunInfo& run) {
  state_->database.prepare("UPDATE run SET json = ?").bind(to_text(run)).step();
}

void write_store(const Path& path, const StoredSweep& sweep) {
  require_replaceable(path, {}, &results_format);
  const Descriptor lock = is_file(path) ? claim(path, true) : Descriptor();
  const TemporaryFolder folder;
  const Path file = folder.path() / "store";
  ResultStore(file, sweep.run, sweep.plan).append(sweep.records);
  // SQLite would play an old file's journal back into the new one.
  std::error_code ignored;
  remove(weakly_canonical(path, ignored) += "-journal", ignored);
  write_file_atomically(path, read_file(file, no_input_limit));
}

}  // namespace warpsmith
