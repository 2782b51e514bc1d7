// What a sweep is to run and how. It is stored with the results, so that they can be continued and joined.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "results/results.hpp"

namespace warpsmith {

inline constexpr int most_shards = 100'000;

struct Shard {
  int index = 1;  ///< From 1.
  int count = 1;

  bool operator==(const Shard&) const = default;
};

/// Reads "I/N". Throws `bad_input`.
Shard parse_shard(std::string_view text);
std::string to_text(const Shard& shard);

struct PlannedCase {
  std::string name;        ///< A canonical problem line, or the name of a suite's problem.
  std::int64_t count = 1;  ///< How often the list had it.
  int shard = 1;

  bool operator==(const PlannedCase&) const = default;
};

/// With a candidate's name after it, a key of `SweepPlan::method`.
inline constexpr std::string_view candidate_setting = "--candidate ";

struct SweepPlan {
  std::string command;                        ///< "bench", "tune" or "suite"; empty where a file has no plan.
  std::map<std::string, std::string> method;  ///< The settings that shape a result, by their options' names.
  std::vector<PlannedCase> cases;             ///< Those of every shard.
  int rounds = 1;
  std::optional<Shard> shard;
  DamagedLines damaged;  ///< What the list had besides `cases`.

  /// The places in `cases` of this shard's.
  std::vector<std::size_t> own_cases() const;
};

/// Deals the cases out to the plan's shards: the dearest first, each to the shard that has the least so far.
/// The outcome depends only on names and costs, not on the order of the list.
void assign_shards(SweepPlan& plan, const std::vector<std::int64_t>& costs);

/// One element of a report's `results`, as its command wrote it. The other fields repeat parts of `json`.
struct CaseRecord {
  std::string problem;
  int round = 1;
  std::string provider;
  std::string status;
  bool is_baseline = false;
  std::string json;
};

/// Throws `bad_input` unless `json` is an object that names its problem.
CaseRecord case_record(const Json& json);

/// A sweep, or a shard of one, as far as it has come.
struct StoredSweep {
  RunInfo run;
  SweepPlan plan;
  std::vector<CaseRecord> records;
};

/// By round, then in the order of the list. The records of one case keep their order.
void sort_records(StoredSweep& sweep);

/// Why the results of the two do not belong together, as phrases like "build: 0.1 against 0.2". Cards of
/// one model are alike, and so are the shards of one list.
std::vector<std::string> sweep_differences(const StoredSweep& one, const StoredSweep& other);

/// Adds the id and the UUID of another card of the same model to the comma-separated ones of `run`.
void add_card(RunInfo& run, const DeviceInfo& card);

/// What the sweep lacks of its plan, and its plan of the list. That nothing ran is said only of a whole
/// sweep, since a shard can hold just the cases that are unsupported.
Omissions omissions_of(const StoredSweep& sweep);

/// The records of `bench` or `tune` as results. Throws `bad_input` for one that is not.
Results results_of(const StoredSweep& sweep);

/// `report`, the JSON that has a result for each of the sweep's records, with all that a merge needs.
std::string as_shard_json(const std::string& report, const StoredSweep& sweep);

/// Reading throws `bad_input`.
void to_json(Json& json, const SweepPlan& plan);
void from_json(const Json& json, SweepPlan& plan);

}  // namespace warpsmith
