// Global accesses that use only a part of each sector that they move.
#include <fmt/core.h>

#include <algorithm>

#include "analyze/kernel_rules/kernel_facts.hpp"

namespace warpsmith {

namespace {

constexpr double sector_bytes = 32;

struct Sectors {
  double moved = 0;
  double needed = 0;
};

Sectors count_sectors(const KernelFacts& kernel) {
  const auto moved = kernel.counter("memory_l2_theoretical_sectors_global");
  const auto needed = kernel.counter("memory_l2_theoretical_sectors_global_ideal");
  if (moved && needed) return {*moved, *needed};
  if (const auto excess = kernel.counter("derived__memory_l2_theoretical_sectors_global_excessive");
      excess == 0)
    return {};

  Sectors sectors;
  for (const char* operation : {"ld", "st"}) {
    const auto count =
        kernel.counter(fmt::format("l1tex__t_sectors_pipe_lsu_mem_global_op_{}.sum", operation));
    const auto used = kernel.counter(
        fmt::format("smsp__sass_average_data_bytes_per_sector_mem_global_op_{}.ratio", operation));
    // Asynchronous copies move sectors, but count no bytes.
    if (!count || !used || *used == 0) continue;
    sectors.moved += *count;
    sectors.needed += *count * *used / sector_bytes;
  }
  return sectors;
}

/// How busy device memory would be, in the same time, with no waste. The L2 may be absorbing it all.
std::optional<double> needed_dram_use(const KernelFacts& kernel, const Sectors& sectors) {
  const double bytes = kernel.counter("dram__bytes_read.sum").value_or(0) +
                       kernel.counter("dram__bytes_write.sum").value_or(0);
  const std::optional<double> use = kernel.dram_use();
  if (!use || bytes <= 0) return std::nullopt;
  return *use * std::min(sectors.needed * sector_bytes / bytes, 1.0);
}

}  // namespace

std::optional<Finding> find_uncoalesced_access(const KernelFacts& kernel) {
  const Sectors sectors = count_sectors(kernel);
  const double waste = sectors.needed > 0 ? sectors.moved / sectors.needed : 1;
  // Where device memory has time to spare, the limit is the L1, which takes one 128-byte line at a time. Each
  // thread then needs a line of its own, where the whole warp could have shared one.
  const bool is_bound_by_lines = kernel.dram_use().value_or(1) < 0.3 && waste > 4;
  const double most = until_limited(is_bound_by_lines ? std::min(4 * waste, 32.0) : waste,
                                    std::max(kernel.compute_use(), needed_dram_use(kernel, sectors)));
  if (waste < 1.5 || most < 1.15) return std::nullopt;
  const double use = kernel.memory_use().value_or(0);
  // The counter is a mean over all units, of which a small grid leaves most idle.
  const auto units = static_cast<double>(kernel.ceilings.device.compute_units);
  const double use_where_busy = kernel.blocks() > 0 ? use * std::max(units / kernel.blocks(), 1.0) : use;
  return kernel.finding({.id = "uncoalesced_access",
                         .issue = fmt::format("{}'s global accesses are not coalesced.", kernel.name()),
                         .evidence = fmt::format(
                             "It moves {:.1f} times the 32-byte sectors that it needs{}.", waste,
                             use > 0 ? fmt::format(", with the memory system {:.0f}% busy", 100 * use) : ""),
                         .suggestion = "Make neighbouring threads touch neighbouring addresses.",
                         .actions = {"Let threadIdx.x run along the contiguous dimension.",
                                     "Turn an array of structs into a struct of arrays.",
                                     "Transpose or gather through shared memory."}},
                        most, use_where_busy > 0.6 ? 0.7 : 0.2);
}

}  // namespace warpsmith
