#include "analyze/context.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <queue>
#include <utility>

namespace warpsmith {
namespace {

std::vector<KernelKind> kinds_of_shapes(const Trace& trace) {
  std::map<StringId, KernelKind> by_name;
  std::vector<KernelKind> kinds;
  kinds.reserve(trace.shapes.size());
  for (const KernelShape& shape : trace.shapes) {
    const auto [entry, is_new] = by_name.try_emplace(shape.name);
    if (is_new) entry->second = kernel_kind(trace.strings[shape.name]);
    kinds.push_back(entry->second);
  }
  return kinds;
}

/// Adds to each shape's group the integral, over its launches, of the units that other kernels' grids cover.
void add_units_beside(const Trace& trace, const Timeline& timeline, std::vector<KernelGroup>& by_shape) {
  const auto units_of = [&](WorkId id) {
    const KernelShape& shape = trace.shapes[trace.launches[id].shape];
    return static_cast<double>(std::min(volume(shape.grid), trace.devices[timeline.device].compute_units));
  };
  using Running = std::tuple<std::int64_t, WorkId, double>;  // Its end, and the integral at its start.
  std::priority_queue<Running, std::vector<Running>, std::greater<>> running;
  std::int64_t now_ns = timeline.steady.span.start_ns;
  double units = 0;
  double integral = 0;
  const auto advance = [&](std::int64_t to_ns) {
    integral += units * length_ns({std::exchange(now_ns, to_ns), to_ns});
  };
  const auto finish_until = [&](std::int64_t ns) {
    for (; !running.empty() && std::get<0>(running.top()) <= ns; running.pop()) {
      const auto [end_ns, id, at_start] = running.top();
      advance(end_ns);
      units -= units_of(id);
      const TraceLaunch& launch = trace.launches[id];
      by_shape[launch.shape].units_beside += integral - at_start - units_of(id) * length_ns(launch.work.span);
    }
  };
  for (const WorkId id : timeline.work) {
    if (!is_launch(trace, id)) continue;
    const Span& span = trace.launches[id].work.span;
    finish_until(span.start_ns);
    advance(span.start_ns);
    units += units_of(id);
    running.emplace(span.end_ns, id, integral);
  }
  finish_until(std::numeric_limits<std::int64_t>::max());
}

void summarise(const Context& context, KernelGroup& group) {
  const auto duration_ns = [&](Index launch) { return length_ns(context.trace.launches[launch].work.span); };
  std::vector<double> durations;
  durations.reserve(group.launches.size());
  for (const Index launch : group.launches) {
    group.total_ns += durations.emplace_back(duration_ns(launch));
    group.cost_ns += context.cost_ns[launch];
  }
  group.units_beside /= std::max(group.total_ns, 1.0);
  const auto middle = durations.begin() + std::ssize(durations) / 2;
  std::ranges::nth_element(durations, middle);
  group.median_ns = *middle;
  group.typical = *std::ranges::find_if(group.launches, [&](Index launch) {
    return std::abs(duration_ns(launch) - *middle) <= std::abs(*middle) / 10;
  });
  group.device = device_of(context.trace, context.trace.launches[group.launches[0]].work);
}

std::string extent_text(const std::array<std::uint32_t, 3>& extent) {
  std::string text = std::to_string(extent[0]);
  if (extent[1] > 1 || extent[2] > 1) text += fmt::format("x{}", extent[1]);
  if (extent[2] > 1) text += fmt::format("x{}", extent[2]);
  return text;
}

}  // namespace

Context::Context(const Trace& whole, std::map<std::string, std::string> names,
                 std::vector<std::string> window_flags)
    : trace(whole),
      calls(whole),
      short_names(std::move(names)),
      window(std::move(window_flags)),
      program(without_arguments(whole.command)),
      kinds(kinds_of_shapes(whole)),
      cost_ns(work_count(whole)),
      timelines(build_timelines(whole, calls, kinds, cost_ns)),
      is_steady(work_count(whole)),
      origins(whole) {
  for (Index device = 0; device < trace.devices.size(); ++device)
    ceilings.push_back(ceilings_of(trace, device));
  groups.resize(trace.shapes.size());
  std::vector<bool> has_timeline(trace.devices.size());
  for (const Timeline& timeline : timelines) {
    has_timeline[timeline.device] = true;
    total_ns += timeline.unprofiled_ns();
    for (const WorkId id : timeline.work) {
      is_steady[id] = true;
      if (is_launch(trace, id)) groups[trace.launches[id].shape].launches.push_back(id);
    }
    add_units_beside(trace, timeline, groups);
  }
  for (Index id = 0; id < trace.launches.size(); ++id) {
    const TraceLaunch& launch = trace.launches[id];
    if (has_timeline[device_of(trace, launch.work)]) continue;
    is_steady[id] = true;
    groups[launch.shape].launches.push_back(id);
    total_ns += cost_ns[id] = length_ns(launch.work.span);
  }
  for (Index shape = 0; shape < groups.size(); ++shape) groups[shape].shape = shape;
  std::erase_if(groups, [](const KernelGroup& group) { return group.launches.empty(); });
  for (KernelGroup& group : groups) summarise(*this, group);
  std::ranges::stable_sort(groups, std::greater(), &KernelGroup::cost_ns);
  if (!ceilings.empty()) vendor = ceilings[groups.empty() ? 0 : groups[0].device].vendor;
  operators = group_operators(*this);
}

const KernelGroup* Context::costliest_group(const std::vector<WorkId>& work) const {
  std::map<Index, double> by_shape;
  for (const WorkId id : work) {
    if (is_launch(trace, id) && is_steady[id]) by_shape[trace.launches[id].shape] += cost_ns[id];
  }
  if (by_shape.empty()) return nullptr;
  const auto costliest =
      std::ranges::max_element(by_shape, {}, [](const auto& entry) { return entry.second; });
  return &*std::ranges::find(groups, costliest->first, &KernelGroup::shape);
}

std::string Context::percent(double ns) const {
  return fmt::format("{:.1f}%", 100 * ns / std::max(total_ns, 1.0));
}

std::string Context::recorded_percent(double ns) const {
  double wall_ns = 0;
  for (const Timeline& timeline : timelines) wall_ns += timeline.split.wall_ns();
  return fmt::format("{:.1f}%", 100 * ns / std::max(wall_ns > 0 ? wall_ns : total_ns, 1.0));
}

std::string geometry_text(const KernelShape& shape) {
  if (shape.grid[0] == 0) return {};
  return extent_text(shape.grid) + (shape.block[0] == 0 ? " threads" : " of " + extent_text(shape.block));
}

}  // namespace warpsmith
