// The fast convolutions want NHWC, so a library transposes NCHW tensors in and out. With NHWC data those
// kernels do not run at all.
#include "analyze/timeline_rules/shared.hpp"

namespace warpsmith {

void find_layout_transposes(const Context& context, Findings& findings) {
  Finding finding{{.id = "layout_transposes", .category = "kernel"}};
  finding.explains_slowness = true;
  std::vector<const KernelGroup*> transposes;
  std::size_t launches = 0;
  for (const KernelGroup& group : context.groups) {
    if (context.kinds[group.shape] != KernelKind::transpose) continue;
    transposes.push_back(&group);
    launches += group.launches.size();
    // Some may stay, at the edges of the network or to pad channels.
    finding.claim(group.launches, {0.7, 1, 1});
  }
  if (transposes.empty()) return;
  const double part = part_of_work(context, launches);
  finding.issuing_saved = part / 2;  // Their launches go, but not the framework's work around them.
  for (const Timeline& timeline : context.timelines) {
    finding.claim(timeline, IdleCause::queued, {0, part, part});
    finding.claim(timeline, IdleCause::launching, {0, 0, part});
  }
  finding.issue = "Tensors are transposed between NCHW and NHWC around convolutions.";
  finding.evidence = name_groups(context, transposes, finding);
  finding.suggestion = "Keep activations and weights in NHWC throughout.";
  finding.actions = {"In PyTorch: .to(memory_format=torch.channels_last) on both the model and its input.",
                     context.in_terms("In cuDNN: describe the tensors as CUDNN_TENSOR_NHWC.",
                                      "PyTorch on ROCm also needs PYTORCH_MIOPEN_SUGGEST_NHWC=1.")};
  finding.commands = {confirm_command(context)};
  findings.push_back(std::move(finding));
}

}  // namespace warpsmith
