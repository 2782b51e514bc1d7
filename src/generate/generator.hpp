// Chooses among our kernel families.
#pragma once

#include <string>
#include <vector>

#include "generate/core/plan.hpp"

namespace warpsmith {

/// The plan that the cost model prefers, or the one named by `config`. Throws `unsupported` with the reason.
KernelPlan plan_problem(const Problem& problem, const DeviceInfo& device, const std::string& config = {});

/// The configurations worth trying, the preferred one first, and their names alone.
std::vector<Estimate> ranked_estimates(const Problem& problem, const DeviceInfo& device);
std::vector<std::string> ranked_configs(const Problem& problem, const DeviceInfo& device);

/// `config` as it runs best in a chain of its own launches.
std::string chained_config(const std::string& config);
/// The same kernel, going from the last rows to the first. A family that cannot keeps its name.
std::string upward_config(const std::string& config);

inline constexpr std::size_t default_shortlist = 32;

/// What tuning tries: up to `count` of the `ranked` estimates. Of the families with no model only the first
/// takes part, and only if nothing else can run the problem.
std::vector<std::string> shortlist(const std::vector<Estimate>& ranked, std::size_t count);

/// For a race with very few places: the best of each tile and schedule, as long as it may be the fastest.
/// Up to a third of the places go to their other clusters.
std::vector<std::string> varied_shortlist(const std::vector<Estimate>& ranked, std::size_t count);

}  // namespace warpsmith
