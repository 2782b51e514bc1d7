#include "analyze/operators/origins.hpp"

#include <algorithm>

#include "analyze/operators/operator_cost.hpp"
#include "analyze/steady_state.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// Bounds the walks outwards, so that a trace with endless nesting takes linear time.
constexpr std::size_t deepest_nesting = 64;

/// What advice calls a range. Empty for one that says nothing of where in a model it is.
std::string scope_label(std::string_view range) {
  if (range.starts_with("## Call CompiledFxGraph")) return "";  // Inductor's, which holds only a hash.
  if (!range.starts_with(module_range_prefix)) return step_family(range).empty() ? excerpt(range) : "";
  range.remove_prefix(module_range_prefix.size());
  // Kineto numbers the instances of each class: "Linear_12".
  const std::size_t last = range.find_last_not_of("0123456789");
  if (last != std::string_view::npos && range[last] == '_') range = range.substr(0, last);
  return range == "Sequential" ? "" : excerpt(range);
}

}  // namespace

Origins::Origins(const Trace& trace)
    : trace_(&trace), parents_(enclosing_operators(trace)), ranges_(enclosing_ranges(trace)) {
  std::map<StringId, bool> modelled;
  for (const TraceOperator& op : trace.operators) {
    const auto [entry, is_new] = modelled.try_emplace(op.name);
    if (is_new) entry->second = has_cost_model(trace.strings[op.name]);
    can_own_.push_back(entry->second);
  }
  // Under autocast an operator casts its inputs and calls itself. Only the inner call has the true types.
  for (Index op = 0; op < parents_.size(); ++op) {
    if (parents_[op] != no_index && trace.operators[parents_[op]].name == trace.operators[op].name)
      can_own_[parents_[op]] = false;
  }
  for (const TraceGradient& pair : trace.gradients) forward_of_[pair.backward] = pair.forward;
}

std::vector<Index> Origins::lineage(Index op) const {
  std::vector<Index> operators;
  for (; op != no_index && operators.size() < deepest_nesting; op = parents_[op]) operators.push_back(op);
  return operators;
}

Index Origins::owner(const DeviceWork& work) const {
  Index outermost = work.op;
  // torch.library runs a custom operator inside an autograd function of its own making, named for it.
  if (work.op != no_index && parents_[work.op] != no_index &&
      trace_->strings[trace_->operators[work.op].name].starts_with("GeneratedBackwardFor_"))
    outermost = parents_[work.op];
  for (const Index op : lineage(work.op)) {
    if (can_own_[op]) outermost = op;
  }
  return outermost;
}

bool Origins::is_within(Index op, std::string_view name) const {
  return std::ranges::any_of(
      lineage(op), [&](Index outer) { return trace_->strings[trace_->operators[outer].name] == name; });
}

std::string Origins::scope_from(Index range) const {
  std::vector<std::string> labels;
  for (std::size_t depth = 0; range != no_index && labels.size() < 2 && depth < deepest_nesting; ++depth) {
    std::string label = scope_label(trace_->strings[trace_->ranges[range].name]);
    if (!label.empty()) labels.insert(labels.begin(), std::move(label));
    range = ranges_.of_ranges[range];
  }
  return join(labels, " > ");
}

std::string Origins::scope(const DeviceWork& work) const {
  if (work.op == no_index) return work.call != no_index ? scope_from(ranges_.of_calls[work.call]) : "";
  for (const Index op : lineage(work.op)) {
    const auto forward = forward_of_.find(op);
    if (forward == forward_of_.end()) continue;
    const std::string made_in = scope_from(ranges_.of_operators[forward->second]);
    return "the backward pass" + (made_in.empty() ? "" : " of " + made_in);
  }
  return scope_from(ranges_.of_operators[work.op]);
}

std::string Origins::text(const DeviceWork& work) const {
  const std::string op = operator_text(*trace_, owner(work));
  const std::string around = scope(work);
  return op + (op.empty() || around.empty() ? "" : " in ") + around;
}

std::string operator_text(const Trace& trace, Index op) {
  if (op == no_index) return {};
  std::string shapes = trace.strings[trace.operators[op].shapes];
  std::erase(shapes, ' ');
  while (shapes.ends_with(",[]]")) shapes.erase(shapes.size() - 4, 3);  // Arguments that are not tensors.
  return trace.strings[trace.operators[op].name] + (shapes.size() > 4 ? " " + excerpt(shapes) : "");
}

}  // namespace warpsmith
