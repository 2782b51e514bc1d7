// Results: what a run measured, with everything needed to trust it or repeat it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/gpu/device_info.hpp"
#include "base/gpu/timing_method.hpp"
#include "base/json.hpp"
#include "problem/problem.hpp"
#include "results/omissions.hpp"

namespace warpsmith {

/// Only `ok` and `disturbed` results have samples, and only `ok` ones enter a summary.
enum class Status { ok, wrong, unsupported, disturbed, failed, timeout };

std::string_view name(Status status);
std::optional<Status> parse_status(std::string_view text);
/// Wrong, failed or timed out: what makes a command exit with 1.
bool is_failure(Status status);

/// As `Result::timed_by` and `checked_by`: our own timer or checker; and no check at all.
inline constexpr const char* by_warpsmith = "warpsmith";
inline constexpr const char* unchecked = "nobody";

/// One provider on one case in one round. It describes its case in plain values, so that it can also hold a
/// replayed launch or another tool's row.
struct Result {
  std::string problem;     ///< The case's identity: a canonical problem line.
  std::string label;       ///< A short form for tables.
  std::string family;      ///< The group that summaries average over.
  std::int64_t count = 1;  ///< How often the list had it.
  std::int64_t flops = 0;  ///< 0 if unknown.
  double floor_ns = 0;     ///< The roofline's least time; 0 if unknown.
  int round = 1;

  std::string provider;
  bool is_baseline = false;  ///< What the others are compared with: the vendor's library.
  std::string config;
  /// Where our choice of `config` came from: "tuned", "untuned", or "stale" if it is untuned because the
  /// stored winner was. Empty for other providers, and for a configuration that the user named.
  std::string tuning;
  std::string note;  ///< Something to tell the user, whatever the status.
  Status status = Status::failed;
  std::string reason;  ///< Why it is not `ok`.
  /// The largest difference from the reference on random data, as a share of the largest reference value.
  std::optional<double> max_error;

  /// Time per launch. Sample i of each provider of a case and round was taken in the same turn.
  std::vector<double> samples_ns;
  int launches_per_sample = 0;
  int core_clock_mhz = 0;  ///< While it was timed; 0 if unknown.
  int memory_clock_mhz = 0;

  /// Another name is that of an external driver. Its one sample is the mean that it reported.
  std::string timed_by = by_warpsmith;
  std::string checked_by = by_warpsmith;

  bool is_external() const { return timed_by != by_warpsmith; }
};

/// Sets the fields that say which case it is.
void describe_case(Result& result, const Problem& problem);

/// Whether it has a time to show. A wrong result has none, whatever its samples.
bool has_time(const Result& result);
bool any_failure(const std::vector<Result>& results);

/// What holds for every result of a run. Host names and the environment are left out on purpose.
struct RunInfo {
  std::string build;
  std::string started_at;  ///< UTC, as in 2026-01-31T12:00:00Z.
  DeviceInfo device;
  std::map<std::string, std::string> versions;  ///< Of providers' libraries and the compiler, by name.
  std::string cache_mode;                       ///< "cold" or "warm".
  /// A `TimingMethod`'s name; empty for a replay, a suite, and a run of external drivers alone.
  std::string timing_method;
  double bandwidth_bytes_per_s = 0;                ///< The roofline's memory ceiling.
  std::map<std::string, double> peak_flops_per_s;  ///< Its compute ceilings, by element type.
};

/// For a run of this build that starts now.
RunInfo start_run(const DeviceInfo& device, bool warm, std::optional<TimingMethod> method = {});

/// For a heading: "cold caches, in-program times".
std::string describe_timing(const RunInfo& run);

struct Results {
  RunInfo run;
  std::vector<Result> results;
  Omissions omissions;
};

/// Of the JSON document and of the store.
inline constexpr int results_schema_version = 1;

/// The stored and exchanged forms. Reading throws `bad_input`.
void to_json(Json& json, const DeviceInfo& device);
void from_json(const Json& json, DeviceInfo& device);
void to_json(Json& json, const Result& result);
void from_json(const Json& json, Result& result);
void to_json(Json& json, const RunInfo& run);
void from_json(const Json& json, RunInfo& run);

}  // namespace warpsmith
