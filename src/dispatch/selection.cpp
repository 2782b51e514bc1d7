#include "dispatch/selection.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "dispatch/request.hpp"
#include "generate/core/config_name.hpp"
#include "generate/generator.hpp"
#include "generate/tuned_plan.hpp"
#include "problem/by_kind.hpp"

namespace warpsmith {
namespace {

using Tile = std::array<int, 3>;

/// After so many of a family's kernels have failed their check, the rest are not worth compiling.
constexpr int most_failures_in_a_family = 8;

std::string family_of(const std::string& config) { return config.substr(0, config.find('_')); }

std::string types_and_transposes(const Gemm& gemm) {
  return fmt::format("{} x {} -> {} {}{}", name(gemm.a_type), name(gemm.b_type), name(gemm.out_type),
                     gemm.trans_a ? 'T' : 'N', gemm.trans_b ? 'T' : 'N');
}

void require_configured(const KernelConfig& config, const Problem& problem) {
  static const ByKind<std::string()> describe("a KernelConfig", types_and_transposes);
  const std::string wanted = describe(to_gemm(sample_problem(config)));
  if (!describe.has(problem) || describe(problem) != wanted)
    fail(ErrorKind::unsupported, "this dispatcher is configured for {}, not {}", wanted, problem.label());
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

/// Takes plans in order of preference, and keeps the reasons for those that it turns down.
class Screen {
 public:
  Screen(int alignment_bytes, Clearing clear) : alignment_bytes_(alignment_bytes), clear_(std::move(clear)) {}

  bool is_worth_trying(const std::string& config) const {
    const auto same_family = [&](const std::string& other) { return family_of(other) == family_of(config); };
    return !failed_.contains(config) &&
           std::ranges::count_if(failed_, same_family) < most_failures_in_a_family;
  }

  bool accepts(const KernelPlan& plan) {
    if (plan.alignment_bytes > alignment_bytes_) {
      if (better_alignment_bytes_ == INT_MAX)
        reasons_.push_back(
            fmt::format("{} needs operands on multiples of {} bytes", plan.config, plan.alignment_bytes));
      better_alignment_bytes_ = std::min(better_alignment_bytes_, plan.alignment_bytes);
      return false;
    }
    const Clearance clearance = clear_ ? clear_(plan) : Clearance{};
    if (!clearance.note.empty() && (clearance.may_run || failed_.empty())) reasons_.push_back(clearance.note);
    if (!clearance.may_run) failed_.insert(plan.config);
    return clearance.may_run;
  }

  /// The first of each kind.
  std::string reasons() const {
    const std::string others = fmt::format("; {} kernels failed in all", failed_.size());
    return join(reasons_, "; ") + (failed_.size() > 1 ? others : "");
  }

  /// For the plan that was accepted. `note` stands if nothing was turned down.
  Selection selection(KernelPlan plan, bool is_tuned, const std::string& note) const {
    return {std::move(plan), is_tuned, reasons_.empty() ? note : reasons(), better_alignment_bytes_};
  }

 private:
  int alignment_bytes_;
  Clearing clear_;
  int better_alignment_bytes_ = INT_MAX;
  std::set<std::string> failed_;
  std::vector<std::string> reasons_;
};

}  // namespace

Selection Selector::select(const Problem& problem, int alignment_bytes, const Clearing& clear) const {
  if (config) require_configured(*config, problem);
  Screen screen(alignment_bytes, clear);
  std::vector<std::string> configs;
  if (config && !config->name.empty()) {
    configs = {config->name};
  } else if (config && has_preferences(*config)) {
    configs = ranked_configs(problem, device);
    apply_preferences(configs, *config);
  } else {
    TunedPlan best = plan_tuned(problem, device, *tuning);
    if (screen.accepts(best.plan))
      return screen.selection(std::move(best.plan), best.winner != nullptr, best.note);
    configs = ranked_configs(problem, device);
  }
  for (const std::string& each : configs) {
    if (!screen.is_worth_trying(each)) continue;
    KernelPlan plan = plan_problem(problem, device, each);
    if (screen.accepts(plan)) return screen.selection(std::move(plan), false, "");
  }
  fail(ErrorKind::unsupported, "{}", screen.reasons());
}

}  // namespace warpsmith
