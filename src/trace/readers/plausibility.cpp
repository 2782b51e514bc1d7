#include "trace/readers/plausibility.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/gpu/kernel_name.hpp"
#include "base/text/quantities.hpp"
#include "base/text/strings.hpp"
#include "trace/readers/recording.hpp"

namespace warpsmith {
namespace {

/// A dependent launch can end before the kernel that it follows, so one or two prove nothing.
constexpr std::ptrdiff_t least_witnesses = 3;

/// The rows of each key, in the order of their starts. Untimed rows are left out.
template <typename Key, typename SpanOf>
auto timed_rows_by(std::size_t count, const Key& key_of, const SpanOf& span_of) {
  std::map<decltype(key_of(Index{})), std::vector<Index>> groups;
  for (Index row = 0; row < count; ++row) {
    if (span_of(row).timed()) groups[key_of(row)].push_back(row);
  }
  const auto start_of = [&](Index row) { return span_of(row).start_ns; };
  for (auto& [key, rows] : groups) {
    if (!std::ranges::is_sorted(rows, {}, start_of)) std::ranges::stable_sort(rows, {}, start_of);
  }
  return groups;
}

struct ImpossibleLaunch {
  Index launch;
  Index next;             ///< The first launch of its stream that starts within it.
  std::ptrdiff_t inside;  ///< How many start and end within it.
};

/// `later` are the launches that follow it in its stream.
std::optional<ImpossibleLaunch> if_impossible(const Trace& trace, Index launch,
                                              std::span<const Index> later) {
  const DeviceWork& outer = trace.launches[launch].work;
  const auto starts_inside = [&](Index other) {
    return trace.launches[other].work.span.start_ns < outer.span.end_ns;
  };
  if (later.empty() || !starts_inside(later.front())) return std::nullopt;
  const std::span started(later.begin(), std::ranges::partition_point(later, starts_inside));
  // Looking only at the last few keeps the search linear. The very last may end outside.
  const auto last = started.last(std::min<std::size_t>(started.size(), least_witnesses + 1));
  const std::ptrdiff_t witnesses = std::ranges::count_if(last, [&](Index other) {
    const DeviceWork& inner = trace.launches[other].work;
    // The branches of a graph run side by side, under the id of one stream.
    const bool is_same_graph = outer.graph != 0 && inner.graph != 0 && outer.call == inner.call;
    return inner.span.end_ns < outer.span.end_ns && !is_same_graph;
  });
  if (witnesses < least_witnesses) return std::nullopt;
  return ImpossibleLaunch{launch, later.front(), std::ssize(started) - std::ssize(last) + witnesses};
}

std::string impossibility(const Trace& trace, const ImpossibleLaunch& found) {
  const TraceLaunch& launch = trace.launches[found.launch];
  const DeviceWork& own = launch.work;
  const DeviceWork& next = trace.launches[found.next].work;
  std::string text = fmt::format(
      "{} cannot have taken {}: {} other kernels of its stream start and end within that time, and a stream "
      "runs one at a time",
      short_kernel_name(trace.strings[trace.shapes[launch.shape].name]),
      format_duration(static_cast<double>(own.span.duration_ns())), found.inside);
  // If it was asked for first, then its start is right and its end is wrong.
  if (own.call != no_index && next.call != no_index &&
      trace.calls[own.call].span.start_ns <= trace.calls[next.call].span.start_ns) {
    text += fmt::format(". It took at most {}",
                        format_duration(static_cast<double>(next.span.start_ns - own.span.start_ns)));
  }
  return text;
}

/// When each process was capturing a graph. A launch call then adds a node, and runs nothing.
class CaptureTimes {
 public:
  explicit CaptureTimes(const Trace& trace) {
    std::map<StringId, bool> is_begin;
    for (StringId id = 0; id < trace.strings.size(); ++id) {
      const bool begins = contains(trace.strings[id], "StreamBeginCapture");
      if (begins || contains(trace.strings[id], "StreamEndCapture")) is_begin[id] = begins;
    }
    for (const TraceCall& call : trace.calls) {
      if (const auto found = is_begin.find(call.name); found != is_begin.end())
        marks_[trace.threads[call.thread].process][call.span.start_ns] = found->second;
    }
  }

  bool holds(Index process, std::int64_t time_ns) const {
    const auto own = marks_.find(process);
    if (own == marks_.end()) return false;
    const auto next = own->second.upper_bound(time_ns);
    return next != own->second.end() ? !next->second : std::prev(next)->second;
  }

 private:
  std::map<Index, std::map<std::int64_t, bool>> marks_;  ///< By process and time: whether a capture begins.
};

/// A launch call, with those that it made itself: a runtime's call holds the driver's.
struct LaunchRequest {
  Span span;
  bool has_work = false;
};

std::vector<LaunchRequest> launch_requests(const Trace& trace, std::span<const Index> launch_calls) {
  std::vector<bool> has_work(trace.calls.size());
  bool has_strays = false;
  for (const TraceLaunch& launch : trace.launches) {
    has_strays |= launch.work.call == no_index;
    if (launch.work.call != no_index) has_work[launch.work.call] = true;
  }
  for (const TraceTransfer& transfer : trace.transfers) {
    if (transfer.work.call != no_index) has_work[transfer.work.call] = true;
  }
  const CaptureTimes captures(trace);
  const auto call_at = [&](Index at) -> const TraceCall& { return trace.calls[launch_calls[at]]; };
  std::vector<LaunchRequest> requests;
  for (const auto& [thread, places] : timed_rows_by(
           launch_calls.size(), [&](Index at) { return call_at(at).thread; },
           [&](Index at) { return call_at(at).span; })) {
    const std::size_t first = requests.size();
    for (const Index at : places) {
      const TraceCall& call = call_at(at);
      // Some versions of ROCm do not link a graph's kernels to its launch.
      const bool is_answered =
          has_work[launch_calls[at]] || (has_strays && call.kind == CallKind::graph_launch);
      if (requests.size() > first && call.span.start_ns < requests.back().span.end_ns &&
          call.span.end_ns <= requests.back().span.end_ns) {
        requests.back().has_work |= is_answered;
      } else if (is_answered || !captures.holds(trace.threads[thread].process, call.span.start_ns)) {
        requests.push_back({call.span, is_answered});
      }
    }
  }
  return requests;
}

/// Whether the trace is a stretch from the middle of a run, in which the host was ahead of the device: its
/// first kernels were launched before it, and the device is still busy when its `last_call` starts.
bool is_cut_from_a_run(const Trace& trace, const Span& last_call) {
  std::int64_t first_ns = last_call.start_ns;
  std::optional<std::int64_t> last_ns;
  bool starts_with_a_stray = false;
  for (const auto& [work, shape] : trace.launches) {
    if (!work.span.timed()) continue;
    last_ns = std::max(last_ns.value_or(work.span.end_ns), work.span.end_ns);
    if (work.span.start_ns >= first_ns) continue;
    first_ns = work.span.start_ns;
    starts_with_a_stray = work.call == no_index;
  }
  return starts_with_a_stray && last_ns >= last_call.start_ns - (last_call.start_ns - first_ns) / 100;
}

}  // namespace

void discard_unrecorded_times(Trace& trace) {
  // A clock that was set to start at the first kernel has other work soon after its zero.
  constexpr std::int64_t minute_ns = 60'000'000'000;
  std::optional<std::int64_t> first_ns;
  for (const TraceLaunch& launch : trace.launches) {
    if (const std::int64_t start_ns = launch.work.span.start_ns; start_ns > 0)
      first_ns = std::min(first_ns.value_or(start_ns), start_ns);
  }
  const auto is_unrecorded = [&](const Span& span) { return span.start_ns == 0 && first_ns > minute_ns; };
  for (TraceLaunch& launch : trace.launches) {
    if (launch.work.span.duration_ns() == 0 || is_unrecorded(launch.work.span)) launch.work.span = {};
  }
}

void discard_impossible_durations(Trace& trace, std::span<const std::int64_t> queues) {
  const auto span_of = [&](Index launch) { return trace.launches[launch].work.span; };
  const auto lane_of = [&](Index launch) {
    return std::pair(trace.launches[launch].work.stream, launch < queues.size() ? queues[launch] : 0);
  };
  std::vector<ImpossibleLaunch> found;
  for (const auto& [lane, launches] : timed_rows_by(trace.launches.size(), lane_of, span_of)) {
    for (std::size_t i = 0; i < launches.size(); ++i) {
      if (const auto one = if_impossible(trace, launches[i], std::span(launches).subspan(i + 1)))
        found.push_back(*one);
    }
  }
  if (found.empty()) return;
  const auto claimed_ns = [&](const ImpossibleLaunch& one) { return span_of(one.launch).duration_ns(); };
  const std::string longest = impossibility(trace, std::ranges::max(found, {}, claimed_ns));
  const auto total_ns = [&] {
    double sum = 0;
    for (const TraceLaunch& launch : trace.launches)
      sum += static_cast<double>(launch.work.span.duration_ns());
    return sum;
  };
  const double before_ns = total_ns();
  for (const ImpossibleLaunch& one : found) trace.launches[one.launch].work.span = {};
  trace.warnings.push_back(fmt::format(
      "{}. {}, {:.1f}% of the recorded kernel time, is left out", longest,
      found.size() == 1 ? "Its duration" : fmt::format("The time of {} such launches", found.size()),
      100 * (1 - total_ns() / before_ns)));
}

void warn_of_missing_kernels(Trace& trace, std::span<const Index> launch_calls) {
  const auto has_call = [](const TraceLaunch& launch) { return launch.work.call != no_index; };
  if (std::ranges::none_of(trace.launches, has_call)) return;
  std::vector<LaunchRequest> requests = launch_requests(trace, launch_calls);
  const std::ptrdiff_t asked = std::ssize(requests);
  const std::ptrdiff_t missing = std::ranges::count(requests, false, &LaunchRequest::has_work);
  if (missing == 0) return;
  std::ranges::sort(requests, {}, [](const LaunchRequest& request) { return request.span.start_ns; });
  const bool are_first = std::ranges::is_sorted(requests, std::less(), &LaunchRequest::has_work);
  const bool are_last = std::ranges::is_sorted(requests, std::greater(), &LaunchRequest::has_work);
  if (are_last && is_cut_from_a_run(trace, requests.back().span)) return;
  const char* place = are_first ? ", the first ones," : are_last ? ", the last ones," : "";
  trace.warnings.push_back(fmt::format(
      "{} of the {} launch calls{} {} no kernel in the trace, so the totals cover only {:.1f}% of the "
      "launches{}",
      missing, asked, missing > 1 ? place : "", missing > 1 ? "have" : "has",
      std::min(99.9, 100.0 * static_cast<double>(asked - missing) / static_cast<double>(asked)),
      100 * missing > asked ? lost_kernels_warning : ""));
}

}  // namespace warpsmith
