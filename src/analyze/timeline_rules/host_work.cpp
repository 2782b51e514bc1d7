// The device idles through long stretches of the program's own code, which could run beside its work.
#include <algorithm>

#include "analyze/timeline_rules/shared.hpp"

namespace warpsmith {

void find_host_work(const Context& context, Findings& findings) {
  Finding finding{{.id = "host_work", .category = "host"}};
  std::int64_t pauses = 0;
  double paused_ns = 0;

  for (const Timeline& timeline : context.timelines) {
    const std::vector<HostPause> staging = staging_pauses(context, timeline);
    const double all_ns = timeline.unprofiled_idle[IdleCause::host_work];
    const double idle_ns = all_ns - total_idle_ns(staging);
    // With no steps, a pause cannot be told from start-up.
    if (idle_ns <= 0 || timeline.steady.basis == SteadyBasis::whole) continue;
    pauses += std::ssize(timeline.pauses) - std::ssize(staging);
    paused_ns += idle_ns;

    // Overlap can hide only as much as the device has work. The trace cannot tell how much could be cut.
    const double hidden = std::min(timeline.split.busy_ns() / idle_ns, 1.0);
    finding.claim(timeline, IdleCause::host_work,
                  Share{0.2 * hidden, 0.6 * hidden, std::max(hidden, 0.5)}.times(idle_ns / all_ns));
  }
  if (pauses == 0) return;
  finding.always_shown = paused_ns > context.total_ns / 4;
  if (pauses < 3 && !finding.always_shown) return;
  finding.priority_limit = pauses >= 3 ? Priority::high : Priority::info;
  finding.issue = "The device idles while the host does work of its own.";
  finding.evidence = fmt::format(
      "In {} the launching thread issued nothing for {} in all, {} of the wall time.",
      counted(pauses, "long pause"), format_duration(paused_ns), context.recorded_percent(paused_ns));
  finding.suggestion =
      "Find what the host does there with a CPU profiler, and shorten it or run it beside the device's work.";
  finding.actions = {
      "Prepare the next input on another thread or process; in PyTorch, DataLoader's num_workers.",
      "Move logging, checkpoints and compilation out of the loop."};
  finding.commands = {
      {"Sample the host's stacks", command_on_program(context, {"perf", "record", "-g", "--"})}};
  findings.push_back(std::move(finding));
}

}  // namespace warpsmith
