// Each pointwise kernel is one pass over memory. A chain of them, fused, takes about as long as its longest
// link, and more if it has several inputs or results.
#include <algorithm>

#include "analyze/timeline_rules/shared.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

struct Chains {
  std::vector<WorkId> work;
  std::int64_t count = 0;
  double total_ns = 0;
  double longest_links_ns = 0;
  std::vector<WorkId> costliest;
  double costliest_ns = 0;

  void close(const Context& context, std::vector<WorkId>& chain) {
    if (chain.size() >= 2) {
      double sum_ns = 0;
      double longest_ns = 0;
      for (const WorkId id : chain) {
        sum_ns += context.cost_ns[id];
        longest_ns = std::max(longest_ns, context.cost_ns[id]);
      }
      ++count;
      total_ns += sum_ns;
      longest_links_ns += longest_ns;
      work.insert(work.end(), chain.begin(), chain.end());
      if (sum_ns > costliest_ns) {
        costliest = chain;
        costliest_ns = sum_ns;
      }
    }
    chain.clear();
  }
};

/// Kernels over one tensor have like grids, though they differ in how many elements a thread takes.
bool continues(const Context& context, const TraceLaunch& last, const TraceLaunch& next) {
  const std::int64_t before = volume(context.trace.shapes[last.shape].grid);
  const std::int64_t after = volume(context.trace.shapes[next.shape].grid);
  return std::max(before, after) <= 4 * std::min(before, after) &&
         context.calls.wait_between(last.work.call, next.work.call) == no_index;
}

/// In order, and without "aten::".
std::vector<std::string> operators_of(const Context& context, const std::vector<WorkId>& chain) {
  std::vector<std::string> names;
  for (const WorkId id : chain) {
    const Index op = context.origins.owner(context.trace.launches[id].work);
    if (op == no_index) continue;
    const std::string& name = context.trace.strings[context.trace.operators[op].name];
    names.push_back(name.starts_with("aten::") ? name.substr(6) : name);
  }
  return names;
}

/// A function that models spell out, although PyTorch has one kernel for it.
struct KnownFunction {
  std::array<std::string_view, 2> marks;  ///< How two of its operators' names start, forward or backward.
  std::string_view name;
  std::string_view replacement;
};

const KnownFunction* function_among(const std::vector<std::string>& operators) {
  static constexpr auto functions = std::to_array<KnownFunction>({
      {{"tanh", "pow"},
       "GELU's tanh form, which transformers calls gelu_new",
       R"(F.gelu(x, approximate="tanh"))"},
      {{"tanh", "softplus"}, "Mish", "F.mish(x)"},
      {{"erf", "mul"}, "GELU", "F.gelu(x)"},
      {{"sigmoid", "mul"}, "SiLU or of a gate", "F.silu(x) or F.glu(x)"},
  });
  const auto is_present = [&](std::string_view mark) {
    return std::ranges::any_of(operators, [&](const std::string& name) { return name.starts_with(mark); });
  };
  const auto* found = std::ranges::find_if(functions, [&](const KnownFunction& function) {
    return std::ranges::all_of(function.marks, is_present);
  });
  return found != functions.end() ? found : nullptr;
}

}  // namespace

void find_unfused_elementwise(const Context& context, Findings& findings) {
  const Trace& trace = context.trace;
  Chains chains;
  for (const Timeline& timeline : context.timelines) {
    // One step's result is wanted before the next step begins, so no chain is longer than a step.
    const std::size_t step_length =
        timeline.work.size() / static_cast<std::size_t>(std::max<std::int64_t>(timeline.steady.steps, 1));
    std::map<Index, std::vector<WorkId>> by_stream;
    for (const WorkId id : timeline.work) {
      std::vector<WorkId>& chain = by_stream[work_at(trace, id).stream];
      const bool is_link =
          is_launch(trace, id) && context.kinds[trace.launches[id].shape] == KernelKind::elementwise;
      if (!chain.empty() && (!is_link || chain.size() >= step_length ||
                             !continues(context, trace.launches[chain.back()], trace.launches[id]))) {
        chains.close(context, chain);
      }
      if (is_link) chain.push_back(id);
    }
    for (auto& [stream, chain] : by_stream) chains.close(context, chain);
  }
  if (chains.costliest.empty()) return;

  Finding finding{{.id = "unfused_elementwise", .category = "kernel"}};
  finding.issue = "Chains of pointwise kernels each read and write the whole tensor.";
  finding.evidence = fmt::format(
      "{} kernels in {} took {}, {} of the wall time. The costliest chain has {} kernels and takes {}",
      chains.work.size(), counted(chains.count, "chain"), format_duration(chains.total_ns),
      context.recorded_percent(chains.total_ns), chains.costliest.size(),
      format_duration(chains.costliest_ns));
  const std::string from = context.origins.text(trace.launches[chains.costliest[0]].work);
  const std::vector<std::string> operators = operators_of(context, chains.costliest);
  if (!from.empty()) finding.evidence += ". It starts with " + from;
  if (operators.size() > 1) finding.evidence += ", and is: " + excerpt(join(operators, ", "), 160);
  finding.evidence += ". The trace does not show whether each feeds the next.";
  for (const WorkId id : chains.costliest) {
    const std::string& name =
        context.short_names.at(trace.strings[trace.shapes[trace.launches[id].shape].name]);
    if (std::ranges::find(finding.kernels, name) == finding.kernels.end()) finding.kernels.push_back(name);
  }
  finding.suggestion = "Fuse each chain into one kernel.";
  finding.actions = {
      "In PyTorch: torch.compile on the function that holds the chain; fused=True for an optimizer.",
      context.in_terms("Or write it as one CUDA or Triton kernel.",
                       "Or write it as one HIP or Triton kernel.")};
  if (const KnownFunction* const known = function_among(operators)) {
    finding.evidence += fmt::format(" Its operators are those of {}.", known->name);
    finding.actions.insert(finding.actions.begin(), fmt::format("Call {} in its place.", known->replacement));
  }
  finding.commands = {confirm_command(context)};
  finding.issuing_saved = part_of_work(context, chains.work.size() - static_cast<std::size_t>(chains.count));
  const double others_ns = chains.total_ns - chains.longest_links_ns;
  finding.claim(std::move(chains.work),
                share_down_to(chains.total_ns, chains.longest_links_ns + 0.4 * others_ns,
                              chains.longest_links_ns + 0.02 * others_ns, 0.85 * chains.longest_links_ns));
  findings.push_back(std::move(finding));
}

}  // namespace warpsmith
