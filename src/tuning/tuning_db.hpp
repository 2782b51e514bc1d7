// The tuning database: the configurations that won on a device, in SQLite.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/device_info.hpp"
#include "base/sqlite.hpp"

namespace warpsmith {

/// A winner beside the vendor's library, from samples that the two took in turns.
struct VendorRace {
  std::string library;   ///< Empty if there was no such timing.
  double median_ns = 0;  ///< The library's.
  double speedup = 0;    ///< The winner's.
  bool won = false;      ///< The winner is clearly more than 1% faster.
};

struct TuningEntry {
  std::string problem;  ///< A canonical problem line.
  std::string config;
  std::string kernel_version;  ///< Of the code that won. An entry for other code is stale.
  double median_ns = 0;
  std::string cache_mode;  ///< "cold" or "warm".
  std::string build;
  std::string tuned_at;  ///< UTC.
  VendorRace vendor;
};

struct Winner {
  std::string device;  ///< Its `tuning_key`.
  TuningEntry entry;
};

/// What came of adding winners that were found elsewhere.
struct AddedWinners {
  std::int64_t count = 0;
  std::vector<std::string> passed_over;  ///< A line for each that lost to a later one of the database's own.
};

/// `tuning.sqlite` in the data folder.
Path default_tuning_path();

/// What devices have in common if they share winners: the model, the architecture and the number of units.
std::string tuning_key(const DeviceInfo& device);

/// The devices that have entries, with only the fields of `tuning_key`. Reads as `TuningTable` does.
std::vector<DeviceInfo> tuned_devices(const Path& path);

/// Every entry, in the order of storing. Reads as `TuningTable` does.
std::vector<Winner> read_winners(const Path& path);

/// One device's entries as they were at one moment. It keeps no file open, and threads may share it.
class TuningTable {
 public:
  TuningTable() = default;
  /// Empty if there is no such file. It may be gzipped. Throws `bad_input` for a file of another kind or a
  /// newer format.
  TuningTable(const Path& path, const DeviceInfo& device);

  /// One for each kernel version that has won this problem, the newest first.
  std::span<const TuningEntry> entries(const std::string& problem) const;
  /// Those with an entry that beat the vendor's library.
  std::vector<std::string> won_problems() const;
  bool empty() const { return entries_.empty(); }

 private:
  std::map<std::string, std::vector<TuningEntry>> entries_;
};

/// Any number of processes on one machine may write at once. One that is killed loses no stored entry.
class TuningWriter {
 public:
  /// Creates the file and its folder if need be. Throws `bad_input` if it cannot write, and for a file of
  /// another kind or a newer format, which it leaves as it was.
  explicit TuningWriter(const Path& path);

  /// Replaces the entry with the same device, problem and kernel version.
  void store(const DeviceInfo& device, const TuningEntry& entry);
  /// The same for all or none, except where the entry that is there was tuned later.
  AddedWinners add(const std::vector<Winner>& winners);

 private:
  Database database_;
};

}  // namespace warpsmith
