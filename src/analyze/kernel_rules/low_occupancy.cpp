// Registers or shared memory that leave a unit too few warps to hide latency.
#include <fmt/core.h>

#include <algorithm>

#include "analyze/kernel_rules/kernel_facts.hpp"

namespace warpsmith {

std::optional<Finding> find_low_occupancy(const KernelFacts& kernel) {
  // Beyond about half of a unit's warps, more rarely help.
  constexpr double enough = 0.5;
  const std::optional<Occupancy> occupancy = occupancy_of(kernel.shape, kernel.ceilings);
  // Matrix kernels and tuned libraries spend their registers on tiles by design, and hide latency by
  // pipelining.
  if (!occupancy || occupancy->fraction > 0.34 || kernel.kind == KernelKind::matrix ||
      kernel.is_from_library())
    return std::nullopt;
  const bool by_registers = occupancy->limit == OccupancyLimit::registers;
  if (!by_registers && occupancy->limit != OccupancyLimit::shared_memory) return std::nullopt;
  // Room for more blocks is of no use to a grid that has no more.
  if (kernel.blocks() <=
      static_cast<double>(occupancy->blocks_per_unit * kernel.ceilings.device.compute_units))
    return std::nullopt;
  const std::optional<double> use = kernel.greatest_use();
  if (use > 0.6) return std::nullopt;

  const Context& context = kernel.context;
  const std::string cause =
      by_registers ? fmt::format("{} {} a thread",
                                 kernel.shape.registers + std::max(kernel.shape.accumulator_registers, 0),
                                 context.in_terms("registers", "VGPRs"))
                   : fmt::format("{} bytes of {}", kernel.shape.shared_bytes,
                                 context.in_terms("shared memory a block", "LDS a workgroup"));
  Finding finding = kernel.finding(
      {.id = "low_occupancy",
       .issue = fmt::format("{}'s occupancy is limited by {}.", kernel.name(), name(occupancy->limit)),
       .evidence = fmt::format("With {}, one {} holds {} {}: {:.0f}% of what it could. {}", cause,
                               context.in_terms("SM", "CU"), occupancy->warps_per_unit,
                               context.in_terms("warps", "wavefronts"), 100 * occupancy->fraction,
                               use ? fmt::format("No unit is over {:.0f}% busy.", 100 * *use)
                                   : "Only counters can tell whether that slows it."),
       .suggestion = by_registers ? "Use fewer registers, as long as that causes no spills."
                                  : "Use smaller tiles, or fewer stages of them.",
       .actions =
           {by_registers
                ? context.in_terms(
                      "Try __launch_bounds__(threads, blocks) or -maxrregcount, and less unrolling.",
                      "Try __launch_bounds__ or the amdgpu_waves_per_eu attribute, and less unrolling.")
                : "Reuse one buffer for phases that do not overlap."}},
      use ? until_limited(enough / occupancy->fraction, use) : 1.3, use ? 0.3 : 0);
  if (!use) finding.priority_limit = Priority::info;
  return finding;
}

}  // namespace warpsmith
