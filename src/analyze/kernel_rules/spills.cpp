// Spilled registers and arrays that live in local memory, which is device memory.
#include <fmt/core.h>

#include <algorithm>

#include "analyze/kernel_rules/kernel_facts.hpp"

namespace warpsmith {

std::optional<Finding> find_spills(const KernelFacts& kernel) {
  if (kernel.is_from_library()) return std::nullopt;
  const Context& context = kernel.context;
  const std::string memory = context.in_terms("local memory", "scratch memory");
  Advice advice{
      .id = "spills",
      .issue = fmt::format("{} keeps spills or an array in {}.", kernel.name(), memory),
      .suggestion = "Keep that data in registers or on chip.",
      .actions = {
          "Index arrays only with constants, by unrolling the loops over them.",
          context.in_terms(
              "Check for spills with -Xptxas -v, and raise the limit in __launch_bounds__ or -maxrregcount.",
              "Check for spills with -Rpass-analysis=kernel-resource-usage, and set __launch_bounds__ to the "
              "real workgroup size.")}};

  if (const std::optional<double> local = kernel.counter("memory_l2_theoretical_sectors_local")) {
    const double share =
        *local / std::max(*local + kernel.counter("memory_l2_theoretical_sectors_global").value_or(0), 1.0);
    // Local traffic that the L1 absorbs leaves the memory system idle, and costs little.
    const double cost = share * std::min(kernel.memory_use().value_or(0.5) / 0.8, 1.0);
    if (cost < 0.1) return std::nullopt;
    advice.evidence = fmt::format("{:.0f}% of the sectors that it asks for are local: {:.3g} a launch.",
                                  100 * share, *local);
    return kernel.finding(std::move(advice),
                          until_limited(1 / std::max(1 - cost, 0.01), kernel.compute_use()));
  }

  // A few words are a call's frame, and say nothing of the hot loop.
  constexpr int least_bytes = 32;
  // On a CPU, private memory is an ordinary stack.
  if (kernel.shape.local_bytes < least_bytes || kernel.ceilings.vendor == Vendor::other) return std::nullopt;
  advice.evidence =
      fmt::format("Each thread has {} bytes there. Only counters can tell how often they are used.",
                  kernel.shape.local_bytes);
  Finding finding = kernel.finding(std::move(advice), std::min(1 + kernel.shape.local_bytes / 256.0, 2.5), 0);
  finding.priority_limit = kernel.kind == KernelKind::other ? Priority::medium : Priority::info;
  return finding;
}

}  // namespace warpsmith
