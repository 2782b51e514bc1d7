#include "trace/cut.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "trace/schema.hpp"

namespace warpsmith {
namespace {

std::vector<Span> united(std::vector<Span> spans) {
  std::ranges::sort(spans, {}, &Span::start_ns);
  std::vector<Span> result;
  for (const Span& span : spans) {
    if (span.end_ns <= span.start_ns) continue;
    if (result.empty() || span.start_ns > result.back().end_ns) result.push_back(span);
    result.back().end_ns = std::max(result.back().end_ns, span.end_ns);
  }
  return result;
}

/// `spans` are united. What has no time is in any window.
bool touches(const std::vector<Span>& spans, const Span& span) {
  const auto next = std::ranges::upper_bound(spans, span.start_ns, {}, &Span::end_ns);
  return !span.timed() || (next != spans.end() && next->start_ns <= span.end_ns);
}

/// For each thread, when it ran the operators whose work is in graphs. That may be long before the window.
std::vector<std::vector<Span>> capture_times(const Trace& trace) {
  std::set<Index> captured;
  const auto note = [&](const auto& row) {
    if (row.work.graph != 0 && row.work.op != no_index) captured.insert(row.work.op);
  };
  std::ranges::for_each(trace.launches, note);
  std::ranges::for_each(trace.transfers, note);
  std::vector<std::vector<Span>> spans(trace.threads.size());
  for (const Index op : captured) spans[trace.operators[op].thread].push_back(trace.operators[op].span);
  for (std::vector<Span>& own : spans) own = united(std::move(own));
  return spans;
}

/// Removes rows of a table that others refer to. References to those become `no_index`.
template <typename Row, typename Keep>
void keep_rows(Trace& trace, schema::Table table, std::vector<Row>& rows, const Keep& keep) {
  std::vector<Index> moved(rows.size(), no_index);
  Index kept = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!keep(rows[i])) continue;
    rows[kept] = rows[i];
    moved[i] = kept++;
  }
  rows.resize(kept);
  schema::for_each<schema::Reference>(trace, [&](const schema::Reference& field) {
    if (field.table == table && field.index != no_index) field.index = moved[field.index];
  });
}

}  // namespace

void cut_trace(Trace& trace, std::vector<std::vector<Span>> spans) {
  spans.resize(trace.processes.size());
  for (std::vector<Span>& own : spans) own = united(std::move(own));
  const auto holds = [&](Index process, std::int64_t time_ns) {
    return touches(spans[process], {time_ns, time_ns});
  };
  const auto holds_work = [&](const auto& row) {
    const DeviceWork& work = row.work;
    return holds(trace.streams[work.stream].process,
                 (work.call != no_index ? trace.calls[work.call].span : work.span).start_ns);
  };
  const auto overlaps = [&](const auto& row) {
    return touches(spans[trace.threads[row.thread].process], row.span);
  };

  keep_rows(trace, schema::Table::launches, trace.launches, holds_work);
  std::erase_if(trace.counters, [](const TraceCounter& counter) { return counter.launch == no_index; });
  std::erase_if(trace.transfers, std::not_fn(holds_work));
  std::erase_if(trace.allocations,
                [&](const TraceAllocation& row) { return !holds(row.process, row.time_ns); });
  const std::vector<std::vector<Span>> captures = capture_times(trace);
  const auto names_work = [&](const auto& row) {
    return overlaps(row) || touches(captures[row.thread], row.span);
  };
  std::erase_if(trace.ranges, std::not_fn(names_work));
  std::erase_if(trace.overheads, std::not_fn(overlaps));
  keep_rows(trace, schema::Table::operators, trace.operators, names_work);
  std::erase_if(trace.gradients, [](const TraceGradient& pair) {
    return pair.backward == no_index || pair.forward == no_index;
  });
  keep_rows(trace, schema::Table::calls, trace.calls, [&](const TraceCall& call) {
    return holds(trace.threads[call.thread].process, call.span.start_ns);
  });
}

}  // namespace warpsmith
