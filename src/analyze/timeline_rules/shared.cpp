#include "analyze/timeline_rules/shared.hpp"

#include <algorithm>
#include <set>

#include "base/arithmetic.hpp"
#include "base/text/printable.hpp"

namespace warpsmith {

double recorded_idle_ns(const Context& context, IdleCause cause) {
  double total_ns = 0;
  for (const Timeline& timeline : context.timelines) total_ns += timeline.split.idle[cause];
  return total_ns;
}

std::int64_t claim_stalls(Finding& finding, const Timeline& timeline, Share share,
                          const std::function<bool(const Stall&)>& chosen) {
  std::int64_t count = 0;
  double idle_ns = 0;
  for (const Stall& stall : timeline.stalls) {
    if (!chosen(stall)) continue;
    ++count;
    idle_ns += stall.idle_ns;
  }
  if (idle_ns <= 0) return count;
  const Share part = share.times(idle_ns / timeline.unprofiled_idle[IdleCause::after_wait]);
  finding.claim(timeline, IdleCause::after_wait, part);
  finding.claim(timeline, IdleCause::launching, part);
  return count;
}

std::vector<HostPause> staging_pauses(const Context& context, const Timeline& timeline) {
  constexpr double slowest_bytes_per_ns = 2;
  constexpr double fastest_bytes_per_ns = 25;
  std::vector<HostPause> staging;
  std::ranges::copy_if(timeline.pauses, std::back_inserter(staging), [&](const HostPause& pause) {
    const TraceTransfer* const copy = transfer_at(context.trace, pause.after);
    if (copy == nullptr || copy->kind != TransferKind::host_to_device || copy->source != MemoryKind::pinned ||
        copy->bytes < 4 * mebibyte)
      return false;
    const double bytes_per_ns = static_cast<double>(copy->bytes) / pause.idle_ns;
    return bytes_per_ns >= slowest_bytes_per_ns && bytes_per_ns <= fastest_bytes_per_ns;
  });
  // A few can be chance.
  if (std::ssize(staging) < std::max<std::int64_t>(3, timeline.steady.steps / 2)) staging.clear();
  return staging;
}

double total_idle_ns(const std::vector<HostPause>& pauses) {
  double idle_ns = 0;
  for (const HostPause& pause : pauses) idle_ns += pause.idle_ns;
  return idle_ns;
}

Share share_down_to(double before_ns, double slowest_ns, double likely_ns, double fastest_ns) {
  const auto saved = [&](double after_ns) { return after_ns < before_ns ? 1 - after_ns / before_ns : 0; };
  return {saved(slowest_ns), saved(likely_ns), saved(fastest_ns)};
}

void claim_faster(Finding& finding, const KernelGroup& group, double low, double likely, double high) {
  constexpr double start_ns = 3000;  // A tensor-core product's prologue and epilogue.
  const double mean_ns = group.total_ns / static_cast<double>(group.launches.size());
  finding.claim(group.launches, share_down_to(mean_ns, 2 * start_ns + mean_ns / low,
                                              start_ns + mean_ns / likely, start_ns / 2 + mean_ns / high));
}

std::string name_groups(const Context& context, const std::vector<const KernelGroup*>& groups,
                        Finding& finding) {
  std::set<std::string> named;
  std::size_t launches = 0;
  double cost_ns = 0;
  for (const KernelGroup* group : groups) {
    if (named.insert(context.short_name(*group)).second)
      finding.kernels.push_back(context.short_name(*group));
    launches += group->launches.size();
    cost_ns += group->cost_ns;
  }
  const std::string from = context.origin(*groups.at(0));
  return fmt::format("{} launch{} of {}{}{} took {}, {} of the {}.", launches, launches == 1 ? "" : "es",
                     excerpt(finding.kernels[0], 80), from.empty() ? "" : " (from " + from + ")",
                     named.size() > 1 ? " and " + counted(std::ssize(named) - 1, "other kernel") : "",
                     format_duration(cost_ns), context.recorded_percent(cost_ns),
                     context.timelines.empty() ? "kernel time" : "wall time");
}

double part_of_work(const Context& context, std::size_t launches) {
  std::size_t all = 0;
  for (const Timeline& timeline : context.timelines) all += timeline.work.size();
  return all > 0 ? static_cast<double>(launches) / static_cast<double>(all) : 0;
}

std::vector<WorkId> communication_of(const Context& context, const Timeline& timeline) {
  std::vector<WorkId> work;
  std::ranges::copy_if(timeline.work, std::back_inserter(work),
                       [&](WorkId id) { return is_communication(context.trace, context.kinds, id); });
  return work;
}

NextCommand confirm_command(const Context& context) {
  return timeline_command(context, "After the change, record again");
}

NextCommand bench_command(std::string description, std::string_view type, const TracedProduct& shape) {
  return {std::move(description), "warpsmith bench -- " + shape.line(type)};
}

std::optional<TracedProduct> product_shape(const Context& context, const KernelGroup& group) {
  return traced_product(context.trace, context.origins, context.trace.launches[group.typical].work);
}

}  // namespace warpsmith
