// Attention that is spelt as a product, a softmax and a product writes its scores to memory and reads them
// back, several times. A fused kernel keeps them on chip, and is bound by its two products.
#include <algorithm>

#include "analyze/operators/operator_inputs.hpp"
#include "analyze/timeline_rules/shared.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// The largest head that fused kernels take.
constexpr std::int64_t deepest_head = 256;
/// The scale, the masks, casts, dropout and copies can lie between the softmax and each product.
constexpr std::ptrdiff_t most_launches_between = 16;

/// A batch of matrices, whichever way round they are.
struct Matrices {
  double elements = 0;
  std::int64_t shorter_side = 0;
  std::int64_t longer_side = 0;

  auto operator<=>(const Matrices&) const = default;
};

Matrices matrices_of(double elements, std::int64_t rows, std::int64_t columns) {
  return {elements, std::min(rows, columns), std::max(rows, columns)};
}

/// What the rule needs of the operator that made a launch.
struct TensorUse {
  std::vector<Matrices> inputs;
  Matrices product_result;
  double product_flops = 0;
  std::int64_t shortest_size = 0;  ///< Of a product, which in attention is the head's.
  bool is_softmax = false;         ///< Forward, and over the last axis.
  bool is_f32 = false;

  bool reads(const Matrices& scores) const { return std::ranges::count(inputs, scores) > 0; }
  bool is_head_product() const { return product_flops > 0 && shortest_size <= deepest_head; }
};

class TensorUses {
 public:
  explicit TensorUses(const Context& context) : context_(&context) {}

  const TensorUse& of(WorkId id) {
    const DeviceWork& work = work_at(context_->trace, id);
    const TraceOperator& op = context_->trace.operators[work.op];
    const auto [entry, is_new] = known_.try_emplace({op.name, op.shapes, op.types, op.values});
    if (is_new) entry->second = describe(work, op);
    return entry->second;
  }

 private:
  TensorUse describe(const DeviceWork& work, const TraceOperator& op) const {
    const std::vector<OperatorInput> inputs = inputs_of(context_->trace.strings, op, 2);
    TensorUse use{.is_f32 = inputs[0].type == "float"};
    for (const OperatorInput& input : inputs) {
      if (input.sizes.size() >= 2)
        use.inputs.push_back(matrices_of(input.elements(), input.sizes.end()[-2], input.sizes.back()));
    }
    const std::string& name = context_->trace.strings[op.name];
    const std::vector<std::int64_t> axis = inputs[1].integers();
    use.is_softmax = name.ends_with("softmax") && !contains(name, "log") && inputs[0].sizes.size() >= 2 &&
                     (axis.empty() || axis[0] == -1 || axis[0] + 1 == std::ssize(inputs[0].sizes));
    if (const auto product = traced_product(context_->trace, context_->origins, work)) {
      const double results = OperatorInput{.sizes = {product->batch, product->m, product->n}}.elements();
      use.product_result = matrices_of(results, product->m, product->n);
      use.product_flops = 2 * results * static_cast<double>(product->k);
      use.shortest_size = std::min(product->n, product->k);
    }
    return use;
  }

  const Context* context_;
  std::map<std::array<StringId, 4>, TensorUse> known_;
};

/// All the work on scores of one shape, that of the backward pass included.
struct ScoreWork {
  WorkId softmax = 0;  ///< The first.
  std::vector<WorkId> launches;
  double total_ns = 0;
  double fused_ns = 0;
};

/// The scores of each softmax that has a product before it which writes them, and one after it which reads
/// them.
std::map<Matrices, ScoreWork> find_scores(const std::vector<WorkId>& launches, TensorUses& uses) {
  std::map<Matrices, ScoreWork> found;
  for (auto at = launches.begin(); at != launches.end(); ++at) {
    if (!uses.of(*at).is_softmax) continue;
    const Matrices scores = uses.of(*at).inputs[0];
    const auto first = at - std::min(at - launches.begin(), most_launches_between);
    const auto last = at + std::min(launches.end() - at, most_launches_between);
    const auto writes = [&](WorkId id) {
      return uses.of(id).is_head_product() && uses.of(id).product_result == scores;
    };
    const auto reads = [&](WorkId id) { return uses.of(id).is_head_product() && uses.of(id).reads(scores); };
    if (std::any_of(first, at, writes) && std::any_of(at, last, reads))
      found.try_emplace(scores, ScoreWork{*at});
  }
  return found;
}

/// What a product that takes `own_ns` adds to a fused kernel.
double fused_product_ns(const TensorUse& use, const Matrices& scores, double own_ns,
                        const DataSheet& ceilings) {
  // A fused kernel reaches about this share of the peak, and takes this long to start.
  constexpr double fused_share = 0.4;
  constexpr double start_ns = 4000;
  const double flops_per_s =
      fused_share * product_flops_per_s(ceilings, use.is_f32 ? ElementType::f32 : ElementType::f16);
  // With few queries, as in decoding, a product is bound by reading the keys, and stays as it is.
  if (flops_per_s <= 0 || scores.shorter_side < use.shortest_size) return own_ns;
  return std::min(start_ns + 1e9 * use.product_flops / flops_per_s, own_ns);
}

std::map<Matrices, ScoreWork> work_on_scores(const Context& context, const Timeline& timeline,
                                             TensorUses& uses) {
  std::vector<WorkId> launches;
  std::ranges::copy_if(timeline.work, std::back_inserter(launches), [&](WorkId id) {
    return is_launch(context.trace, id) && work_at(context.trace, id).op != no_index;
  });
  std::map<Matrices, ScoreWork> found = find_scores(launches, uses);
  for (const WorkId id : launches) {
    const TensorUse& use = uses.of(id);
    auto touched = found.find(use.product_result);
    for (auto input = use.inputs.begin(); touched == found.end() && input != use.inputs.end(); ++input)
      touched = found.find(*input);
    if (touched == found.end() || (use.product_flops > 0 && !use.is_head_product())) continue;
    auto& [scores, work] = *touched;
    const double own_ns = length_ns(work_at(context.trace, id).span);
    work.launches.push_back(id);
    work.total_ns += own_ns;
    if (use.product_flops > 0)
      work.fused_ns += fused_product_ns(use, scores, own_ns, context.ceilings[timeline.device]);
  }
  return found;
}

}  // namespace

void find_unfused_attention(const Context& context, Findings& findings) {
  Finding finding{{.id = "unfused_attention", .category = "kernel"}};
  finding.explains_slowness = true;
  TensorUses uses(context);
  std::vector<WorkId> all;
  double costliest_ns = 0;
  WorkId example = no_index;
  for (const Timeline& timeline : context.timelines) {
    for (auto& [scores, work] : work_on_scores(context, timeline, uses)) {
      if (work.total_ns >= costliest_ns)
        std::tie(costliest_ns, example) = std::tie(work.total_ns, work.softmax);
      all.insert(all.end(), work.launches.begin(), work.launches.end());
      // A mask tensor or dropout slows the fused kernel, and a causal mask halves its work.
      finding.claim(std::move(work.launches), share_down_to(work.total_ns, 2.5 * work.fused_ns,
                                                            1.2 * work.fused_ns, 0.5 * work.fused_ns));
    }
  }
  if (all.empty()) return;
  double cost_ns = 0;
  for (const WorkId id : all) cost_ns += context.cost_ns[id];
  finding.issuing_saved = part_of_work(context, all.size()) / 2;
  finding.issue = "Attention writes its scores to memory, as separate products and a softmax.";
  finding.evidence = fmt::format(
      "A product writes the input of {}, and another reads its result. The {} launches that touch such "
      "scores "
      "took {}, {} of the wall time.",
      context.origins.text(work_at(context.trace, example)), all.size(), format_duration(cost_ns),
      context.recorded_percent(cost_ns));
  finding.kernels = {context.short_name(*context.costliest_group(all))};
  finding.suggestion = "Use a fused kernel: torch.nn.functional.scaled_dot_product_attention.";
  finding.actions = {
      "Pass is_causal=True in place of a causal mask tensor, so that the hidden half is skipped.",
      R"(In transformers: attn_implementation="sdpa".)"};
  if (context.origins.is_within(work_at(context.trace, example).op, "aten::scaled_dot_product_attention")) {
    finding.suggestion =
        "scaled_dot_product_attention fell back to its unfused form. Give it inputs that a fused kernel "
        "takes.";
    finding.actions = {
        "Under torch.nn.attention.sdpa_kernel(SDPBackend.FLASH_ATTENTION), PyTorch says why it refuses them.",
        "Use four axes, 16-bit types, a contiguous last axis and a head size that is a multiple of 8."};
  }
  finding.commands = {confirm_command(context)};
  findings.push_back(std::move(finding));
}

}  // namespace warpsmith
