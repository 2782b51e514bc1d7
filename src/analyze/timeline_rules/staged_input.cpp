// Some frameworks, such as JAX, copy pageable memory to a pinned buffer of their own before they send it. The
// trace then shows a pinned copy, after a pause as long as the host takes to move that many bytes.
#include "analyze/timeline_rules/shared.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {

void find_staged_input(const Context& context, Findings& findings) {
  Finding finding{{.id = "pageable_transfer", .category = "transfer"}};
  double count = 0;
  double bytes = 0;
  double paused_ns = 0;
  for (const Timeline& timeline : context.timelines) {
    const std::vector<HostPause> pauses = staging_pauses(context, timeline);
    if (pauses.empty()) continue;
    std::vector<WorkId> copies;
    for (const HostPause& pause : pauses) {
      copies.push_back(pause.after);
      bytes += static_cast<double>(transfer_at(context.trace, pause.after)->bytes);
    }
    count += static_cast<double>(pauses.size());
    paused_ns += total_idle_ns(pauses);
    // Some of a pause may be the making of the input. The copies go too if the input stays on the device.
    const double part = total_idle_ns(pauses) / std::max(timeline.split.idle[IdleCause::host_work], 1.0);
    finding.claim(timeline, IdleCause::host_work, Share{0.5, 0.9, 1}.times(part));
    finding.claim(std::move(copies), {0, 0, 1});
  }
  if (count == 0) return;
  finding.issue = "The host seems to stage each input in a pinned buffer while the device waits.";
  finding.evidence = fmt::format(
      "Before each of {:.0f} copies of {} to the device, the host paused for {}: {} of the wall time. That "
      "is "
      "{} GB/s, as when a CPU copies from pageable memory, such as a NumPy array's.",
      count, format_bytes(bytes / count), format_duration(paused_ns / count),
      context.recorded_percent(paused_ns), format_number(bytes / paused_ns));
  finding.suggestion =
      "Produce the input in pinned memory or, for the high end of the range, keep it on the device.";
  finding.actions = {
      "In JAX: pass arrays that jax.device_put has placed on the device, or in the pinned_host memory kind.",
      "In PyTorch: call pin_memory() in the DataLoader's own thread, with pin_memory=True, and not in the "
      "step.",
      "Or send the next input from another thread while this step runs."};
  finding.commands = {confirm_command(context)};
  findings.push_back(std::move(finding));
}

}  // namespace warpsmith
