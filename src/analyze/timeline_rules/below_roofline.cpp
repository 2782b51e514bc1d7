// Operators that take far longer than their bytes and FLOPs need, for no reason that another rule has found.
#include <algorithm>
#include <cmath>

#include "analyze/timeline_rules/shared.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// What a launch takes to start and drain, however little it does.
constexpr double start_and_drain_ns = 3000;

struct SlowCalls {
  const OperatorGroup* group;
  OperatorCost cost;
  OperatorFloor floor;
  std::vector<WorkId> work;
  double mean_ns = 0;
  double good_ns = 0;
};

/// How many times its floor a call must take to be reported. A library's products vary more with their
/// shapes.
double far_above(const OperatorCost& cost) {
  return std::max(1.75, cost.good_ratio * (cost.kind == OperatorKind::product ? 1.75 : 1.35));
}

std::vector<bool> explained_work(const Context& context, const Findings& findings) {
  std::vector<bool> explained(work_count(context.trace));
  for (const Finding& finding : findings) {
    for (const auto& [work, share] : finding.work_claims) {
      if (!finding.explains_slowness || share.likely <= 0) continue;
      for (const WorkId id : work) explained[id] = true;
    }
  }
  return explained;
}

std::optional<SlowCalls> judge_calls(const Context& context, const OperatorGroup& group,
                                     const std::vector<bool>& explained) {
  if (!group.cost || !group.floor || group.steady_calls == 0) return std::nullopt;
  SlowCalls calls{&group, *group.cost, *group.floor};
  for (const WorkId id : group.steady_work) {
    if (explained[id]) continue;
    calls.work.push_back(id);
    // Its part of the wall time, and not its duration: kernels that share the device slow one another.
    calls.mean_ns += context.cost_ns[id] / static_cast<double>(group.steady_calls);
  }
  calls.good_ns = calls.cost.good_ratio * calls.floor.ns;
  // A call with little to do is bound by the latency of its launches, which no rewrite of a kernel removes.
  const double latency_ns = 2 * start_and_drain_ns * static_cast<double>(calls.work.size()) /
                            static_cast<double>(group.steady_calls);
  if (calls.mean_ns <= far_above(calls.cost) * std::max(calls.floor.ns, latency_ns) + latency_ns)
    return std::nullopt;
  calls.good_ns += start_and_drain_ns;
  return calls;
}

/// A rewrite by hand reaches a good kernel's time, or goes a part of the way. A library's product has been
/// tuned already, and what holds it back may be its shape.
Share share_of_rewrite(const SlowCalls& calls) {
  const auto after = [&](double way) { return calls.mean_ns * std::pow(calls.good_ns / calls.mean_ns, way); };
  const bool is_product = calls.cost.kind == OperatorKind::product;
  return share_down_to(calls.mean_ns, after(is_product ? 0.05 : 0.3), after(is_product ? 0.4 : 0.8),
                       std::max(calls.floor.ns, start_and_drain_ns));
}

std::vector<std::string> actions_for(OperatorKind kind) {
  switch (kind) {
    case OperatorKind::product:
      return {"Make its sizes multiples of 64, or batch several small calls into one.",
              "For a convolution: torch.backends.cudnn.benchmark = True, and torch.channels_last.",
              R"(Try torch.compile(model, backend="warpsmith"), which keeps only the kernels that win.)"};
    case OperatorKind::pointwise:
      return {
          "Give its tensors one type and one layout: strided, broadcast or mixed inputs take a slower "
          "kernel.",
          "torch.compile on the function that calls it fuses it with its neighbours."};
    case OperatorKind::normalisation:
    case OperatorKind::reduction:
      return {
          "torch.compile on the function that calls it chooses a kernel for this shape.",
          "Reduce over the contiguous axis. Split a few long rows over many blocks, and read each row once."};
    case OperatorKind::movement:
      break;
  }
  return {
      "torch.compile on the function that calls it can fold it into its neighbours.",
      "Lay the tensor out so that the contiguous axis is moved whole; for images, try torch.channels_last."};
}

/// `all` are one operator's slow shapes, costliest first.
Finding roofline_finding(const Context& context, const std::vector<SlowCalls>& all) {
  const SlowCalls& top = all[0];
  const OperatorGroup& group = *top.group;
  Finding finding{{.id = "below_roofline", .category = "kernel"}};
  finding.is_bounded = true;
  if (top.cost.kind == OperatorKind::product) finding.priority_limit = Priority::medium;
  double cost_ns = 0;
  for (const SlowCalls& calls : all) {
    cost_ns += calls.mean_ns * static_cast<double>(calls.group->steady_calls);
    finding.claim(calls.work, share_of_rewrite(calls));
  }
  finding.issue =
      fmt::format("{}{} takes {:.1f} times its floor.", excerpt(group.name),
                  group.scope_text() + (group.has_unscoped_calls && !group.scopes.empty() ? "," : ""),
                  top.mean_ns / top.floor.ns);
  finding.evidence = fmt::format(
      "A call of {} takes {}, and its {} need only {}. {} {} of the time.", group.text,
      format_duration(top.mean_ns),
      top.floor.is_compute_bound ? format_number(top.cost.flops / 1e9) + " GFLOP"
                                 : format_bytes(top.cost.bytes),
      format_duration(top.floor.ns),
      all.size() == 1 ? "It takes"
                      : fmt::format("With {} as slow, it takes", counted(std::ssize(all) - 1, "other shape")),
      context.percent(cost_ns));
  finding.suggestion =
      "Replace its kernel with one that suits this shape, or change the shape or the layout.";
  finding.actions = actions_for(top.cost.kind);
  const KernelGroup* const kernel = context.costliest_group(top.work);
  if (kernel == nullptr) return finding;
  finding.kernels = {context.short_name(*kernel)};
  const std::int64_t blocks = volume(context.shape(*kernel).grid);
  if (const std::int64_t units = context.ceilings[kernel->device].device.compute_units;
      blocks > 0 && blocks < units / 2) {
    finding.evidence += fmt::format(" Its kernel has only {} for {} {}.",
                                    counted(blocks, context.in_terms("block", "workgroup")), units,
                                    context.in_terms("SMs", "CUs"));
  }
  // Other operators can launch the same kernel at the same geometry, so the commands name a launch of this
  // one.
  KernelGroup own = *kernel;
  own.typical = *std::ranges::find_if(top.work, [&](WorkId id) {
    return is_launch(context.trace, id) && context.trace.launches[id].shape == kernel->shape;
  });
  finding.commands = kernel_commands(context, own);
  return finding;
}

}  // namespace

void find_below_roofline(const Context& context, Findings& findings) {
  constexpr std::size_t most_operators = 8;
  const std::vector<bool> explained = explained_work(context, findings);
  std::vector<std::vector<SlowCalls>> by_name;
  for (const OperatorGroup& group : context.operators) {
    std::optional<SlowCalls> calls = judge_calls(context, group, explained);
    if (!calls) continue;
    auto same = std::ranges::find(by_name, group.name, [](const auto& all) { return all[0].group->name; });
    if (same == by_name.end() && by_name.size() == most_operators) continue;
    if (same == by_name.end()) same = by_name.emplace(same);
    same->push_back(std::move(*calls));
  }
  for (const std::vector<SlowCalls>& all : by_name) findings.push_back(roofline_finding(context, all));
}

}  // namespace warpsmith
