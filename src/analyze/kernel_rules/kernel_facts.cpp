#include "analyze/kernel_rules/kernel_facts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analyze/commands.hpp"

namespace warpsmith {
namespace {

/// No fix takes a kernel below the time to start and drain it.
constexpr double shortest_kernel_ns = 2000;

}  // namespace

KernelFacts::KernelFacts(const Context& whole, const KernelGroup& launches, Counters counters)
    : context(whole),
      group(launches),
      shape(whole.shape(launches)),
      ceilings(whole.ceilings[launches.device]),
      kind(whole.kinds[launches.shape]),
      counters_(std::move(counters)) {}

std::optional<double> KernelFacts::counter(std::string_view name) const {
  const auto found = counters_.find(name);
  return found != counters_.end() && std::isfinite(found->second) && found->second >= 0
             ? std::optional(found->second)
             : std::nullopt;
}

std::optional<double> KernelFacts::share(std::string_view name) const {
  const std::optional<double> percent = counter(name);
  return percent ? std::optional(std::min(*percent / 100, 1.0)) : std::nullopt;
}

std::optional<double> KernelFacts::dram_use() const {
  if (const auto use = share("gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed")) return use;
  const auto fetched_kib = counter("FETCH_SIZE");
  const double possible_bytes =
      1e-9 * group.median_ns * static_cast<double>(ceilings.device.bandwidth_bytes_per_s);
  if (!fetched_kib || possible_bytes <= 0) return std::nullopt;
  return std::min(1024 * (*fetched_kib + counter("WRITE_SIZE").value_or(0)) / possible_bytes, 1.0);
}

// An absent value compares below any other.
std::optional<double> KernelFacts::memory_use() const {
  return std::max({dram_use(), share("gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed"),
                   share("MemUnitBusy")});
}

std::optional<double> KernelFacts::compute_use() const {
  return std::max(
      {share("sm__throughput.avg.pct_of_peak_sustained_elapsed"), share("VALUBusy"), share("MfmaUtil")});
}

std::optional<double> KernelFacts::greatest_use() const { return std::max(memory_use(), compute_use()); }

double KernelFacts::blocks() const {
  return volume(shape.block) > 0 ? static_cast<double>(volume(shape.grid)) : 0;
}

Finding KernelFacts::finding(Advice advice, double most, double confidence) const {
  if (group.median_ns > 0) most = std::min(most, group.median_ns / shortest_kernel_ns);
  most = std::max(most, 1.0);
  const double least = std::pow(most, confidence);
  Finding found{std::move(advice)};
  found.category = "kernel";
  found.kernels = {name()};
  found.commands = kernel_commands(context, group);
  if (const std::string from = context.origin(group); !from.empty())
    found.evidence += " It comes from " + from + ".";
  if (group.cost_ns > 0) {
    found.evidence +=
        fmt::format(" It takes {} of the time, and could itself be {:.2f} to {:.2f} times faster.",
                    context.percent(group.cost_ns), least, most);
  }
  // Without times nothing can be ranked, but the fault is still worth knowing.
  found.always_shown = context.total_ns <= 0;
  found.claim(group.launches, Share::of_speedup(least, std::sqrt(least * most), most));
  return found;
}

double until_limited(double factor, std::optional<double> other_use) {
  return other_use && *other_use > 0 ? std::min(factor, achievable / *other_use) : factor;
}

}  // namespace warpsmith
