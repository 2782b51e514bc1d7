#include "generate/tuned_plan.hpp"

#include "base/hash.hpp"
#include "base/refusal.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "generate/generator.hpp"

namespace warpsmith {

std::string kernel_version(const KernelPlan& plan) {
  return content_hash(join(plan.source.options, " ") + '\n' + plan.source.text);
}

TunedPlan plan_tuned(const Problem& problem, const DeviceInfo& device, const TuningTable& table) {
  std::string note;
  for (const TuningEntry& entry : table.entries(problem.line())) {
    std::string objection = table.objection(entry);
    if (objection.empty()) {
      std::optional<KernelPlan> plan;
      refusal([&] { plan = plan_problem(problem, device, entry.config); });
      if (plan && kernel_version(*plan) == entry.kernel_version) return {std::move(*plan), &entry};
      objection = "that kernel has changed since";
    }
    if (note.empty()) {
      note = fmt::format("the tuned choice {} is ignored, because {}; run 'warpsmith tune' again",
                         excerpt(entry.config), objection);
    }
  }
  return {.plan = plan_problem(problem, device), .note = note};
}

}  // namespace warpsmith
