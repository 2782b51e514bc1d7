#include "generate/strict_f32.hpp"

#include "base/text/strings.hpp"
#include "generate/core/config_name.hpp"
#include "generate/generator.hpp"

namespace warpsmith {

std::string_view kernel_family_of(std::string_view config) {
  return config.substr(0, config.find('_', config.starts_with(strict_prefix) ? strict_prefix.size() : 0));
}

BoundFamily strict_family(const Problem& strict) {
  const auto estimates = [strict](const DeviceInfo& device) {
    std::vector<Estimate> ranked = ranked_estimates(strict, device);
    for (Estimate& estimate : ranked) estimate.config.insert(0, strict_prefix);
    return ranked;
  };
  const auto plan = [strict](std::string_view config, const DeviceInfo& device) {
    config.remove_prefix(std::min(config.size(), strict_prefix.size()));
    KernelPlan result = plan_problem(strict, device, std::string(config));
    result.config.insert(0, strict_prefix);
    return result;
  };
  return {family_of(strict_prefix), estimates, plan, true};
}

std::string_view f32_products(InputType type, std::string_view config) {
  if (strict_if_f16x3(type) != ElementType::f32) return {};
  for (const std::string_view word : split(config, '_')) {
    if (word == "fma") return "fma";
    if (word == "wgmma" || word == "mma" || word == "im2col" || word.starts_with("flash"))
      return type == f16x3 && !config.starts_with(strict_prefix) ? "f16x3" : "bf16x6";
  }
  return {};
}

}  // namespace warpsmith
