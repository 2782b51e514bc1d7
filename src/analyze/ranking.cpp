#include "analyze/ranking.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>

#include "analyze/rule.hpp"
#include "base/error.hpp"
#include "base/gpu/kernel_name.hpp"

namespace warpsmith {
namespace {

void add_checked(std::int64_t& sum, std::int64_t more) {
  if (__builtin_add_overflow(sum, more, &sum)) {
    fail(ErrorKind::bad_input, "the trace's times or sizes are too large to be real");
  }
}

/// Statistics of durations that can be joined without the samples, by Chan's update.
struct Tally {
  std::int64_t calls = 0;
  std::int64_t timed = 0;
  std::int64_t total_ns = 0;
  std::int64_t min_ns = std::numeric_limits<std::int64_t>::max();
  std::int64_t max_ns = 0;
  double squares = 0;  ///< Of the deviations from the mean.
  bool knows_range = true;
  bool knows_spread = true;

  void add(const Tally& other) {
    add_checked(calls, other.calls);
    if (other.timed <= 0) return;
    if (timed > 0) {
      const auto ours = static_cast<double>(timed);
      const auto theirs = static_cast<double>(other.timed);
      const double gap = static_cast<double>(other.total_ns) / theirs - static_cast<double>(total_ns) / ours;
      squares += gap * gap * ours * theirs / (ours + theirs);
    }
    squares += other.squares;
    add_checked(timed, other.timed);
    add_checked(total_ns, other.total_ns);
    min_ns = std::min(min_ns, other.min_ns);
    max_ns = std::max(max_ns, other.max_ns);
    knows_range &= other.knows_range;
    knows_spread &= other.knows_spread;
  }
};

Tally tally_of(const Span& span) {
  if (!span.timed()) return {.calls = 1};
  return {1, 1, span.duration_ns(), span.duration_ns(), span.duration_ns()};
}

Tally tally_of(const KernelTotal& total) {
  return {total.calls,
          total.calls,
          total.total_ns,
          total.min_ns,
          total.max_ns,
          total.stddev_ns * total.stddev_ns * (static_cast<double>(total.calls) - 1),
          total.min_ns >= 0 && total.max_ns >= 0,
          total.stddev_ns >= 0};
}

LaunchTimes times_of(const Tally& tally) {
  LaunchTimes times{.calls = tally.calls, .timed_calls = tally.timed, .total_ns = tally.total_ns};
  if (tally.timed > 0 && tally.knows_range) {
    times.min_ns = tally.min_ns;
    times.max_ns = tally.max_ns;
  }
  if (tally.timed > 0 && tally.knows_spread) {
    times.stddev_ns =
        std::sqrt(tally.squares / static_cast<double>(std::max<std::int64_t>(tally.timed - 1, 1)));
  }
  return times;
}

/// For each shape, a launch from the operator and input shapes that cost most or, with no operators, any.
std::vector<const DeviceWork*> examples_by_shape(const Trace& trace) {
  std::vector<const DeviceWork*> examples(trace.shapes.size());
  std::vector<double> most_ns(trace.shapes.size(), -1);
  std::map<std::tuple<Index, StringId, StringId>, double> by_operator;
  for (const auto& [work, shape] : trace.launches) {
    if (examples[shape] == nullptr) examples[shape] = &work;
    if (work.op == no_index) continue;
    const TraceOperator& op = trace.operators[work.op];
    const double total_ns = by_operator[{shape, op.name, op.shapes}] += length_ns(work.span);
    if (total_ns <= most_ns[shape]) continue;
    most_ns[shape] = total_ns;
    examples[shape] = &work;
  }
  return examples;
}

struct Group {
  Tally tally;
  std::vector<Geometry> geometries;
};

std::map<StringId, Group> group_by_name(const Trace& trace) {
  std::vector<Tally> by_shape(trace.shapes.size());
  for (const TraceLaunch& launch : trace.launches) by_shape[launch.shape].add(tally_of(launch.work.span));
  // Traces that were joined each bring their own copy of a shape.
  std::map<KernelShape, std::pair<Tally, const DeviceWork*>> distinct;
  const std::vector<const DeviceWork*> examples = examples_by_shape(trace);
  for (std::size_t i = 0; i < by_shape.size(); ++i) {
    if (by_shape[i].calls > 0)
      distinct.try_emplace(trace.shapes[i], Tally{}, examples[i]).first->second.first.add(by_shape[i]);
  }
  std::map<StringId, Group> groups;
  for (const auto& [shape, entry] : distinct) {
    const auto& [tally, example] = entry;
    Group& group = groups[shape.name];
    group.tally.add(tally);
    group.geometries.push_back({times_of(tally), shape,
                                occupancy_of(shape, ceilings_of(trace, device_of(trace, *example))),
                                operator_text(trace, example->op)});
  }
  for (const KernelTotal& total : trace.totals) groups[total.name].tally.add(tally_of(total));
  for (auto& [name, group] : groups)
    std::ranges::stable_sort(group.geometries, std::greater(), &Geometry::total_ns);
  return groups;
}

void choose_short_names(std::vector<Hotspot>& hotspots) {
  const auto forms_of = [](const Hotspot& hotspot) {
    return std::array{short_kernel_name(hotspot.name), qualified_kernel_name(hotspot.name), hotspot.name};
  };
  std::map<std::string, std::set<const Hotspot*>> owners;
  for (const Hotspot& hotspot : hotspots) {
    for (const std::string& form : forms_of(hotspot)) owners[form].insert(&hotspot);
  }
  for (Hotspot& hotspot : hotspots) {
    for (const std::string& form : forms_of(hotspot)) {
      hotspot.short_name = form;
      if (owners[form].size() == 1) break;
    }
  }
}

std::vector<TransferTotal> total_transfers(const Trace& trace) {
  std::map<TransferKind, TransferTotal> by_kind;
  for (const TraceTransfer& transfer : trace.transfers) {
    TransferTotal& total = by_kind.try_emplace(transfer.kind, TransferTotal{transfer.kind}).first->second;
    ++total.count;
    add_checked(total.bytes, std::max<std::int64_t>(transfer.bytes, 0));
    add_checked(total.total_ns, transfer.work.span.duration_ns());
  }
  std::vector<TransferTotal> totals;
  totals.reserve(by_kind.size());
  for (const auto& [kind, total] : by_kind) totals.push_back(total);
  return totals;
}

/// The flags that a trace was recorded with, and then those that cut it, which replace the same ones.
std::vector<std::string> joined_windows(const std::vector<std::string>& recorded,
                                        std::vector<std::string> cutting) {
  const auto flag_of = [](const std::string& word) { return word.substr(0, word.find('=')); };
  std::vector<std::string> flags;
  bool is_replaced = false;
  for (const std::string& word : recorded) {
    if (word.starts_with("--")) is_replaced = std::ranges::count(cutting, flag_of(word), flag_of) > 0;
    if (!is_replaced) flags.push_back(word);
  }
  std::ranges::move(cutting, std::back_inserter(flags));
  return flags;
}

/// An autotuner's kernels can outweigh those of the steps. Fewer steps than three prove no start-up.
void put_startup_last(const Context& context, std::vector<Hotspot>& hotspots) {
  const auto has_steps = [](const Timeline& timeline) { return timeline.steady.steps >= 3; };
  if (std::ranges::none_of(context.timelines, has_steps)) return;
  for (Hotspot& hotspot : hotspots)
    hotspot.is_startup = !hotspot.geometries.empty() && hotspot.steady_ns < hotspot.total_ns / 10;
  std::ranges::stable_partition(hotspots, std::not_fn(&Hotspot::is_startup));
}

void advise(const Trace& trace, const std::vector<std::string>& window_flags,
            const std::vector<std::string>& whole_command, Ranking& ranking) {
  std::map<std::string, std::string> short_names;
  for (const Hotspot& hotspot : ranking.hotspots) short_names[hotspot.name] = hotspot.short_name;
  Context context(trace, std::move(short_names), joined_windows(trace.window_flags, window_flags));
  if (!whole_command.empty()) context.program = whole_command;
  std::map<std::string_view, double> steady_ns;
  for (const KernelGroup& group : context.groups) steady_ns[context.full_name(group)] += group.total_ns;
  for (Hotspot& hotspot : ranking.hotspots) hotspot.steady_ns = std::llround(steady_ns[hotspot.name]);
  put_startup_last(context, ranking.hotspots);
  ranking.operators.assign(context.operators.begin(), context.operators.end());
  ranking.breakdown.assign(context.timelines.begin(), context.timelines.end());
  ranking.recommendations = rank_findings(context, apply_rules(context));
}

}  // namespace

std::vector<Hotspot> find_hotspots(const Trace& trace) {
  std::vector<Hotspot> hotspots;
  for (auto& [name, group] : group_by_name(trace))
    hotspots.push_back({times_of(group.tally), trace.strings[name], {}, std::move(group.geometries)});
  std::ranges::sort(hotspots, [](const Hotspot& a, const Hotspot& b) {
    return std::tie(b.total_ns, b.calls, a.name) < std::tie(a.total_ns, a.calls, b.name);
  });
  choose_short_names(hotspots);
  return hotspots;
}

Ranking rank_kernels(const Trace& trace, const std::vector<std::string>& window_flags,
                     const std::vector<std::string>& whole_command) {
  Ranking ranking{
      .transfers = total_transfers(trace), .warnings = trace.warnings, .failures = trace.failures};
  ranking.hotspots = find_hotspots(trace);
  std::int64_t untimed = 0;
  for (const Hotspot& hotspot : ranking.hotspots) {
    add_checked(ranking.kernel_launches, hotspot.calls);
    add_checked(ranking.kernel_time_ns, hotspot.total_ns);
    untimed += hotspot.calls - hotspot.timed_calls;
  }
  const auto set_percent = [&](LaunchTimes& times) {
    times.percent = 100.0 * static_cast<double>(times.total_ns) /
                    static_cast<double>(std::max<std::int64_t>(ranking.kernel_time_ns, 1));
  };
  for (Hotspot& hotspot : ranking.hotspots) {
    set_percent(hotspot);
    std::ranges::for_each(hotspot.geometries, set_percent);
  }

  std::set<Index> used;
  for (const TraceStream& stream : trace.streams) used.insert(stream.device);
  for (const Index device : used) ranking.devices.push_back(trace.strings[trace.devices[device].name]);
  if (untimed > 0) {
    ranking.warnings.push_back(
        fmt::format("no time was recorded for {} of the {} launches; they count only as calls", untimed,
                    ranking.kernel_launches));
  }
  advise(trace, window_flags, whole_command, ranking);
  return ranking;
}

}  // namespace warpsmith
