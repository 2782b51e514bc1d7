#include "workflow/comparison/trace_steps.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "analyze/work.hpp"
#include "trace/read.hpp"

namespace warpsmith {
namespace {

using LaunchCounts = std::map<std::string_view, double>;  ///< By the kernel's name.

/// Fewer steps than this are as likely the start of a run as a short recording of one.
constexpr std::int64_t least_steps = 3;

bool is_near(double a, double b) { return std::max(a, b) <= 1.25 * std::min(a, b); }

const std::string& name_of(const Trace& trace, const TraceLaunch& launch) {
  return trace.strings[trace.shapes[launch.shape].name];
}

/// The steady state that holds the launch, or null.
const SteadyState* steady_state_of(const RankedTrace& ranked, const TraceLaunch& launch) {
  const TraceDevice& own = ranked.trace.devices[device_of(ranked.trace, launch.work)];
  const std::int64_t start_ns = launch.work.span.start_ns;
  for (const DeviceBreakdown& device : ranked.ranking.breakdown) {
    const Span& span = device.steady.span;
    if (own.host == device.host && own.ordinal == device.ordinal && start_ns >= span.start_ns &&
        start_ns < span.end_ns)
      return &device.steady;
  }
  return nullptr;
}

LaunchCounts launches_per_step(const RankedTrace& ranked) {
  LaunchCounts counts;
  for (const TraceLaunch& launch : ranked.trace.launches) {
    if (const SteadyState* steady = steady_state_of(ranked, launch); steady != nullptr && steady->steps > 0)
      counts[name_of(ranked.trace, launch)] += 1 / static_cast<double>(steady->steps);
  }
  return counts;
}

/// Whether at least half of the kernels that the steps share are launched about as often in each. If one step
/// were several of the other's, none would be. Nothing if they share no kernel.
std::optional<bool> shared_kernels_agree(const LaunchCounts& first, const LaunchCounts& second) {
  int shared = 0;
  int agreeing = 0;
  for (const auto& [name, count] : first) {
    const auto other = second.find(name);
    if (other == second.end()) continue;
    ++shared;
    agreeing += is_near(count, other->second) ? 1 : 0;
  }
  return shared > 0 ? std::optional(2 * agreeing >= shared) : std::nullopt;
}

double total_of(const LaunchCounts& counts) {
  double total = 0;
  for (const auto& [name, count] : counts) total += count;
  return total;
}

/// Whether `other` launches every kernel of `one`, at the same geometries.
bool launches_nothing_new(const Ranking& one, const Ranking& other) {
  const auto shapes_of = [](const Ranking& ranking) {
    std::set<std::tuple<std::string_view, std::array<std::uint32_t, 3>, std::array<std::uint32_t, 3>>> shapes;
    for (const Hotspot& hotspot : ranking.hotspots) {
      for (const Geometry& geometry : hotspot.geometries)
        shapes.emplace(hotspot.name, geometry.shape.grid, geometry.shape.block);
    }
    return shapes;
  };
  return std::ranges::includes(shapes_of(other), shapes_of(one));
}

}  // namespace

bool have_like_steps(const RankedTrace& first, const RankedTrace& second) {
  const LaunchCounts ours = launches_per_step(first);
  const LaunchCounts theirs = launches_per_step(second);
  const std::optional<bool> kernels_agree = shared_kernels_agree(ours, theirs);
  const auto are_alike = [&](const SteadyState& one, const SteadyState& other) {
    if (one.steps == 0 || other.steps == 0) return false;
    if (one.basis == SteadyBasis::ranges && other.basis == SteadyBasis::ranges) return true;
    if (is_near(static_cast<double>(one.steps), static_cast<double>(other.steps)) ||
        is_near(total_of(ours), total_of(theirs)))
      return true;
    const auto is_whole_step = [](const SteadyState& steady) {
      return steady.has_waits || steady.basis == SteadyBasis::ranges;
    };
    return kernels_agree.value_or(is_whole_step(one) && is_whole_step(other));
  };
  return !first.ranking.breakdown.empty() &&
         std::ranges::equal(first.ranking.breakdown, second.ranking.breakdown, are_alike,
                            &DeviceBreakdown::steady, &DeviceBreakdown::steady);
}

void keep_steady_launches(RankedTrace& first, RankedTrace& second) {
  LaunchCounts steady = launches_per_step(first);
  steady.merge(launches_per_step(second));
  for (RankedTrace* ranked : {&first, &second}) {
    Trace& trace = ranked->trace;
    std::erase_if(trace.launches, [&](const TraceLaunch& launch) {
      return steady_state_of(*ranked, launch) == nullptr && steady.contains(name_of(trace, launch));
    });
    trace.counters.clear();  // They refer to launches by their places.
    ranked->ranking.hotspots = find_hotspots(trace);
  }
}

std::optional<std::string> seems_cut_short(const RankedTrace& one, const RankedTrace& other) {
  const Ranking& ranking = one.ranking;
  const std::int64_t launches = ranking.kernel_launches;
  if (one.trace.ended_well || ranking.breakdown.empty() || launches >= other.ranking.kernel_launches ||
      !launches_nothing_new(ranking, other.ranking))
    return std::nullopt;
  const bool was_stopped = std::ranges::count(one.trace.window_flags, "--duration") > 0;
  const bool exited_abruptly = has_abrupt_exit(one.trace) && !was_stopped;
  // A step that the program marks is whole, however few of them were recorded.
  const auto has_few_steps = [](const DeviceBreakdown& device) {
    return device.steady.steps < least_steps && device.steady.basis != SteadyBasis::ranges;
  };
  const bool is_too_short = 2 * launches <= other.ranking.kernel_launches &&
                            std::ranges::all_of(ranking.breakdown, has_few_steps) &&
                            std::ranges::none_of(other.ranking.breakdown, has_few_steps);
  if (!exited_abruptly && !is_too_short) return std::nullopt;
  return fmt::format(
      "it has only {} of the other trace's {} launches and {}, so its program may have crashed; record it "
      "again",
      launches, other.ranking.kernel_launches,
      exited_abruptly ? "a process that ended abruptly" : "too few steps to judge");
}

}  // namespace warpsmith
