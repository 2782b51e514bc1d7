// What the per-kernel rules know of one kernel at one geometry, and how they turn a fault into a claim.
#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "analyze/rule.hpp"

namespace warpsmith {

/// Means over the launches that have them, by name.
using Counters = std::map<std::string_view, double>;

/// What a well-tuned kernel makes of a data-sheet peak.
inline constexpr double achievable = 0.92;

class KernelFacts {
 public:
  KernelFacts(const Context& whole, const KernelGroup& launches, Counters counters);

  const Context& context;
  const KernelGroup& group;
  const KernelShape& shape;
  const DataSheet& ceilings;
  KernelKind kind;

  std::optional<double> counter(std::string_view name) const;
  /// A counter in percent, as a share.
  std::optional<double> share(std::string_view name) const;

  /// How busy the device's memory, its memory system as a whole, and its arithmetic units were.
  std::optional<double> dram_use() const;
  std::optional<double> memory_use() const;
  std::optional<double> compute_use() const;
  /// The busier of memory and arithmetic; nothing without counters.
  std::optional<double> greatest_use() const;

  /// 0 if unknown.
  double blocks() const;
  /// Whether other kernels ran beside it, with blocks for at least half of the units that it leaves free.
  bool shares_the_device(double free_units) const { return group.units_beside >= free_units / 2; }
  bool is_from_library() const { return is_library_kernel(context.full_name(group)); }
  const std::string& name() const { return context.short_name(group); }

  /// A finding about this kernel whose fix makes it at most `most` times faster, and at least the
  /// `confidence`th power of that. It adds that range to the evidence, and the next commands.
  Finding finding(Advice advice, double most, double confidence = 0.6) const;

 private:
  Counters counters_;
};

/// `factor`, but no more than it takes for a unit that is `other_use` busy to become the limit.
double until_limited(double factor, std::optional<double> other_use);

using KernelRule = std::optional<Finding>(const KernelFacts& kernel);

/// One file each. Those that need no counters come first.
KernelRule find_small_grid, find_last_wave, find_low_occupancy, find_spills, find_uncoalesced_access,
    find_bank_conflicts, find_atomic_contention;
/// For a kernel with counters and none of those faults: what limits it.
KernelRule find_bound;

}  // namespace warpsmith
