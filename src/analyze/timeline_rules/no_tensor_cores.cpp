// Matrix products that run at the f32 rate. In 16 bits they speed up by nearly the ratio of the two peaks, in
// tf32 by half of that.
#include <algorithm>

#include "analyze/timeline_rules/shared.hpp"
#include "base/text/strings.hpp"

namespace warpsmith {
namespace {

/// The field after "Cijk_Ailk_Bljk_" in a Tensile kernel's name starts with its type: S is f32, and S_MX
/// xf32.
bool is_slow_tensile(std::string_view name) {
  const std::vector<std::string_view> fields = split(name, '_');
  if (fields.size() < 5 || fields[0] != "cijk" || !contains(name, "_mt") || fields[3].starts_with('d'))
    return false;
  return (fields[3].starts_with('s') && fields[4] != "mx") || !contains(name, "_mi");
}

bool runs_at_f32_rate(std::string_view name) {
  if (mentions(name, {"tensorop", "tf32", "wmma", "gmma", "884", "1688", "16816", "dgemm", "double", "f64",
                      "gemv"}))
    return false;
  // cuDNN's older engines for the gradients, such as dgrad_engine and wgrad_alg0_engine, have no other form.
  return mentions(name, {"sgemm", "simt", "ffma", "scudnn", "miopensp3", "grad_engine", "grad_alg",
                         "grad2d_alg", "grad_float_engine"}) ||
         is_slow_tensile(name) || (name.starts_with("igemm_") && contains(name, "fp32"));
}

bool has_16_bit_data(std::string_view name) {
  return mentions(name, {"half", "bfloat", "f16", "fp16", "_hhs_", "_bbs_", "_hb_"});
}

/// A thin product is bound by memory, and gains only from its narrower elements.
double bounded_by_memory(const Context& context, const KernelGroup& group, double ratio) {
  const std::optional<TracedProduct> shape = product_shape(context, group);
  const auto bytes_per_s = static_cast<double>(context.ceilings[group.device].device.bandwidth_bytes_per_s);
  if (!shape || bytes_per_s <= 0) return ratio;
  const auto [m, n, k] =
      std::array{static_cast<double>(shape->m), static_cast<double>(shape->n), static_cast<double>(shape->k)};
  return std::clamp(
      group.median_ns / (2e9 * static_cast<double>(shape->batch) * (m * k + k * n + m * n + 1) / bytes_per_s),
      1.0, ratio);
}

}  // namespace

void find_no_tensor_cores(const Context& context, Findings& findings) {
  constexpr double usual_ratio = 8;
  Finding finding{{.id = "no_tensor_cores", .category = "kernel"}};
  finding.explains_slowness = true;
  std::vector<const KernelGroup*> slow;
  for (const KernelGroup& group : context.groups) {
    const DataSheet& ceilings = context.ceilings[group.device];
    if (context.kinds[group.shape] != KernelKind::matrix || ceilings.lacks_tensor_cores ||
        ceilings.vendor == Vendor::other)
      continue;
    const std::string name = to_lower(context.full_name(group));
    if (!runs_at_f32_rate(name)) continue;
    slow.push_back(&group);
    double ratio =
        ceilings.f32_flops_per_s > 0 ? ceilings.tensor_flops_per_s / ceilings.f32_flops_per_s : usual_ratio;
    // A library leaves 16-bit data to these kernels only if its shape suits tensor cores badly.
    if (has_16_bit_data(name)) ratio = std::min(ratio, 2.5);
    // Convolutions have Winograd's saving to lose, and layouts to change.
    if (mentions(name, {"conv", "cudnn", "fprop", "grad", "miopen", "igemm"})) ratio = std::min(ratio, 6.0);
    ratio = bounded_by_memory(context, group, ratio);
    claim_faster(finding, group, std::max(0.4 * ratio, 1.0), 0.85 * ratio, 1.2 * ratio);
  }
  if (slow.empty()) return;
  // If the whole model goes to 16 bits, its pointwise kernels move half the bytes.
  for (const KernelGroup& group : context.groups) {
    if (context.kinds[group.shape] == KernelKind::elementwise && group.cost_ns < slow[0]->cost_ns)
      finding.claim(group.launches, {0, 0, 0.5});
  }
  const DataSheet& ceilings = context.ceilings[slow[0]->device];
  const std::string cores = context.in_terms("tensor cores", "16-bit matrix cores");
  finding.issue = fmt::format("Matrix products or convolutions do not use the {}.", cores);
  finding.evidence = name_groups(context, slow, finding);
  if (has_16_bit_data(to_lower(context.full_name(*slow[0])))) {
    finding.evidence += " By its name it takes 16-bit data, but multiplies on the vector units.";
    finding.suggestion = "Give the library a layout and sizes that its fast kernels take, and let it search.";
    finding.actions = {"Use NHWC (torch.channels_last), with channel counts that are multiples of 8.",
                       "In PyTorch: torch.backends.cudnn.benchmark = True."};
  } else {
    finding.evidence += " By its name it does f32 arithmetic";
    finding.evidence += ceilings.f32_flops_per_s > 0
                            ? fmt::format(", whose peak here is 1/{:.0f} of that of the {}.",
                                          ceilings.tensor_flops_per_s / ceilings.f32_flops_per_s, cores)
                            : ".";
    finding.suggestion = fmt::format("Use {} inputs with f32 accumulation, if the results allow it.",
                                     ceilings.lacks_bf16 ? "f16" : "bf16 or f16");
    finding.actions = {fmt::format("In PyTorch: torch.autocast(\"cuda\", torch.{}), or convert the model.",
                                   ceilings.lacks_bf16 ? "float16" : "bfloat16")};
    if (ceilings.has_tf32) {
      finding.actions.push_back(
          "To keep f32 storage, for the low end of the range: " +
          context.in_terms("torch.set_float32_matmul_precision(\"high\"), or CUBLAS_COMPUTE_32F_FAST_TF32.",
                           "HIPBLAS_COMPUTE_32F_FAST_TF32."));
    }
  }
  if (const auto shape = product_shape(context, *slow[0])) {
    const std::string type = ceilings.lacks_bf16 ? "f16" : "bf16";
    finding.commands.push_back(bench_command("Time that product in " + type, type, *shape));
  }
  finding.commands.push_back(confirm_command(context));
  findings.push_back(std::move(finding));
}

}  // namespace warpsmith
