#include "generate/strict_f32.hpp"

#include <cmath>

#include "base/text/strings.hpp"
#include "generate/core/config_name.hpp"
#include "generate/generator.hpp"

namespace warpsmith {

BoundFamily strict_family(const Problem& strict) {
  const auto estimates = [strict](const DeviceInfo& device) {
    const std::vector<Estimate> ranked = ranked_estimates(strict, device);
    std::vector<Estimate> kept;
    for (const auto& [config, ns] : ranked) {
      // Under one prefix, `shortlist` could no longer tell a last resort from the first choice's family.
      if (std::isfinite(ns) || family_of(config) == family_of(ranked.front().config))
        kept.push_back({std::string(strict_prefix) + config, ns});
    }
    return kept;
  };
  const auto plan = [strict](std::string_view config, const DeviceInfo& device) {
    config.remove_prefix(std::min(config.size(), strict_prefix.size()));
    KernelPlan result = plan_problem(strict, device, std::string(config));
    result.config.insert(0, strict_prefix);
    return result;
  };
  return {family_of(strict_prefix), estimates, plan};
}

std::string_view f32_products(InputType type, std::string_view config) {
  if (strict_if_f16x3(type) != ElementType::f32) return {};
  for (const std::string_view word : split(config, '_')) {
    if (word == "fma") return "fma";
    if (word == "wgmma" || word == "mma" || word == "im2col")
      return type == f16x3 && !config.starts_with(strict_prefix) ? "f16x3" : "bf16x6";
  }
  return {};
}

}  // namespace warpsmith
