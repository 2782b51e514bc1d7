// Runs the per-kernel rules on the costliest kernels.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analyze/commands.hpp"
#include "analyze/kernel_rules/kernel_facts.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t most_kernels = 100;
constexpr std::size_t most_verdicts = 8;
constexpr double least_verdict_share = 0.01;

/// By name and geometry, because counters come from passes of their own, whose other details may differ.
auto identity(const KernelShape& shape) {
  return std::tuple(shape.name, volume(shape.grid), volume(shape.block));
}
using Identity = decltype(identity({}));

std::map<Identity, Counters> mean_counters(const Trace& trace) {
  std::map<Identity, std::map<std::string_view, std::pair<double, double>>> sums;
  for (const TraceCounter& counter : trace.counters) {
    auto& [sum, count] =
        sums[identity(trace.shapes[trace.launches[counter.launch].shape])][trace.strings[counter.name]];
    sum += counter.value;
    ++count;
  }
  std::map<Identity, Counters> means;
  for (const auto& [kernel, counters] : sums) {
    for (const auto& [name, sum] : counters) means[kernel][name] = sum.first / sum.second;
  }
  return means;
}

/// Counters that were collected, but not those that say what limits a kernel.
Finding ask_for_counters(const KernelFacts& kernel) {
  Finding finding{{.id = "missing_counters",
                   .category = "collection",
                   .issue = "These counters do not say what limits " + kernel.name() + ".",
                   .evidence = "They have neither its use of memory bandwidth with its time, nor its use of "
                               "the arithmetic units.",
                   .suggestion = "Collect those too, and analyse the files together.",
                   .kernels = {kernel.name()}}};
  finding.always_shown = true;
  if (const auto command = counters_command(kernel.context, kernel.group)) finding.commands = {*command};
  return finding;
}

/// An access pattern belongs to the kernel's code, so counters of one geometry speak for those that have
/// none.
void extend_to_other_geometries(const KernelFacts& kernel, std::map<Identity, Counters>& counters,
                                Finding& finding) {
  const Share measured = finding.work_claims.at(0).share;
  for (const KernelGroup& other : kernel.context.groups) {
    const KernelShape& shape = kernel.context.shape(other);
    if (shape.name == kernel.shape.name && counters[identity(shape)].empty())
      finding.claim(other.launches, {0, 0.7 * measured.likely, measured.high});
  }
  if (finding.work_claims.size() > 1)
    finding.evidence += " The speed-up includes its other geometries, which run the same code.";
}

/// One edit mends a kernel at all its geometries, so its findings of one rule become one: the costliest's.
Findings one_for_each_kernel(Findings all) {
  Findings kept;
  std::vector<std::int64_t> others;
  for (Finding& finding : all) {
    const auto same = std::ranges::find_if(kept, [&](const Finding& earlier) {
      return earlier.id == finding.id && earlier.kernels == finding.kernels;
    });
    if (same == kept.end()) {
      kept.push_back(std::move(finding));
      others.push_back(0);
      continue;
    }
    ++others[static_cast<std::size_t>(same - kept.begin())];
    std::ranges::move(finding.work_claims, std::back_inserter(same->work_claims));
    same->always_shown |= finding.always_shown;
  }
  for (std::size_t i = 0; i < kept.size(); ++i) {
    if (others[i] > 0)
      kept[i].evidence += fmt::format(
          " The same holds at {} more of its geometries, which the speed-up includes.", others[i]);
  }
  return kept;
}

}  // namespace

void find_kernel_faults(const Context& context, Findings& findings) {
  Findings faults;
  std::set<std::pair<std::string, StringId>> extended;
  std::map<Identity, Counters> counters = mean_counters(context.trace);
  for (std::size_t rank = 0; rank < std::min(context.groups.size(), most_kernels); ++rank) {
    const KernelGroup& group = context.groups[rank];
    const KernelFacts kernel(context, group, counters[identity(context.shape(group))]);
    // Their grids are small on purpose, and their time is not theirs to save.
    if (kernel.kind == KernelKind::communication || kernel.kind == KernelKind::copy) continue;

    const std::size_t before = faults.size();
    for (KernelRule* rule : {find_small_grid, find_last_wave, find_low_occupancy, find_spills,
                             find_uncoalesced_access, find_bank_conflicts, find_atomic_contention}) {
      std::optional<Finding> found = rule(kernel);
      if (!found) continue;
      const bool is_in_the_code = rule == find_uncoalesced_access || rule == find_bank_conflicts;
      if (is_in_the_code && extended.emplace(found->id, kernel.shape.name).second)
        extend_to_other_geometries(kernel, counters, *found);
      faults.push_back(std::move(*found));
    }
    const bool deserves_verdict =
        rank < most_verdicts && group.cost_ns >= least_verdict_share * context.total_ns;
    if (faults.size() == before && deserves_verdict) {
      if (std::optional<Finding> bound = find_bound(kernel)) faults.push_back(std::move(*bound));
    }
    // With counters, a leading kernel's diagnosis is the answer that was asked for, however little it gains.
    for (std::size_t i = before; i < faults.size(); ++i)
      faults[i].always_shown |= deserves_verdict && kernel.greatest_use();
    if (rank == 0 && !context.trace.counters.empty() && !kernel.greatest_use())
      faults.push_back(ask_for_counters(kernel));
  }
  std::ranges::move(one_for_each_kernel(std::move(faults)), std::back_inserter(findings));
}

}  // namespace warpsmith
