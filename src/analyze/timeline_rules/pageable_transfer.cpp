// A copy from or to ordinary memory is staged through a small buffer by the CPU, which the call waits for.
// From pinned memory it runs at the link's speed.
#include "analyze/timeline_rules/shared.hpp"
#include "base/arithmetic.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// Smaller copies take their latency, however their memory is held.
constexpr std::int64_t least_bytes = 64 * kibibyte;
constexpr double latency_ns = 3000;
constexpr double usual_link_bytes_per_s = 24e9;

MemoryKind host_end(const TraceTransfer& transfer) {
  if (transfer.kind == TransferKind::host_to_device) return transfer.source;
  return transfer.kind == TransferKind::device_to_host ? transfer.destination : MemoryKind::device;
}

struct Copies {
  std::vector<WorkId> work;
  double bytes = 0;
  double ns = 0;

  void add(WorkId id, const TraceTransfer& transfer) {
    work.push_back(id);
    bytes += static_cast<double>(transfer.bytes);
    ns += length_ns(transfer.work.span);
  }
};

}  // namespace

void find_pageable_transfer(const Context& context, Findings& findings) {
  const Trace& trace = context.trace;
  Finding finding{{.id = "pageable_transfer", .category = "transfer"}};
  Copies all;
  bool is_inferred = false;
  double link_gb_per_s = 0;  // Which is bytes per nanosecond.
  for (const Timeline& timeline : context.timelines) {
    const double usual = context.ceilings[timeline.device].link_bytes_per_s;
    const double usual_gb_per_s = (usual > 0 ? usual : usual_link_bytes_per_s) / 1e9;
    // Some tools do not say how memory is held. A large copy that is far below the link's speed tells.
    const auto is_pageable = [&](WorkId id) {
      const TraceTransfer* copy = transfer_at(trace, id);
      if (copy == nullptr || copy->bytes < least_bytes) return false;
      return host_end(*copy) == MemoryKind::pageable ||
             (usual > 0 && host_end(*copy) == MemoryKind::unknown && copy->bytes >= mebibyte &&
              static_cast<double>(copy->bytes) < 0.3 * usual_gb_per_s * length_ns(copy->work.span));
    };
    Copies pageable;
    Copies pinned;
    for (const WorkId id : timeline.work) {
      const TraceTransfer* copy = transfer_at(trace, id);
      if (copy == nullptr) continue;
      if (host_end(*copy) == MemoryKind::pinned && copy->bytes >= mebibyte) pinned.add(id, *copy);
      if (!is_pageable(id)) continue;
      pageable.add(id, *copy);

      is_inferred |= host_end(*copy) == MemoryKind::unknown;
    }
    if (pageable.work.empty()) continue;
    link_gb_per_s = pinned.ns > 0 ? pinned.bytes / pinned.ns : 0.85 * usual_gb_per_s;
    const double pinned_ns =
        pageable.bytes / link_gb_per_s + latency_ns * static_cast<double>(pageable.work.size());
    if (pinned_ns > 0.8 * pageable.ns) continue;  // They are near the link's speed as it is.
    for (const WorkId id : pageable.work) all.add(id, *transfer_at(trace, id));
    finding.claim(pageable.work, share_down_to(pageable.ns, 1.8 * pinned_ns, pinned_ns, 0.8 * pinned_ns));
    finding.claim(timeline, IdleCause::copying, {0.5, 0.9, 1});
    claim_stalls(finding, timeline, {0, 0.8, 1},
                 [&](const Stall& stall) { return is_pageable(stall.before); });
  }
  if (all.work.empty()) return;
  if (is_inferred) finding.priority_limit = Priority::medium;
  finding.issue = is_inferred ? "Copies between host and device are as slow as those of pageable memory."
                              : "Copies between host and device use pageable memory.";
  finding.evidence = fmt::format(
      "{} in {} took {}, {} of the wall time, at {} GB/s. From pinned memory about {:.0f} GB/s is likely.",
      format_bytes(all.bytes), counted(std::ssize(all.work), "transfer"), format_duration(all.ns),
      context.recorded_percent(all.ns), format_number(all.bytes / std::max(all.ns, 1.0)), link_gb_per_s);
  finding.suggestion = "Pin the host's buffers once, and copy asynchronously.";
  finding.actions = {context.in_terms("Allocate them with cudaMallocHost, or pin them with cudaHostRegister.",
                                      "Allocate them with hipHostMalloc, or pin them with hipHostRegister."),
                     "In PyTorch: pin_memory=True, and .to(device, non_blocking=True).",
                     "Leave data that does not change on the device."};
  finding.commands = {confirm_command(context)};
  findings.push_back(std::move(finding));
}

}  // namespace warpsmith
