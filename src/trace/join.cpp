#include "trace/join.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "trace/sampled_counters.hpp"
#include "trace/schema.hpp"

namespace warpsmith {
namespace {

std::string_view source_of(const Trace& trace) {
  return trace.hosts.empty() ? std::string_view() : trace.strings[trace.hosts[0].source];
}

bool is_counter_pass(const Trace& trace) {
  return !trace.counters.empty() && source_of(trace).starts_with("rocp");
}

bool is_sampled(const Trace& trace) { return source_of(trace) == "ncu"; }

/// Sums, which may wrap, that are equal for two forms of one recording.
struct Fingerprint {
  std::uint64_t launches = 0;
  std::uint64_t durations = 0;
  std::uint64_t starts = 0;
  std::uint64_t places = 0;  ///< Of processes and devices, which each format numbers in its own way.
};

Fingerprint fingerprint_of(const Trace& trace) {
  Fingerprint sums{trace.launches.size()};
  for (const TraceLaunch& launch : trace.launches) {
    const TraceStream& stream = trace.streams[launch.work.stream];
    sums.durations += launch.work.span.duration_ns();
    sums.starts += launch.work.span.timed() ? launch.work.span.start_ns : 0;
    sums.places += static_cast<std::uint64_t>(trace.processes[stream.process].pid) * 4099 +
                   trace.devices[stream.device].ordinal;
  }
  for (const KernelTotal& total : trace.totals) {
    sums.launches += total.calls;
    sums.durations += total.total_ns;
  }
  return sums;
}

struct Kept {
  TracePart part;
  Fingerprint sums;
  bool has_totals_beside = false;
};

bool repeats(const Kept& later, Kept& earlier) {
  const Fingerprint& a = later.sums;
  const Fingerprint& b = earlier.sums;
  if (a.launches == 0 || a.launches != b.launches || a.durations != b.durations) return false;
  if (later.part.trace.launches.empty()) {
    return !earlier.part.trace.launches.empty() && !std::exchange(earlier.has_totals_beside, true);
  }
  return a.starts != 0 && a.starts == b.starts &&
         (a.places == b.places || source_of(later.part.trace) != source_of(earlier.part.trace));
}

/// Each kernel's launches, in the order in which they ran.
std::map<std::string_view, std::vector<Index>> launches_by_name(const Trace& trace) {
  std::map<std::string_view, std::vector<Index>> groups;
  for (Index i = 0; i < trace.launches.size(); ++i) {
    groups[trace.strings[trace.shapes[trace.launches[i].shape].name]].push_back(i);
  }
  for (auto& [name, launches] : groups) {
    std::ranges::stable_sort(launches, {}, [&](Index i) { return trace.launches[i].work.span.start_ns; });
  }
  return groups;
}

std::set<std::string_view> counter_names(const Trace& trace) {
  std::set<StringId> ids;
  for (const TraceCounter& counter : trace.counters) ids.insert(counter.name);
  std::set<std::string_view> names;
  for (const StringId id : ids) names.insert(trace.strings[id]);
  return names;
}

/// False if `pass` has launches that `run` lacks, or no new counters, as is so for another process of one
/// pass.
bool take_counters(Trace& run, const Trace& pass) {
  const std::set<std::string_view> known = counter_names(run);
  if (std::ranges::includes(known, counter_names(pass))) return false;
  auto ours = launches_by_name(run);
  std::vector<Index> counterparts(pass.launches.size());
  for (const auto& [name, theirs] : launches_by_name(pass)) {
    const std::vector<Index>& candidates = ours[name];
    if (candidates.size() < theirs.size()) return false;
    for (std::size_t i = 0; i < theirs.size(); ++i) counterparts[theirs[i]] = candidates[i];
  }
  for (const TraceCounter& counter : pass.counters) {
    const std::string& name = pass.strings[counter.name];
    if (known.contains(name)) continue;
    run.counters.push_back({counterparts[counter.launch], run.strings.intern(name),
                            run.strings.intern(pass.strings[counter.unit]), counter.value});
  }
  return true;
}

void count_from_first_event(Trace& trace) {
  std::int64_t first_ns = std::numeric_limits<std::int64_t>::max();
  schema::for_each<Span>(trace, [&](const Span& span) {
    if (span.timed()) first_ns = std::min(first_ns, span.start_ns);
  });
  schema::for_each<Span>(trace, [&](Span& span) {
    if (span.timed()) span = {span.start_ns - first_ns, span.end_ns - first_ns};
  });
}

/// Those with the truest times, then with the most to say, come first.
auto precedence(const TracePart& part) {
  const Trace& trace = part.trace;
  const bool is_timed = !trace.launches.empty() && trace.launches[0].work.span.timed();
  return std::tuple(trace.launches.empty(), is_sampled(trace), !is_timed, is_counter_pass(trace),
                    source_of(trace) == "rocprof");
}

/// Whether one of `kept` already stands for `next`.
bool absorb(std::vector<Kept>& kept, const Kept& next) {
  const Trace& trace = next.part.trace;
  for (Kept& earlier : kept) {
    Trace& run = earlier.part.trace;
    if (repeats(next, earlier)) {
      if (is_counter_pass(trace)) take_counters(run, trace);
      if (!trace.launches.empty()) {
        run.warnings.push_back(fmt::format("{} holds the same launches as {}; they are counted once",
                                           next.part.file, earlier.part.file));
      }
      return true;
    }
  }
  return std::ranges::any_of(kept, [&](Kept& earlier) {
    Trace& run = earlier.part.trace;
    const bool is_taken = is_counter_pass(trace)
                              ? take_counters(run, trace)
                              : is_sampled(trace) && !is_sampled(run) && take_sampled_counters(run, trace);
    if (is_taken) std::ranges::copy(trace.warnings, std::back_inserter(run.warnings));
    return is_taken;
  });
}

}  // namespace

Trace join_traces(std::vector<TracePart> parts) {
  std::ranges::stable_sort(parts, {}, precedence);
  std::vector<Kept> kept;
  for (TracePart& part : parts) {
    const Fingerprint sums = fingerprint_of(part.trace);
    Kept next{std::move(part), sums};
    if (absorb(kept, next)) continue;
    if (Trace& trace = next.part.trace; is_counter_pass(trace) && trace.hosts[0].has_timeline) {
      trace.warnings.push_back(
          fmt::format("{} was recorded with counters, which adds idle time between launches; "
                      "for a true timeline, record once more without --pmc",
                      next.part.file));
    }
    kept.push_back(std::move(next));
  }
  Trace run;
  for (Kept& entry : kept) {
    if (!entry.part.counts_from_start) count_from_first_event(entry.part.trace);
    append_trace(run, std::move(entry.part.trace));
  }
  return run;
}

}  // namespace warpsmith
