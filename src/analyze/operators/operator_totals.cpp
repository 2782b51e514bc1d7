#include "analyze/operators/operator_totals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "analyze/context.hpp"
#include "analyze/operators/operator_inputs.hpp"

namespace warpsmith {
namespace {

struct OwnedWork {
  Index owner;
  Index replay;  ///< The graph's launch, for work in a graph.
  WorkId id;

  auto operator<=>(const OwnedWork&) const = default;
};

/// Sorted, so that the work of each call lies together.
std::vector<OwnedWork> owned_work(const Context& context) {
  std::vector<OwnedWork> all;
  for (WorkId id = 0; id < work_count(context.trace); ++id) {
    const DeviceWork& work = work_at(context.trace, id);
    if (work.op != no_index && work.span.timed())
      all.push_back(
          {context.origins.owner(work), is_in_graph(context.trace, work) ? work.call : no_index, id});
  }
  std::ranges::sort(all);
  return all;
}

class OperatorGrouper {
 public:
  explicit OperatorGrouper(const Context& context) : context_(&context), trace_(&context.trace) {}

  void add_call(std::span<const OwnedWork> call) {
    const TraceOperator& op = trace_->operators[call[0].owner];
    const DeviceWork& first = work_at(*trace_, call[0].id);
    const std::optional<OperatorCost> cost = cost_of_call(call);
    const auto floor = cost ? floor_of(*cost, context_->ceilings[device_of(*trace_, first)]) : std::nullopt;
    auto& [group, scope_ns] =
        groups_[{op.name, op.shapes, op.types, cost ? cost->bytes : 0, floor ? floor->ns : 0}];
    if (group.calls++ == 0) {
      group.name = trace_->strings[op.name];
      group.shapes = trace_->strings[op.shapes];
      group.text = operator_text(*trace_, call[0].owner);
      group.cost = cost;
      group.floor = floor;
    }
    const bool is_steady =
        std::ranges::any_of(call, [&](const OwnedWork& one) -> bool { return context_->is_steady[one.id]; });
    group.steady_calls += is_steady ? 1 : 0;
    double& in_scope_ns = scope_ns[context_->origins.scope(first)];
    for (const OwnedWork& one : call) {
      const double ns = length_ns(work_at(*trace_, one.id).span);
      group.total_ns += ns;
      in_scope_ns += ns;
      if (!is_steady) continue;
      group.steady_ns += ns;
      group.steady_work.push_back(one.id);
    }
  }

  std::vector<OperatorGroup> finish() {
    std::vector<OperatorGroup> groups;
    for (auto& [key, entry] : groups_) {
      OperatorGroup& group = groups.emplace_back(std::move(entry.first));
      std::map<std::string, double>& scope_ns = entry.second;
      group.has_unscoped_calls = scope_ns.erase("") > 0;
      for (const auto& [scope, ns] : scope_ns) group.scopes.push_back(scope);
      std::ranges::stable_sort(group.scopes, std::greater(),
                               [&](const std::string& scope) { return scope_ns[scope]; });
    }
    std::ranges::stable_sort(groups, std::greater(), [](const OperatorGroup& group) {
      return std::pair(group.steady_ns, group.total_ns);
    });
    return groups;
  }

 private:
  const CallHints& hints_of(const TraceLaunch& launch) {
    const auto [entry, is_new] = hints_.try_emplace(trace_->shapes[launch.shape].name);
    const std::string& name = trace_->strings[entry->first];
    if (is_new) entry->second = {type_in_kernel_name(name), multiplies_in_tf32(name)};
    return entry->second;
  }

  /// The type is that of the longest kernel which names one.
  std::optional<OperatorCost> cost_of_call(std::span<const OwnedWork> call) {
    CallHints hints{.result_elements = convolution_result_elements(*trace_, call[0].owner)};
    std::int64_t longest_ns = -1;
    for (const OwnedWork& one : call) {
      if (const TraceTransfer* const copy = transfer_at(*trace_, one.id)) {
        // The link to the host or to a peer is slower than memory, and has rules of its own.
        if (copy->kind != TransferKind::fill && copy->kind != TransferKind::device_to_device)
          return std::nullopt;
        continue;
      }
      const TraceLaunch& launch = trace_->launches[one.id];
      const CallHints& own = hints_of(launch);
      hints.used_tf32 |= own.used_tf32;
      if (own.type.empty() || launch.work.span.duration_ns() <= longest_ns) continue;
      hints.type = own.type;
      longest_ns = launch.work.span.duration_ns();
    }
    const TraceOperator& op = trace_->operators[call[0].owner];
    const auto [entry, is_new] =
        costs_.try_emplace({{op.name, op.shapes, op.types, op.strides, op.values}, hints});
    if (is_new) entry->second = cost_of(trace_->strings, op, hints);
    return entry->second;
  }

  const Context* context_;
  const Trace* trace_;
  std::map<StringId, CallHints> hints_;
  std::map<std::pair<std::array<StringId, 5>, CallHints>, std::optional<OperatorCost>> costs_;
  /// By name, shapes, types, bytes and floor; with the time in each scope.
  std::map<std::tuple<StringId, StringId, StringId, double, double>,
           std::pair<OperatorGroup, std::map<std::string, double>>>
      groups_;
};

}  // namespace

std::string OperatorTotal::scope_text() const {
  if (scopes.empty()) return {};
  return (has_unscoped_calls ? ", partly in " : " in ") + scopes[0] +
         (scopes.size() > 1 ? fmt::format(" (+{})", scopes.size() - 1) : "");
}

std::vector<OperatorGroup> group_operators(const Context& context) {
  const std::vector<OwnedWork> all = owned_work(context);
  OperatorGrouper grouper(context);
  for (auto first = all.begin(); first != all.end();) {
    const auto end = std::find_if(first, all.end(), [&](const OwnedWork& one) {
      return one.owner != first->owner || one.replay != first->replay;
    });
    grouper.add_call({first, end});
    first = end;
  }
  return grouper.finish();
}

}  // namespace warpsmith
