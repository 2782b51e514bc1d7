#include "generate/generator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "generate/attention/flash_attention.hpp"
#include "generate/attention/tiled_attention.hpp"
#include "generate/conv/cpu_conv.hpp"
#include "generate/conv/depthwise_conv.hpp"
#include "generate/conv/gather/gather_conv.hpp"
#include "generate/conv/im2col/im2col_conv.hpp"
#include "generate/conv/im2col/im2col_product.hpp"
#include "generate/conv/planes/planes_conv.hpp"
#include "generate/conv/pointwise_conv.hpp"
#include "generate/conv/stem/stem_conv.hpp"
#include "generate/conv/tiled_conv.hpp"
#include "generate/core/config_name.hpp"
#include "generate/core/family.hpp"
#include "generate/epilogue/epilogue_model.hpp"
#include "generate/epilogue/epilogue_plan.hpp"
#include "generate/gemm/async_gemm.hpp"
#include "generate/gemm/cpu_gemm.hpp"
#include "generate/gemm/tiled_gemm.hpp"
#include "generate/gemm/wgmma_gemm.hpp"
#include "generate/mfma/mfma_families.hpp"
#include "generate/strict_f32.hpp"
#include "generate/wgmma/wgmma_config.hpp"

namespace warpsmith {
namespace {

/// Among equal predictions, the earlier family is preferred.
std::vector<BoundFamily> gemm_families(const Gemm& gemm) {
  if (gemm.a_type == f16x3 || gemm.b_type == f16x3) {
    Gemm strict = gemm;
    strict.a_type = strict_if_f16x3(gemm.a_type);
    strict.b_type = strict_if_f16x3(gemm.b_type);
    std::vector<BoundFamily> families = bind_families(gemm, {wgmma_family, mma_family});
    families.push_back(strict_family({strict}));
    return families;
  }
  return bind_families(gemm, {wgmma_family, mma_family, fma_family, mfma_family, cpu_family, tiled_family});
}

/// A family is given the convolution as it was written, and calls `plain` itself.
std::vector<BoundFamily> conv_families(const Conv& conv) {
  if (conv.type == f16x3) {
    Conv strict = conv;
    strict.type = ElementType::f32;
    std::vector<BoundFamily> families = bind_families(conv, {pointwise_family, im2col_family});
    families.push_back(strict_family({strict}));
    return families;
  }
  return bind_families(conv, {depthwise_family, pointwise_family, im2col_family, planes_family, stem_family,
                              gather_family, mfma_conv_family, cpu_conv_family, tiled_conv_family});
}

std::vector<BoundFamily> attention_families(const Attention& attention) {
  return bind_families(attention, {flash_family, flash_mma_family, tiled_attention_family});
}

/// Sets a flag in the name of a `wgmma` GEMM, which may stand for a convolution. Any other name is unchanged.
std::string with_flag(const std::string& config, bool WgmmaConfig::* flag) {
  if (std::optional<WgmmaConfig> gemm = parse_wgmma_config(config)) {
    (*gemm).*flag = true;
    return name(*gemm);
  }
  const std::optional<Wrapped> pointwise = parse_pointwise_config(config);
  return pointwise && pointwise->parts == 1 ? "gemm_" + with_flag(pointwise->inner, flag) : config;
}

}  // namespace

ByKind<std::vector<BoundFamily>()>& kernel_families() {
  static ByKind<std::vector<BoundFamily>()> families("the generator", gemm_families, conv_families,
                                                     attention_families);
  return families;
}

std::vector<Estimate> ranked_estimates(const Problem& problem, const DeviceInfo& device) {
  require_supported(problem);
  std::vector<Estimate> all;
  const double program_ns = unstaged_epilogue_ns(problem.signature(), device);
  for (const BoundFamily& family : kernel_families()(problem)) {
    for (Estimate& estimate : family.estimates(device)) {
      if (!family.models_epilogue) estimate.predicted_ns += program_ns;
      all.push_back(std::move(estimate));
    }
  }
  std::ranges::stable_sort(all, {}, &Estimate::predicted_ns);
  return all;
}

std::vector<std::string> ranked_configs(const Problem& problem, const DeviceInfo& device) {
  std::vector<std::string> names;
  for (Estimate& estimate : ranked_estimates(problem, device)) names.push_back(std::move(estimate.config));
  return names;
}

KernelPlan plan_problem(const Problem& problem, const DeviceInfo& device, const std::string& config) {
  require_supported(problem);
  const std::string chosen = config.empty() ? ranked_estimates(problem, device).front().config : config;
  for (const BoundFamily& family : kernel_families()(problem)) {
    if (family_of(chosen) == family.prefix)
      return with_epilogue(family.plan(chosen, device), problem.signature());
  }
  fail(ErrorKind::unsupported, "'{}' is not a configuration for this problem; try {}", chosen,
       ranked_estimates(problem, device).front().config);
}

std::string chained_config(const std::string& config) { return with_flag(config, &WgmmaConfig::chained); }

std::string upward_config(const std::string& config) {
  std::optional<ConvConfig> conv = parse_conv_config(config);
  if (!conv) return with_flag(config, &WgmmaConfig::upward);
  conv->tile.upward = true;
  return name(*conv);
}

std::vector<std::string> shortlist(const std::vector<Estimate>& ranked, std::size_t count) {
  // A model is least sure of how families compare, so each has an eighth of the places if it can fill them.
  const std::size_t reserved = count / 8;
  // No other place goes to what is predicted to take this many times as long.
  constexpr double hopeless = 8;
  std::map<std::string_view, std::size_t> seen;
  std::vector<std::pair<bool, std::size_t>> rivals;
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    const std::string_view family = kernel_family_of(ranked[i].config);
    const bool is_rival = std::isfinite(ranked.front().predicted_ns)
                              ? std::isfinite(ranked[i].predicted_ns)
                              : family == kernel_family_of(ranked.front().config);
    if (!is_rival) continue;
    const bool is_spare = ++seen[family] > reserved;
    if (!is_spare || ranked[i].predicted_ns <= hopeless * ranked.front().predicted_ns)
      rivals.emplace_back(is_spare, i);
  }
  std::ranges::sort(rivals);
  rivals.resize(std::min(count, rivals.size()));
  std::ranges::sort(rivals, {}, &std::pair<bool, std::size_t>::second);
  std::vector<std::string> names;
  names.reserve(rivals.size());
  for (const auto& rival : rivals) names.push_back(ranked[rival.second].config);
  return names;
}

std::vector<std::string> varied_shortlist(const std::vector<Estimate>& ranked, std::size_t count) {
  constexpr double hopeless = 1.4;
  std::set<std::string> seen;
  std::vector<std::string> names;
  std::size_t spare = count / 3;  // The places for a tile that is there already, in another cluster.
  for (const auto& [config, ns] : ranked) {
    const bool is_rival =
        names.empty() || (std::isfinite(ns) && ns <= hopeless * ranked.front().predicted_ns);
    if (names.size() == count || !is_rival) break;
    // A name starts with its family, its tile and its schedule, and then gives its stages, as in "_s4".
    const std::vector<std::string_view> words = split(config, '_');
    const auto stages = std::ranges::find_if(
        words, [](std::string_view word) { return word.starts_with('s') && parse_integer(word.substr(1)); });
    const std::string tile = fmt::format("{}", fmt::join(words.begin(), stages, "_"));
    const bool is_new_tile = seen.insert(tile).second;
    const bool is_new_cluster =
        words.end() - stages > 1 && seen.insert(fmt::format("{} {}", tile, stages[1])).second;
    if (!is_new_tile && (!is_new_cluster || spare == 0)) continue;
    if (!is_new_tile) --spare;
    names.push_back(config);
  }
  return names;
}

}  // namespace warpsmith
