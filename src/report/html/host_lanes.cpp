#include "report/html/host_lanes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "trace/operators.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t most_threads = 4;
constexpr std::size_t most_range_levels = 6;
constexpr std::size_t operators_level = most_range_levels;
constexpr std::size_t calls_level = operators_level + 1;

/// Those that made the most calls or, with none, have the most ranges.
std::vector<Index> busiest_threads(const Trace& trace) {
  std::vector<std::pair<std::int64_t, std::int64_t>> events(trace.threads.size());
  for (const TraceCall& call : trace.calls) ++events[call.thread].first;
  for (const TraceRange& range : trace.ranges) ++events[range.thread].second;
  std::vector<Index> threads(trace.threads.size());
  std::iota(threads.begin(), threads.end(), 0);
  std::ranges::stable_sort(threads, std::greater(), [&](Index thread) { return events[thread]; });
  threads.resize(std::min(threads.size(), most_threads));
  return threads;
}

}  // namespace

std::vector<HostLane> host_lanes(const Trace& trace) {
  const std::vector<Index> threads = busiest_threads(trace);
  std::map<std::pair<Index, std::size_t>, std::vector<HostLane::Item>> levels;
  const auto add = [&](Index thread, std::size_t level, const HostLane::Item& item) {
    if (item.span.timed() && std::ranges::count(threads, thread) > 0) levels[{thread, level}].push_back(item);
  };
  const std::vector<Index> outer_ranges = enclosing_ranges(trace).of_ranges;
  for (Index i = 0; i < trace.ranges.size(); ++i) {
    std::size_t level = 0;
    for (Index outer = outer_ranges[i]; outer != no_index && level < most_range_levels;
         outer = outer_ranges[outer])
      ++level;
    const TraceRange& range = trace.ranges[i];
    if (level < most_range_levels) add(range.thread, level, {range.span, range.name, 0, Ink::faint});
  }
  const std::vector<Index> outer_operators = enclosing_operators(trace);
  for (Index i = 0; i < trace.operators.size(); ++i) {
    const TraceOperator& op = trace.operators[i];
    if (outer_operators[i] == no_index)
      add(op.thread, operators_level, {op.span, op.name, op.shapes, Ink::faint});
  }
  for (const TraceCall& call : trace.calls)
    add(call.thread, calls_level, {call.span, call.name, 0, call.blocking ? Ink::bad : Ink::faint});

  std::vector<HostLane> lanes;
  for (auto& [key, items] : levels) {
    const auto& [thread, level] = key;
    const char* const content = level == calls_level       ? "calls"
                                : level == operators_level ? "operators"
                                                           : "ranges";
    lanes.push_back({trace.processes[trace.threads[thread].process].host,
                     fmt::format("Thread {}, {}", trace.threads[thread].tid, content), std::move(items)});
  }
  return lanes;
}

}  // namespace warpsmith
