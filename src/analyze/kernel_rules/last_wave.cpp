// A grid whose last wave leaves most of the device idle.
#include <fmt/core.h>

#include <cmath>

#include "analyze/kernel_rules/kernel_facts.hpp"

namespace warpsmith {

std::optional<Finding> find_last_wave(const KernelFacts& kernel) {
  const auto units = static_cast<double>(kernel.ceilings.device.compute_units);
  if (units < 1 || kernel.blocks() <= units) return std::nullopt;
  // Blocks that share a unit share its speed, so the time follows the fullest unit, whatever the occupancy.
  const double mean_blocks = kernel.blocks() / units;
  const double most_blocks = std::ceil(mean_blocks);
  const double most = until_limited(most_blocks / mean_blocks, kernel.dram_use());
  if (kernel.shares_the_device(units * (1 - mean_blocks / most_blocks))) return std::nullopt;
  // A kernel whose blocks all run at once, and briefly, is waiting on latency instead.
  const auto occupancy = occupancy_of(kernel.shape, kernel.ceilings);
  const bool has_second_wave = occupancy && most_blocks > static_cast<double>(occupancy->blocks_per_unit);
  if (most < 1.25 || (!has_second_wave && kernel.group.median_ns < 20'000)) return std::nullopt;

  const std::string unit = kernel.context.in_terms("SMs", "CUs");
  const std::string block = kernel.context.in_terms("blocks", "workgroups");
  Finding finding = kernel.finding(
      {.id = "last_wave",
       .issue = fmt::format("{} ends with much of the device idle.", kernel.name()),
       .evidence = fmt::format("Its {:.0f} {} are {:.2f} for each of the {:.0f} {}, but it lasts until the "
                               "fullest has done {:.0f}.",
                               kernel.blocks(), block, mean_blocks, units, unit, most_blocks),
       .suggestion =
           fmt::format("Make the number of {} a multiple of {:.0f}, or many times that.", block, units),
       .actions = {kernel.kind == KernelKind::matrix
                       ? "Try a nearby size, or let the library's tuner choose another tile."
                       : "Use smaller tiles, or a persistent grid that shares the work evenly."}},
      most, 0.3);
  if (!kernel.greatest_use()) finding.priority_limit = Priority::medium;
  return finding;
}

}  // namespace warpsmith
