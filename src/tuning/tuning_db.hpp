// The tuning database: the configurations that won on a device, in SQLite.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/files/sqlite.hpp"
#include "base/gpu/device_info.hpp"
#include "base/gpu/timing_method.hpp"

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
  VendorRace vendor;     ///< Against the library's best configuration.
  /// Against the best that its heuristic proposes, which is all that a program such as PyTorch gets from it.
  VendorRace heuristic;
  std::string vendor_config;  ///< A faster one than those, if the search of the library found one.
  std::string timing_method = name(TimingMethod::in_program);
  std::string compiler;  ///< From `compiler_name`; empty in an entry of format 1.
};

/// What a win must have been measured under, if it is to count.
struct TuningConditions {
  TimingMethod method = TimingMethod::in_program;
  std::string compiler;  ///< From `compiler_name`; empty admits any.
};

/// A compiler's `version`, or the driver's where the compiler is part of that.
std::string compiler_name(const std::string& version, const DeviceInfo& device);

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
  TuningTable(const Path& path, const DeviceInfo& device, TuningConditions conditions = {});

  /// One for each kernel version, method and compiler that has won this problem, the newest first.
  std::span<const TuningEntry> entries(const std::string& problem) const;
  /// Why an entry does not count under this table's conditions, as a clause; empty if it does.
  std::string objection(const TuningEntry& entry) const;
  /// Those with an entry that counts, and that beat what the vendor's heuristic proposes.
  std::vector<std::string> won_problems() const;
  bool empty() const { return entries_.empty(); }

 private:
  std::map<std::string, std::vector<TuningEntry>> entries_;
  TuningConditions conditions_;
};

/// Any number of processes on one machine may write at once. One that is killed loses no stored entry.
class TuningWriter {
 public:
  /// Creates the file and its folder if need be, and brings an older format up to date. Throws `bad_input` if
  /// it cannot write, and for a file of another kind or a newer format, which it leaves as it was.
  explicit TuningWriter(const Path& path);

  /// Replaces the entry with the same device, problem, kernel version, method and compiler.
  void store(const DeviceInfo& device, const TuningEntry& entry);
  /// The same for all or none, except where the entry that is there was tuned later.
  AddedWinners add(const std::vector<Winner>& winners);

 private:
  Database database_;
};

}  // namespace warpsmith
