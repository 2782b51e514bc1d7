#include "analyze/host_calls.hpp"

#include <algorithm>

namespace warpsmith {
namespace {

/// Sorts by start, and drops what ends inside an earlier item, so that the ends are in order too.
template <typename Item, typename SpanOf>
void keep_outermost(std::vector<Item>& items, const SpanOf& span_of) {
  const auto key = [&](const Item& item) { return std::pair(span_of(item).start_ns, -span_of(item).end_ns); };
  if (!std::ranges::is_sorted(items, {}, key)) std::ranges::sort(items, {}, key);
  std::size_t kept = 0;
  for (const Item& item : items) {
    if (kept == 0 || span_of(item).end_ns > span_of(items[kept - 1]).end_ns) items[kept++] = item;
  }
  items.resize(kept);
}

template <typename Item, typename SpanOf>
std::span<const Item> overlapping(const std::vector<Item>& items, Span span, const SpanOf& span_of) {
  const auto first = std::ranges::partition_point(
      items, [&](const Item& item) { return span_of(item).end_ns <= span.start_ns; });
  return {first, std::find_if(first, items.end(),
                              [&](const Item& item) { return span_of(item).start_ns >= span.end_ns; })};
}

bool frees_at_once(std::string_view call) { return call.ends_with("Free") || call.ends_with("FreeHost"); }

}  // namespace

HostCalls::HostCalls(const Trace& trace)
    : trace_(&trace),
      calls_(trace.threads.size()),
      overheads_(trace.threads.size()),
      waits_(trace.calls.size()),
      last_wait_(trace.calls.size(), no_index) {
  for (Index i = 0; i < trace.calls.size(); ++i) {
    if (trace.calls[i].span.timed()) calls_[trace.calls[i].thread].push_back(i);
    waits_[i] = trace.calls[i].blocking || (trace.calls[i].kind == CallKind::release &&
                                            frees_at_once(trace.strings[trace.calls[i].name]));
  }
  for (const TraceTransfer& transfer : trace.transfers) {
    if (transfer.work.call == no_index) continue;
    if (transfer.destination == MemoryKind::pageable) waits_[transfer.work.call] = true;
    if (transfer.kind == TransferKind::device_to_device) waits_[transfer.work.call] = false;
  }
  for (const TraceRange& overhead : trace.overheads) {
    if (overhead.span.timed()) overheads_[overhead.thread].push_back(overhead.span);
  }
  for (auto& spans : overheads_) keep_outermost(spans, std::identity());
  for (auto& calls : calls_) {
    keep_outermost(calls, [&](Index call) { return trace.calls[call].span; });
    Index last = no_index;
    for (const Index call : calls) {
      last_wait_[call] = last;
      if (waits_[call]) last = call;
    }
  }
}

std::span<const Index> HostCalls::during(Index thread, Span span) const {
  return overlapping(calls_[thread], span, [&](Index call) { return trace_->calls[call].span; });
}

double HostCalls::profiler_ns(Index thread, Span span) const {
  double total_ns = 0;
  for (const Span& taken : overlapping(overheads_[thread], span, std::identity())) {
    total_ns += length_ns({std::max(taken.start_ns, span.start_ns), std::min(taken.end_ns, span.end_ns)});
  }
  return total_ns;
}

Index HostCalls::wait_between(Index first, Index second) const {
  if (first == no_index || second == no_index || last_wait_[second] == no_index) return no_index;
  const Index wait = last_wait_[second];
  return trace_->calls[wait].span.start_ns >= trace_->calls[first].span.start_ns ? wait : no_index;
}

// Measured on an H100 with launch-bound ResNet-50 inference, 200 launches in 4.5 ms: 22% slower under
// `warpsmith profile`, 54% under torch.profiler, and 85% with its operators too. Other tracers are taken to
// cost what ours does, and operators in NVTX ranges what they cost under torch.profiler. The bound for one
// launch is twice what that program paid.
ProfilerCost profiler_cost(const Trace& trace, Index host) {
  const auto on_host = [&](const TraceOperator& op) {
    return trace.processes[trace.threads[op.thread].process].host == host;
  };
  if (std::ranges::any_of(trace.operators, on_host)) return {1.85, 38e3};
  return trace.strings[trace.hosts[host].source] == "kineto" ? ProfilerCost{1.54, 24e3}
                                                             : ProfilerCost{1.22, 10e3};
}

}  // namespace warpsmith
