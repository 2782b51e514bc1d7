#include "analyze/timeline.hpp"

#include <algorithm>
#include <queue>
#include <utility>

#include "analyze/steady_state.hpp"

namespace warpsmith {
namespace {

/// No framework takes longer over one operator. More than this between two calls is the program's own work.
constexpr double longest_dispatch_ns = 150e3;
/// A call that returns within this has done no more than to queue its work.
constexpr double longest_launch_ns = 30e3;
/// What a launch call usually takes at most. Longer ones wait for room in the queue, or are disturbed.
constexpr double usual_call_ns = 12e3;
/// For the end of work to reach a waiting host, and its next launch the device. No profiler lengthens this.
constexpr double round_trip_ns = 8e3;
/// From the end of a launch call to the start of its kernel on an idle device, at most.
constexpr std::int64_t launch_latency_ns = 5000;

Span common(Span a, Span b) {
  const std::int64_t start_ns = std::max(a.start_ns, b.start_ns);
  return {start_ns, std::max(start_ns, std::min(a.end_ns, b.end_ns))};
}

bool allocates(const TraceCall& call) {
  return call.kind == CallKind::allocate || call.kind == CallKind::release;
}

/// Charges busy time to the work that ran. Of the three classes only the first that is running pays.
void charge_work(const Trace& trace, const std::vector<KernelKind>& kinds, const std::vector<WorkId>& work,
                 Timeline& timeline, std::vector<double>& cost_ns) {
  const auto class_of = [&](WorkId id) -> std::size_t {
    if (is_communication(trace, kinds, id)) return 1;
    return !is_launch(trace, id) || kinds[trace.launches[id].shape] == KernelKind::copy ? 2 : 0;
  };
  const std::array totals{&timeline.split.kernels_ns, &timeline.split.communication_ns,
                          &timeline.split.copies_ns};
  std::array<int, 3> running{};
  std::array<double, 3> paid_ns{};  // By one that had been running all along.
  std::int64_t now_ns = timeline.steady.span.start_ns;
  const auto advance = [&](std::int64_t to_ns) {
    const auto payer =
        static_cast<std::size_t>(std::ranges::find_if(running, std::identity()) - running.begin());
    const double elapsed_ns = length_ns({std::exchange(now_ns, to_ns), to_ns});
    if (payer == running.size()) return;
    *totals.at(payer) += elapsed_ns;
    paid_ns.at(payer) += elapsed_ns / running.at(payer);
  };
  using End = std::pair<std::int64_t, WorkId>;
  std::priority_queue<End, std::vector<End>, std::greater<>> ends;
  const auto finish_until = [&](std::int64_t ns) {
    for (; !ends.empty() && ends.top().first <= ns; ends.pop()) {
      const auto [end_ns, id] = ends.top();
      advance(end_ns);
      cost_ns[id] += paid_ns.at(class_of(id));
      --running.at(class_of(id));
    }
  };
  for (const WorkId id : work) {
    const Span span = common(work_at(trace, id).span, timeline.steady.span);
    if (span.duration_ns() == 0) continue;
    finish_until(span.start_ns);
    advance(span.start_ns);
    cost_ns[id] = -paid_ns.at(class_of(id));
    ++running.at(class_of(id));
    ends.emplace(span.end_ns, id);
  }
  finish_until(timeline.steady.span.end_ns);
}

/// Explains a gap by what the thread that issued the work after it was doing.
void charge_gap(const Trace& trace, const HostCalls& calls, Span gap, WorkId before, WorkId after,
                Timeline& timeline) {
  const DeviceWork& next = work_at(trace, after);
  double rest_ns = length_ns(gap);
  const auto charge = [&](IdleCause cause, double ns, double added_by_profiler_ns = 0) {
    ns = std::clamp(ns, 0.0, rest_ns);
    rest_ns -= ns;
    timeline.split.idle[cause] += ns;
    timeline.unprofiled_idle[cause] += std::max(0.0, ns - added_by_profiler_ns);
  };
  // The host was at work while the previous kernel ran too, and the profiler slowed all of that.
  const auto added_ns = [&](double host_ns) {
    return std::min(host_ns * (1 - 1 / timeline.profiler.slowdown), timeline.profiler.per_launch_ns);
  };
  const DeviceWork* previous = before != no_index ? &work_at(trace, before) : nullptr;
  const double previous_ns = previous != nullptr ? length_ns(previous->span) : 0;
  if (next.call == no_index) return charge(IdleCause::unknown, rest_ns, added_ns(rest_ns));

  const TraceCall& issuer = trace.calls[next.call];
  const bool same_call = previous != nullptr && previous->call == next.call;
  if (same_call || issuer.span.end_ns <= gap.start_ns) return charge(IdleCause::queued, rest_ns);

  const double profiler_ns = calls.profiler_ns(issuer.thread, gap);
  charge(IdleCause::profiler, profiler_ns, profiler_ns);
  bool allocated = false;
  for (const Index index : calls.during(issuer.thread, gap)) {
    const TraceCall& call = trace.calls[index];
    const double inside_ns = length_ns(common(call.span, gap));
    allocated |= allocates(call) && inside_ns > usual_call_ns;
    if (allocates(call)) charge(IdleCause::allocating, inside_ns);
    if (call.kind == CallKind::copy && length_ns(call.span) > longest_launch_ns &&
        inside_ns > longest_launch_ns) {
      charge(IdleCause::copying, inside_ns);
    }
  }
  // Work that is this late after its call was held by another stream or device.
  const double held_ns = length_ns(common({issuer.span.end_ns + launch_latency_ns, gap.end_ns}, gap));
  if (held_ns > longest_launch_ns) charge(IdleCause::queued, held_ns);

  const Index wait = previous != nullptr ? calls.wait_between(previous->call, next.call) : no_index;
  if (rest_ns > longest_dispatch_ns) {
    timeline.pauses.push_back({after, rest_ns - longest_dispatch_ns});
    charge(IdleCause::host_work, rest_ns - longest_dispatch_ns);
  }
  if (wait == no_index) return charge(IdleCause::launching, rest_ns, added_ns(rest_ns + previous_ns));
  const double slowed_ns = added_ns(std::max(rest_ns - round_trip_ns, 0.0));
  timeline.stalls.push_back({wait, before, rest_ns - slowed_ns, allocated || allocates(trace.calls[wait])});
  charge(IdleCause::after_wait, rest_ns, slowed_ns);
}

void charge_idle(const Trace& trace, const HostCalls& calls, const std::vector<WorkId>& work,
                 Timeline& timeline) {
  std::int64_t busy_until_ns = no_time;
  WorkId last = no_index;
  for (const WorkId id : work) {
    const Span& span = work_at(trace, id).span;
    const Span gap = common({busy_until_ns, span.start_ns}, timeline.steady.span);
    if (gap.duration_ns() > 0) charge_gap(trace, calls, gap, last, id, timeline);
    if (span.end_ns >= busy_until_ns) {
      busy_until_ns = span.end_ns;
      last = id;
    }
  }
  // One or two pauses in many steps are accidents of this run, and no part of a typical step.
  if (timeline.pauses.size() <= 2 && timeline.steady.steps >= 8)
    timeline.unprofiled_idle[IdleCause::host_work] = 0;
}

void measure_issuing(const Trace& trace, const HostCalls& calls, Timeline& timeline) {
  std::vector<std::int64_t> issued(trace.threads.size());
  for (const WorkId id : timeline.work) {
    if (const Index call = work_at(trace, id).call; call != no_index) ++issued[trace.calls[call].thread];
  }
  const auto most = std::ranges::max_element(issued);
  if (most == issued.end() || *most == 0) return;
  timeline.thread = static_cast<Index>(most - issued.begin());
  const Span window = timeline.steady.span;
  const std::span<const Index> made = calls.during(timeline.thread, window);
  double own_ns = 0;
  for (std::size_t i = 0; i < made.size(); ++i) {
    const TraceCall& call = trace.calls[made[i]];
    if (trace.strings[call.name].ends_with("Query")) continue;  // Polling is waiting.
    if (!calls.waits(made[i]) && !allocates(call)) own_ns += std::min(length_ns(call.span), usual_call_ns);
    // A longer pause may be a wait that the trace does not show, such as one for another thread.
    if (i > 0)
      own_ns += std::clamp(length_ns({trace.calls[made[i - 1]].span.end_ns, call.span.start_ns}), 0.0,
                           longest_dispatch_ns);
  }
  timeline.issuing_ns = std::min(own_ns / timeline.profiler.slowdown, timeline.unprofiled_ns());
}

}  // namespace

bool is_communication(const Trace& trace, const std::vector<KernelKind>& kinds, WorkId id) {
  return is_launch(trace, id) ? kinds[trace.launches[id].shape] == KernelKind::communication
                              : transfer_at(trace, id)->kind == TransferKind::peer;
}

std::vector<Timeline> build_timelines(const Trace& trace, const HostCalls& calls,
                                      const std::vector<KernelKind>& kinds, std::vector<double>& cost_ns) {
  std::vector<std::vector<WorkId>> by_device(trace.devices.size());
  for (WorkId id = 0; id < work_count(trace); ++id) {
    if (const DeviceWork& work = work_at(trace, id); work.span.timed())
      by_device[device_of(trace, work)].push_back(id);
  }
  const auto start_of = [&](WorkId id) { return work_at(trace, id).span.start_ns; };
  std::vector<Timeline> timelines;
  for (Index device = 0; device < by_device.size(); ++device) {
    std::vector<WorkId>& work = by_device[device];
    const TraceDevice& about = trace.devices[device];
    if (work.empty() || !trace.hosts[about.host].has_timeline) continue;
    if (!std::ranges::is_sorted(work, {}, start_of)) std::ranges::stable_sort(work, {}, start_of);
    Timeline& timeline = timelines.emplace_back();
    timeline.name = trace.strings[about.name];
    timeline.ordinal = about.ordinal;
    timeline.host = about.host;
    timeline.device = device;
    timeline.profiler = profiler_cost(trace, about.host);
    timeline.steady = find_steady_state(trace, calls, work);
    const Span window = timeline.steady.span;
    timeline.startup_ns = std::max(0.0, static_cast<double>(window.start_ns));
    for (const WorkId id : work) {
      timeline.ending_ns =
          std::max(timeline.ending_ns, length_ns({window.end_ns, work_at(trace, id).span.end_ns}));
    }
    charge_work(trace, kinds, work, timeline, cost_ns);
    charge_idle(trace, calls, work, timeline);
    std::erase_if(work,
                  [&](WorkId id) { return start_of(id) < window.start_ns || start_of(id) >= window.end_ns; });
    timeline.work = std::move(work);
    measure_issuing(trace, calls, timeline);
  }
  return timelines;
}

}  // namespace warpsmith
