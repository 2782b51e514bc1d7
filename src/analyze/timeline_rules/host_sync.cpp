// Each wait empties the device's queue, so host and device take turns. Without the waits they overlap, and
// the step takes as long as the slower of the two.
#include <algorithm>

#include "analyze/timeline_rules/shared.hpp"

namespace warpsmith {
namespace {

constexpr std::int64_t largest_scalar_read_bytes = 4096;
/// The host's time in asking for a result and unpacking it, apart from the wait.
constexpr double asking_ns = 4e3;

bool is_read_back(const Trace& trace, WorkId id) {
  const TraceTransfer* transfer = transfer_at(trace, id);
  return transfer != nullptr && transfer->kind == TransferKind::device_to_host &&
         transfer->bytes <= largest_scalar_read_bytes;
}

}  // namespace

void find_host_sync(const Context& context, Findings& findings) {
  const Trace& trace = context.trace;
  Finding finding{{.id = "host_sync", .category = "host"}};
  std::map<StringId, std::int64_t> by_call;
  std::vector<WorkId> reads;
  std::int64_t waits = 0;
  std::int64_t steps = 0;
  double idle_ns = 0;
  double issuing_ns = 0;
  for (const Timeline& timeline : context.timelines) {
    waits += claim_stalls(finding, timeline, {0.6, 0.95, 1}, [&](const Stall& stall) {
      if (stall.allocates) return false;
      ++by_call[trace.calls[stall.call].name];
      idle_ns += stall.idle_ns;
      if (is_read_back(trace, stall.before)) reads.push_back(stall.before);
      return true;
    });
    steps += timeline.steady.steps;
    issuing_ns += timeline.issuing_ns;
  }
  if (waits < 3) return;
  // Most programs wait once at the end of a step, by design. That is a fault only where it costs much.
  if (reads.empty() && waits <= steps && idle_ns < 0.15 * context.total_ns)
    finding.priority_limit = Priority::info;
  if (reads.empty() && waits <= steps && idle_ns < 0.05 * context.total_ns) return;
  finding.issuing_saved = std::min(asking_ns * static_cast<double>(waits) / std::max(issuing_ns, 1.0), 0.5);

  const StringId commonest =
      std::ranges::max_element(by_call, {}, [](const auto& entry) { return entry.second; })->first;
  finding.issue = "The host keeps waiting for the device, which then runs dry.";
  finding.evidence = fmt::format(
      "{} waits, {} of them in {}, each left the device idle for about {} with no profiler.", waits,
      by_call[commonest], trace.strings[commonest], format_duration(idle_ns / static_cast<double>(waits)));
  if (!reads.empty()) {
    const std::string from = context.origins.text(work_at(trace, reads[0]));
    finding.evidence += fmt::format(" {} followed a small read from the device{}.", reads.size(),
                                    from.empty() ? "" : ", as in " + from);
    finding.claim(std::move(reads), {0, 0.5, 1});
  }
  finding.suggestion = "Keep results on the device, and wait once for many of them.";
  finding.actions = {context.in_terms("Order work with streams and cudaStreamWaitEvent, and read results "
                                      "late, with cudaMemcpyAsync into pinned memory.",
                                      "Order work with streams and hipStreamWaitEvent, and read results "
                                      "late, with hipMemcpyAsync into pinned memory."),
                     "In PyTorch: .item(), .cpu(), nonzero and `if tensor` all wait; "
                     "torch.cuda.set_sync_debug_mode(\"warn\") finds them."};
  if (issuing_ns > 0.7 * context.total_ns) {
    finding.actions.emplace_back(
        "The host's launching will then be the limit. With the waits gone, a graph can remove that too.");
  }
  finding.commands = {confirm_command(context)};
  findings.push_back(std::move(finding));
}

}  // namespace warpsmith
