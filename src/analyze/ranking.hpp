// The whole analysis of a trace: its kernels by the time that they took, where the wall time went, and what
// to fix first.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyze/breakdown.hpp"
#include "analyze/ceilings.hpp"
#include "analyze/operators/operator_totals.hpp"
#include "analyze/recommendation.hpp"
#include "trace/trace.hpp"

namespace warpsmith {

/// Statistics cover the launches that have times.
struct LaunchTimes {
  std::int64_t calls = 0;
  std::int64_t timed_calls = 0;
  std::int64_t total_ns = 0;
  std::optional<std::int64_t> min_ns;
  std::optional<std::int64_t> max_ns;
  std::optional<double> stddev_ns;  ///< Of the sample; 0 for one launch.
  double percent = 0;               ///< Of all kernel time.

  double mean_ns() const { return timed_calls > 0 ? static_cast<double>(total_ns) / timed_calls : 0; }
};

/// A kernel's launches at one geometry.
struct Geometry : LaunchTimes {
  KernelShape shape;
  std::optional<Occupancy> occupancy;
  std::string operator_text;  ///< The framework's operator and shapes that took most of its time, if known.
};

/// All launches of one demangled name, start-up included.
struct Hotspot : LaunchTimes {
  std::string name;
  /// The shortest form that no other kernel of the trace shares, which `extract` matches literally.
  std::string short_name;
  std::vector<Geometry> geometries;  ///< Costliest first; none for a source that has only totals.
  std::int64_t steady_ns = 0;        ///< The part of `total_ns` that is in the steady state.
  bool is_startup = false;  ///< The program has steps, and nearly all of this kernel's time is outside them.
};

struct TransferTotal {
  TransferKind kind;
  std::int64_t count = 0;
  std::int64_t bytes = 0;
  std::int64_t total_ns = 0;
};

struct Ranking {
  std::int64_t kernel_launches = 0;
  std::int64_t kernel_time_ns = 0;  ///< A sum, in which kernels that overlap each count in full.
  /// Costliest first, but those of the start-up come after all others.
  std::vector<Hotspot> hotspots;
  std::vector<OperatorTotal> operators;  ///< Costliest in the steady state first.
  std::vector<TransferTotal> transfers;
  std::vector<std::string> devices;  ///< The names of those that did work.
  std::vector<std::string> warnings;
  std::vector<std::string> failures;            ///< As the trace has them.
  std::vector<DeviceBreakdown> breakdown;       ///< Empty with no timeline.
  std::vector<Recommendation> recommendations;  ///< Best first.
};

/// `window_flags` are those that cut the trace, such as --nvtx and its range; suggested commands repeat them.
/// They name the trace's program without its arguments, unless `whole_command` is given.
Ranking rank_kernels(const Trace& trace, const std::vector<std::string>& window_flags = {},
                     const std::vector<std::string>& whole_command = {});

/// The ranking's hotspots alone, by their total time and without `percent`, `steady_ns` and `is_startup`.
std::vector<Hotspot> find_hotspots(const Trace& trace);

}  // namespace warpsmith
