// A grid with fewer blocks than the device has units.
#include <fmt/core.h>

#include <algorithm>

#include "analyze/kernel_rules/kernel_facts.hpp"

namespace warpsmith {

std::optional<Finding> find_small_grid(const KernelFacts& kernel) {
  // A shorter kernel is mostly latency, which more blocks do not remove.
  constexpr double least_ns = 10'000;
  const auto units = static_cast<double>(kernel.ceilings.device.compute_units);
  const double blocks = kernel.blocks();
  const double median_ns = kernel.group.median_ns;
  if (blocks < 1 || blocks > 0.6 * units || (median_ns > 0 && median_ns < least_ns)) return std::nullopt;
  if (kernel.shares_the_device(units - blocks)) return std::nullopt;

  // Half of the units can fill the memory bus, so without counters a grid near that may gain nothing.
  const bool is_certain = kernel.dram_use() || blocks <= units / 4;
  const std::optional<double> use = kernel.dram_use();
  const double most = until_limited(units / blocks, use);
  if (most < 1.15) return std::nullopt;
  const std::string unit = kernel.context.in_terms("SMs", "CUs");
  const std::string block = kernel.context.in_terms("blocks", "workgroups");
  Finding finding = kernel.finding(
      {.id = "small_grid",
       .issue = fmt::format("{} has too few {} to fill the device.", kernel.name(), block),
       .evidence = fmt::format("Its grid is {}, so at least {:.0f} of the {:.0f} {} have nothing to do.",
                               geometry_text(kernel.shape), units - blocks, units, unit),
       .suggestion = kernel.kind == KernelKind::matrix
                         ? "Give the library larger products: batch them, or let it split the reduction."
                         : fmt::format("Spread the work over at least {:.0f} {}.", 2 * units, block),
       .actions = {"Size the grid from the problem or the device, not from a constant.",
                   "If one thread loops over a whole row, give each row a warp or a block. That also "
                   "coalesces its accesses.",
                   "If the work is small, batch it, or run independent kernels on separate streams."}},
      most,
      use          ? 0.7
      : is_certain ? 0.3
                   : 0);
  if (!is_certain) finding.priority_limit = Priority::medium;
  return finding;
}

}  // namespace warpsmith
