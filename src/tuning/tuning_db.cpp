#include "tuning/tuning_db.hpp"

#include <algorithm>
#include <optional>

#include "base/files/database_formats.hpp"
#include "base/files/gzip_reader.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "base/text/text_input.hpp"

namespace warpsmith {
namespace {

/// A replaced row gets a new `id`, so it gives the order of storing whatever the clocks said.
constexpr const char* schema = R"(
CREATE TABLE winners (id INTEGER PRIMARY KEY, device TEXT NOT NULL, problem TEXT NOT NULL,
                      kernel_version TEXT NOT NULL, config TEXT NOT NULL, median_ns REAL NOT NULL,
                      cache_mode TEXT NOT NULL, build TEXT NOT NULL, tuned_at TEXT NOT NULL,
                      vendor TEXT NOT NULL, vendor_ns REAL NOT NULL, speedup_over_vendor REAL NOT NULL,
                      beats_vendor INTEGER NOT NULL,
                      heuristic_ns REAL NOT NULL, speedup_over_heuristic REAL NOT NULL,
                      beats_heuristic INTEGER NOT NULL, vendor_config TEXT NOT NULL,
                      timing_method TEXT NOT NULL, compiler TEXT NOT NULL,
                      UNIQUE (device, problem, kernel_version, timing_method, compiler)))";

bool is_first_format(Database& database) {
  Statement version = database.prepare("PRAGMA user_version");
  return version.step() && version.integer(0) < 2;
}

/// Selects what `entry_in` reads. In format 1 every winner was timed back to back, and against the heuristic.
std::string select_winners(Database& database) {
  return fmt::format(
      "SELECT device, problem, config, kernel_version, median_ns, cache_mode, build, tuned_at, vendor, "
      "vendor_ns, "
      "speedup_over_vendor, beats_vendor, {} FROM winners",
      is_first_format(database)
          ? "vendor_ns, speedup_over_vendor, beats_vendor, '', 'back-to-back', ''"
          : "heuristic_ns, speedup_over_heuristic, beats_heuristic, vendor_config, timing_method, compiler");
}

TuningEntry entry_in(const Statement& row) {
  const auto race = [&row](int first) {
    return VendorRace{row.text(8), row.real(first), row.real(first + 1), row.integer(first + 2) != 0};
  };
  return {row.text(1), row.text(2), row.text(3), row.real(4),  row.text(5),  row.text(6),
          row.text(7), race(9),     race(12),    row.text(15), row.text(16), row.text(17)};
}

std::vector<Winner> winners_in(Database& database) {
  std::vector<Winner> winners;
  for (Statement rows = database.prepare(select_winners(database) + " ORDER BY id"); rows.step();)
    winners.emplace_back(rows.text(0), entry_in(rows));
  return winners;
}

void put(Database& database, const std::string& device, const TuningEntry& entry) {
  const VendorRace& vendor = entry.vendor;
  const VendorRace& heuristic = entry.heuristic;
  database
      .prepare(
          "INSERT OR REPLACE INTO winners VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
          "?)")
      .bind(device, entry.problem, entry.kernel_version, entry.config, entry.median_ns, entry.cache_mode,
            entry.build, entry.tuned_at, vendor.library, vendor.median_ns, vendor.speedup, vendor.won ? 1 : 0,
            heuristic.median_ns, heuristic.speedup, heuristic.won ? 1 : 0, entry.vendor_config,
            entry.timing_method, entry.compiler)
      .step();
}

/// SQLite cannot change a table's key, so the table is written anew.
void migrate(Database& database) {
  const std::vector<Winner> winners = winners_in(database);
  database.execute("DROP TABLE winners");
  database.execute(schema);
  for (const auto& [device, entry] : winners) put(database, device, entry);
}

/// As a file is until its first writer commits, or after that one was killed.
bool is_blank(Database& database) {
  Statement format = database.prepare("PRAGMA application_id");
  return format.step() && format.integer(0) == 0 && !database.prepare("SELECT 1 FROM sqlite_master").step();
}

Database open_or_create(const Path& path) {
  std::error_code ignored;  // Opening the file tells.
  std::filesystem::create_directories(std::filesystem::absolute(path).parent_path(), ignored);
  try {
    Database database = Database::open_for_writing(path);
    database.transaction([&] {
      if (is_blank(database)) {
        database.execute(schema);
      } else {
        database.require_format(tuning_format);
        if (is_first_format(database)) migrate(database);
      }
      // Always, since only a write shows that the file or its folder is read-only, and a search takes long.
      database.set_format(tuning_format);
    });
    return database;
  } catch (const Error& error) {
    throw Error(ErrorKind::bad_input, error.what());
  }
}

std::optional<Database> open_if_any(const Path& path) {
  if (std::error_code error; !std::filesystem::exists(path, error) && !error) return std::nullopt;
  Database database = is_gzip(head_of_file(path)) ? Database::from_bytes(read_input(path), path)
                                                  : Database::open_untrusted(path);
  if (is_blank(database)) return std::nullopt;
  database.require_format(tuning_format);
  return database;
}

/// The inverse of `tuning_key`. A name may have commas of its own.
std::optional<DeviceInfo> device_of(const std::string& key) {
  constexpr std::int64_t most_units = 1 << 16;
  const std::vector<std::string_view> fields = split(key, ',');
  if (fields.size() < 3) return std::nullopt;
  const std::string_view arch = fields[fields.size() - 2];
  const std::string_view count = trim(fields.back());
  const std::int64_t units = parse_integer(count.substr(0, count.find(' '))).value_or(0);
  if (units < 1 || units > most_units) return std::nullopt;
  return DeviceInfo{.name = key.substr(0, key.size() - fields.back().size() - arch.size() - 2),
                    .arch = std::string(trim(arch)),
                    .compute_units = static_cast<int>(units)};
}

}  // namespace

Path default_tuning_path() { return data_folder() / "tuning.sqlite"; }

std::string tuning_key(const DeviceInfo& device) {
  return fmt::format("{}, {}, {} units", device.name, device.arch, device.compute_units);
}

std::vector<DeviceInfo> tuned_devices(const Path& path) {
  std::vector<DeviceInfo> devices;
  std::optional<Database> database = open_if_any(path);
  if (!database) return devices;
  for (Statement rows = database->prepare("SELECT DISTINCT device FROM winners ORDER BY device");
       rows.step();) {
    if (std::optional<DeviceInfo> device = device_of(rows.text(0))) devices.push_back(std::move(*device));
  }
  return devices;
}

std::string compiler_name(const std::string& version, const DeviceInfo& device) {
  return version.empty() ? "driver " + device.driver : version;
}

std::vector<Winner> read_winners(const Path& path) {
  std::optional<Database> database = open_if_any(path);
  return database ? winners_in(*database) : std::vector<Winner>();
}

TuningTable::TuningTable(const Path& path, const DeviceInfo& device, TuningConditions conditions)
    : conditions_(std::move(conditions)) {
  std::optional<Database> database = open_if_any(path);
  if (!database) return;
  Statement rows = database->prepare(select_winners(*database) + " WHERE device = ? ORDER BY id DESC");
  for (rows.bind(tuning_key(device)); rows.step();) entries_[rows.text(1)].push_back(entry_in(rows));
}

std::string TuningTable::objection(const TuningEntry& entry) const {
  if (entry.timing_method != name(conditions_.method))
    return fmt::format("it won by {} times, not {} ones", excerpt(entry.timing_method),
                       name(conditions_.method));
  if (!entry.compiler.empty() && !conditions_.compiler.empty() && entry.compiler != conditions_.compiler)
    return fmt::format("it won when built by {}, not {}", excerpt(entry.compiler), conditions_.compiler);
  return {};
}

std::span<const TuningEntry> TuningTable::entries(const std::string& problem) const {
  const auto found = entries_.find(problem);
  if (found == entries_.end()) return {};
  return found->second;
}

std::vector<std::string> TuningTable::won_problems() const {
  std::vector<std::string> lines;
  for (const auto& [line, entries] : entries_) {
    const auto is_win = [this](const TuningEntry& entry) {
      return entry.heuristic.won && objection(entry).empty();
    };
    if (std::ranges::any_of(entries, is_win)) lines.push_back(line);
  }
  return lines;
}

TuningWriter::TuningWriter(const Path& path) : database_(open_or_create(path)) {}

void TuningWriter::store(const DeviceInfo& device, const TuningEntry& entry) {
  database_.transaction([&] { put(database_, tuning_key(device), entry); });
}

AddedWinners TuningWriter::add(const std::vector<Winner>& winners) {
  AddedWinners added;
  database_.transaction([&] {
    Statement later = database_.prepare(
        "SELECT config, tuned_at FROM winners WHERE device = ? AND problem = ? AND kernel_version = ? AND "
        "timing_method = ? AND compiler = ? AND tuned_at > ?");
    for (const auto& [device, entry] : winners) {
      if (!later
               .bind(device, entry.problem, entry.kernel_version, entry.timing_method, entry.compiler,
                     entry.tuned_at)
               .step()) {
        put(database_, device, entry);
      } else if (later.text(0) != entry.config) {
        added.passed_over.push_back(fmt::format("'{}' keeps {}, tuned at {}, and not the earlier {}",
                                                excerpt(entry.problem, 200), excerpt(later.text(0)),
                                                excerpt(later.text(1)), excerpt(entry.config)));
      }
    }
  });
  added.count = std::ssize(winners) - std::ssize(added.passed_over);
  return added;
}

}  // namespace warpsmith
