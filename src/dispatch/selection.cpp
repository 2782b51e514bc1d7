#include "dispatch/selection.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "dispatch/request.hpp"
#include "generate/config_name.hpp"
#include "generate/generator.hpp"
#include "generate/tuned_plan.hpp"

namespace warpsmith {
namespace {

using Tile = std::array<int, 3>;

void require_kind(const KernelConfig& config, const Problem& problem) {
  const Gemm wanted = to_gemm(sample_problem(config));
  const auto kind = [](const Gemm& gemm) {
    return fmt::format("{} x {} -> {} {}{}", name(gemm.a_type), name(gemm.b_type), name(gemm.out_type),
                       gemm.trans_a ? 'T' : 'N', gemm.trans_b ? 'T' : 'N');
  };
  const auto* gemm = std::get_if<Gemm>(&problem.operation);
  if (gemm == nullptr || kind(*gemm) != kind(wanted))
    fail(ErrorKind::unsupported, "this dispatcher is configured for {}, not {}", kind(wanted),
         label(problem));
}

/// In doublings, summed over the sides that both give. A name has its tile after the family:
/// "tiled_64x64x16".
double distance(std::string_view config, const Tile& wanted) {
  const std::vector<std::string_view> words = split(config, '_');
  const auto tile = std::ranges::find_if(words, [](std::string_view word) {
    return contains(word, "x") && parse_integer(word.substr(0, word.find('x')));
  });
  if (tile == words.end()) return 0;
  const std::vector<std::string_view> sides = split(*tile, 'x');
  double sum = 0;
  for (std::size_t i = 0; i < std::min(sides.size(), wanted.size()); ++i) {
    const auto side = static_cast<double>(parse_integer(sides[i]).value_or(0));
    if (wanted[i] > 0 && side > 0) sum += std::abs(std::log2(side / wanted[i]));
  }
  return sum;
}

/// The name without its stages, and the prefetches that follow from them.
std::string without_ring(std::string_view config) {
  std::string rest;
  for (const std::string_view word : split(config, '_')) {
    if (!(word.starts_with('s') || word.starts_with('p')) || !parse_integer(word.substr(1))) rest += word;
  }
  return rest;
}

bool has_preferences(const KernelConfig& config) {
  return Tile{config.tile_m, config.tile_n, config.tile_k} != Tile{} || !config.pipeline.empty() ||
         !config.scheduler.empty();
}

/// Families keep their order, so that a preference never costs the tensor cores. Then the tile counts, then
/// the scheduler. The pipeline comes before them on AMD, and elsewhere only chooses among the rings of what
/// is first by then.
void apply_preferences(std::vector<std::string>& configs, const KernelConfig& wanted) {
  const auto family_of = [](const std::string& config) { return config.substr(0, config.find('_')); };
  std::map<std::string, std::size_t> family_rank;
  for (const std::string& config : configs) family_rank.emplace(family_of(config), family_rank.size());
  std::ranges::stable_sort(configs, {}, [&](const std::string& config) {
    // An MFMA kernel's name has the pipeline and the scheduler themselves.
    const bool is_mfma = family_of(config) == "mfma";
    const bool interwave = contains(config, "_ping") || contains(config, "_interwave");
    return std::tuple{family_rank.at(family_of(config)), is_mfma && !contains(config, wanted.pipeline),
                      distance(config, {wanted.tile_m, wanted.tile_n, wanted.tile_k}),
                      !wanted.scheduler.empty() && interwave != (wanted.scheduler == "interwave")};
  });

  if (wanted.pipeline != "mem" && wanted.pipeline != "compv3") return;
  const std::string first = without_ring(configs.front());
  const auto others = std::ranges::stable_partition(
      configs, [&](const std::string& config) { return without_ring(config) == first; });
  std::ranges::stable_sort(configs.begin(), others.begin(), {}, [&](const std::string& config) {
    int stages = 0;
    read_field(config, "s", {&stages});
    return wanted.pipeline == "mem" ? -stages : stages;
  });
}

}  // namespace

Selection Selector::select(const Problem& problem, int alignment_bytes) const {
  Selection selection;
  std::string first_refusal;
  const auto accept = [&](KernelPlan plan) {
    if (plan.alignment_bytes <= alignment_bytes) {
      selection.plan = std::move(plan);
      if (!first_refusal.empty()) selection.note = first_refusal;
      return true;
    }
    selection.better_alignment_bytes = std::min(selection.better_alignment_bytes, plan.alignment_bytes);
    if (first_refusal.empty())
      first_refusal =
          fmt::format("{} needs operands on multiples of {} bytes", plan.config, plan.alignment_bytes);
    return false;
  };

  if (config) require_kind(*config, problem);
  std::vector<std::string> configs;
  if (config && !config->name.empty()) {
    configs = {config->name};
  } else if (config && has_preferences(*config)) {
    configs = ranked_configs(problem, device);
    apply_preferences(configs, *config);
  } else {
    TunedPlan best = plan_tuned(problem, device, *tuning);
    selection.note = best.note;
    if (accept(std::move(best.plan))) {
      selection.is_tuned = best.winner != nullptr;
      return selection;
    }
    configs = ranked_configs(problem, device);
  }
  for (const std::string& each : configs) {
    if (accept(plan_problem(problem, device, each))) return selection;
  }
  fail(ErrorKind::unsupported, "{}", first_refusal);
}

}  // namespace warpsmith
