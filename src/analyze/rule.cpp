#include "analyze/rule.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "analyze/commands.hpp"
#include "base/text/printable.hpp"
#include "base/text/quantities.hpp"
#include "trace/read.hpp"

namespace warpsmith {
namespace {

constexpr double least_gain = 1.01;
constexpr double medium_gain = 1.05;
constexpr double high_gain = 1.25;
constexpr double greatest_speedup = 1000;

/// The time that no finding has yet been granted.
class Ledger {
 public:
  explicit Ledger(const Context& context) : work_ns_(context.cost_ns), idle_(context.ceilings.size()) {
    for (const Timeline& timeline : context.timelines) idle_[timeline.device] = timeline.unprofiled_idle;
  }

  /// What the finding would gain at one end of its shares.
  double worth_ns(const Finding& finding, double Share::* end) {
    return settle(finding,
                  [&](const double& left_ns, const Share& share) { return left_ns * bounded(share.*end); });
  }

  double grant_ns(const Finding& finding) {
    return settle(finding, [](double& left_ns, const Share& share) {
      const double taken_ns = left_ns * bounded(share.likely);
      left_ns -= taken_ns;
      return taken_ns;
    });
  }

 private:
  static double bounded(double share) { return share > 0 ? std::min(share, 1.0) : 0; }

  template <typename Take>
  double settle(const Finding& finding, const Take& take) {
    double total_ns = 0;
    for (const auto& [work, share] : finding.work_claims) {
      for (const WorkId id : work) total_ns += take(work_ns_[id], share);
    }
    for (const auto& [device, cause, share] : finding.idle_claims)
      total_ns += take(idle_[device][cause], share);
    return total_ns;
  }

  std::vector<double> work_ns_;
  std::vector<IdleTimes> idle_;
};

struct Candidate {
  const Finding* finding;
  Share gain_ns;
};

/// Faster device work gains nothing once the host cannot issue it any faster.
Share limited_by_host(const Context& context, const Finding& finding, Share gain_ns) {
  if (context.timelines.empty()) return gain_ns;
  double issuing_ns = 0;
  for (const Timeline& timeline : context.timelines)
    issuing_ns += timeline.issuing_ns * (1 - finding.issuing_saved);
  const auto room_ns = [&](double error) { return std::max(context.total_ns - issuing_ns * error, 0.0); };
  return {std::min(gain_ns.low, room_ns(1.15)), std::min(gain_ns.likely, room_ns(1)),
          std::min(gain_ns.high, room_ns(0.6))};
}

double speedup(const Context& context, double gain_ns) {
  return gain_ns > 0
             ? context.total_ns / std::max(context.total_ns - gain_ns, context.total_ns / greatest_speedup)
             : 1;
}

void set_range(const Context& context, const Finding& finding, const Share& gain_ns, double granted_ns,
               Recommendation& recommendation) {
  // The rest of the step differs from run to run too, with the device's clocks and, if the device idles, with
  // the host's speed and the profiler's true cost.
  double error = finding.idle_claims.empty() ? 0.15 : 0.25;
  if (context.timelines.empty()) error = 0;
  const double low = 1 + (speedup(context, gain_ns.low) - 1) * (1 - error);
  const double high = 1 + (speedup(context, gain_ns.high) - 1) * (finding.is_bounded ? 1 : 1 + error);
  // Where greater fixes have taken a part of its time, the rest is all that it is sure to add to them.
  recommendation.speedup_low = std::min(low, speedup(context, granted_ns));
  recommendation.speedup_high = std::max(high, speedup(context, gain_ns.likely));
}

Priority priority_of(double gain) {
  if (gain >= high_gain) return Priority::high;
  return gain >= medium_gain ? Priority::medium : Priority::info;
}

/// Said only where there is a steady state to judge, and then only of what a timeline shows.
void add_all_clear(const Context& context, std::vector<Recommendation>& ranked) {
  if (context.timelines.empty() || context.groups.empty() || has_lost_kernels(context.trace)) return;
  const bool is_lone = context.trace.launches.size() < 3;
  if (!ranked.empty() && ranked[0].priority != Priority::info) return;
  double kernels_ns = 0;
  for (const Timeline& timeline : context.timelines) kernels_ns += timeline.split.kernels_ns;
  if (kernels_ns < 0.8 * context.total_ns) return;
  const KernelGroup& top = context.groups[0];
  Recommendation clear;
  clear.id = is_lone ? "few_launches" : "healthy";
  clear.category = "summary";
  clear.issue = is_lone ? "With so few launches, a timeline has little to say."
                        : "The program looks healthy: it keeps the device busy, and no fault stands out.";
  clear.evidence = fmt::format("Kernels run for {} of the steady state. The costliest, {}, takes {}.",
                               context.recorded_percent(kernels_ns), excerpt(context.short_name(top), 80),
                               context.recorded_percent(top.cost_ns));
  if (!context.operators.empty() && context.operators[0].floor) {
    const OperatorGroup& op = context.operators[0];
    clear.evidence += fmt::format(" The costliest operator, {}, takes {} times its floor.", op.text,
                                  format_number(op.mean_ns() / op.floor->ns));
  }
  clear.suggestion =
      "Any further gain is in doing less work, or inside the kernels, which only counters can judge.";
  clear.commands = kernel_commands(context, top);
  ranked.insert(ranked.begin(), std::move(clear));
}

}  // namespace

std::string_view name(Priority priority) {
  constexpr std::array<std::string_view, 3> names{"HIGH", "MEDIUM", "INFO"};
  return names.at(static_cast<std::size_t>(priority));
}

Findings apply_rules(const Context& context) {
  Findings findings;
#define WARPSMITH_RULE(function) function(context, findings);
#include "analyze/rule_list.inc"
#undef WARPSMITH_RULE
  find_below_roofline(context, findings);
  return findings;
}

std::vector<Recommendation> rank_findings(const Context& context, const Findings& findings) {
  Ledger ledger(context);
  std::vector<Candidate> candidates;
  for (const Finding& finding : findings) {
    const Share claimed_ns{ledger.worth_ns(finding, &Share::low), ledger.worth_ns(finding, &Share::likely),
                           ledger.worth_ns(finding, &Share::high)};
    candidates.push_back({&finding, limited_by_host(context, finding, claimed_ns)});
  }
  std::ranges::stable_sort(candidates, {}, [](const Candidate& one) {
    return std::pair(one.finding->priority_limit == Priority::info, -one.gain_ns.likely);
  });

  std::vector<Recommendation> ranked;
  // Idleness that may be mere start-up must not hide a fault in the work itself.
  const double notable_ns = std::accumulate(context.cost_ns.begin(), context.cost_ns.end(), 0.0) / 10;
  const auto devices = static_cast<double>(std::max<std::size_t>(context.timelines.size(), 1));
  for (const auto& [finding, gain_ns] : candidates) {
    const double granted_ns = std::min(ledger.grant_ns(*finding), gain_ns.likely);
    const double gain = speedup(context, granted_ns);
    if (gain < least_gain && granted_ns <= notable_ns && !finding->always_shown) continue;
    Recommendation& recommendation = ranked.emplace_back(Recommendation{*finding});
    recommendation.priority = std::max(priority_of(gain), finding->priority_limit);
    recommendation.recoverable_ns = granted_ns / devices;
    recommendation.out_of_ns = context.total_ns / devices;
    set_range(context, *finding, gain_ns, granted_ns, recommendation);
  }
  std::ranges::stable_sort(
      ranked, {}, [](const Recommendation& one) { return std::pair(one.priority, -one.recoverable_ns); });
  add_all_clear(context, ranked);
  return ranked;
}

}  // namespace warpsmith
