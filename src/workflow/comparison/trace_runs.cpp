#include "workflow/comparison/trace_runs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analyze/ranking.hpp"
#include "analyze/work.hpp"
#include "base/error.hpp"
#include "base/text/quantities.hpp"
#include "trace/read.hpp"
#include "workflow/comparison/trace_steps.hpp"

namespace warpsmith {
namespace {

/// Launches that count as `weight` of them.
struct Share {
  const LaunchTimes* times;
  double weight;
};

/// Where both traces launch a kernel at the same geometries, each counts alike in both. Otherwise a longer
/// recording, which has more steps for one start-up, would change the mean.
std::vector<Share> shares_of(const Hotspot& hotspot, const Hotspot* other) {
  using Key = std::tuple<std::array<std::uint32_t, 3>, std::array<std::uint32_t, 3>, std::int32_t>;
  const auto calls_by_geometry = [](const Hotspot& each) {
    std::map<Key, std::int64_t> calls;
    for (const Geometry& one : each.geometries)
      calls[{one.shape.grid, one.shape.block, one.shape.shared_bytes}] += one.timed_calls;
    return calls;
  };
  const auto ours = calls_by_geometry(hotspot);
  const auto theirs = other != nullptr ? calls_by_geometry(*other) : ours;
  const bool are_alike = std::ranges::equal(ours, theirs, [](const auto& one, const auto& two) {
    return one.first == two.first && one.second > 0 && two.second > 0;
  });
  std::vector<Share> shares;
  std::int64_t covered = 0;
  for (const Geometry& one : hotspot.geometries) {
    const Key key{one.shape.grid, one.shape.block, one.shape.shared_bytes};
    const double part =
        are_alike ? std::min(1.0, static_cast<double>(theirs.at(key)) / static_cast<double>(ours.at(key)))
                  : 1;
    shares.push_back({&one, part * static_cast<double>(one.timed_calls)});
    covered += one.timed_calls;
  }
  if (covered < hotspot.timed_calls) return {{&hotspot, static_cast<double>(hotspot.timed_calls)}};
  return shares;
}

/// Launches at different geometries are meant to differ, so only the spread within each is noise.
Record record_of(const Hotspot& hotspot, const Hotspot* other) {
  double weight = 0;
  double total_ns = 0;
  double variance = 0;
  double freedom = 0;
  for (const auto& [times, its_weight] : shares_of(hotspot, other)) {
    weight += its_weight;
    total_ns += its_weight * times->mean_ns();
    if (!times->stddev_ns || times->timed_calls < 2) continue;
    variance += std::pow(its_weight * *times->stddev_ns, 2) / static_cast<double>(times->timed_calls);
    freedom += static_cast<double>(times->timed_calls - 1);
  }
  Record record{.problem = hotspot.name,
                .label = hotspot.short_name,
                .config = counted(hotspot.calls, "call"),
                .times_ns = {total_ns / weight}};
  if (freedom > 0) record.noise = Noise{std::sqrt(variance) / total_ns, freedom};
  return record;
}

/// From the start of a device's first work to the end of its last.
double working_ns(const Trace& trace, const DeviceBreakdown& device) {
  Span span{std::numeric_limits<std::int64_t>::max(), no_time};
  for (WorkId id = 0; id < work_count(trace); ++id) {
    const DeviceWork& work = work_at(trace, id);
    const TraceDevice& own = trace.devices[device_of(trace, work)];
    if (!work.span.timed() || own.host != device.host || own.ordinal != device.ordinal) continue;
    span = {std::min(span.start_ns, work.span.start_ns), std::max(span.end_ns, work.span.end_ns)};
  }
  return span.end_ns == no_time ? 0 : length_ns(span);
}

void add_wall_times(Run& run, const Trace& trace, const Ranking& ranking, bool by_step) {
  for (std::size_t i = 0; i < ranking.breakdown.size(); ++i) {
    const DeviceBreakdown& device = ranking.breakdown[i];
    const TimeSplit& split = device.split;
    const double steps = by_step ? static_cast<double>(device.steady.steps) : 1;
    const double wall_ns = by_step ? split.wall_ns() / steps : working_ns(trace, device);
    if (wall_ns <= 0) continue;
    run.records.push_back(
        {.instance = i == 0 ? "wall time" : fmt::format("wall time, device {}", i),
         .label = by_step ? "one step" : "first work to last",
         .config = fmt::format("kernels {}, copies {}, idle {}", format_duration(split.kernels_ns / steps),
                               format_duration((split.copies_ns + split.communication_ns) / steps),
                               format_duration(split.idle.total_ns() / steps)),
         .is_total = true,
         .is_step = by_step,
         .times_ns = {wall_ns}});
  }
}

/// All but the kernels' records.
Run run_of_trace(const RankedTrace& ranked, const RankedTrace& other, bool by_step) {
  const auto& [trace, ranking] = ranked;
  Run run{.format = "trace", .warnings = ranking.warnings, .omissions = trace.failures};
  if (is_truncated(trace)) run.omissions.emplace_back("the trace is truncated; record it again");
  if (has_lost_kernels(trace)) run.omissions.emplace_back("the profiler lost kernels; record it again");
  if (const auto reason = run.omissions.empty() ? seems_cut_short(ranked, other) : std::nullopt)
    run.omissions.push_back(*reason);
  for (const std::string& device : ranking.devices) add_fact(run, "device", device);
  for (const TraceHost& host : trace.hosts) add_fact(run, "profiler", trace.strings[host.source]);
  add_fact(run, "launches", std::to_string(ranking.kernel_launches));
  add_wall_times(run, trace, ranking, by_step);
  if (by_step || run.omissions.empty()) return run;
  for (Record& wall : run.records) {
    wall.status = Status::disturbed;
    wall.reason = "the trace holds only a part of the work";
  }
  return run;
}

void add_kernels(Run& run, const Ranking& ranking, const Ranking& other) {
  std::map<std::string_view, const Hotspot*> others;
  for (const Hotspot& hotspot : other.hotspots) others[hotspot.name] = &hotspot;
  for (const Hotspot& hotspot : ranking.hotspots) {
    if (hotspot.total_ns > 0) run.records.push_back(record_of(hotspot, others[hotspot.name]));
  }
}

}  // namespace

std::pair<Run, Run> runs_of_traces(Trace baseline, Trace candidate) {
  RankedTrace first(std::move(baseline));
  RankedTrace second(std::move(candidate));
  const Ranking& before = first.ranking;
  const Ranking& after = second.ranking;
  if (before.hotspots.empty() != after.hotspots.empty()) {
    fail(ErrorKind::bad_input, "the {} has no kernel launches, and the other trace has; record it again",
         before.hotspots.empty() ? "baseline" : "candidate");
  }
  const bool by_step = have_like_steps(first, second);
  std::pair runs{run_of_trace(first, second, by_step), run_of_trace(second, first, by_step)};
  if (by_step) keep_steady_launches(first, second);
  add_kernels(runs.first, before, after);
  add_kernels(runs.second, after, before);
  std::set<std::string_view> names;
  for (const Hotspot& hotspot : before.hotspots) names.insert(hotspot.name);
  if (!names.empty() &&
      std::ranges::none_of(after.hotspots, [&](const Hotspot& one) { return names.contains(one.name); }))
    runs.second.warnings.emplace_back(
        "it shares no kernel with the baseline; check that both do the same work");
  return runs;
}

}  // namespace warpsmith
