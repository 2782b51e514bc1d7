#include "dispatch/selection.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "base/error.hpp"
#include "base/text/strings.hpp"
#include "dispatch/request.hpp"
#include "generate/gemm/config_traits.hpp"
#include "generate/generator.hpp"
#include "generate/strict_f32.hpp"
#include "generate/tuned_plan.hpp"
#include "problem/by_kind.hpp"

namespace warpsmith {
namespace {

using Tile = std::array<int, 3>;

/// After so many of a family's kernels have failed their check, the rest are not worth compiling.
constexpr int most_failures_in_a_family = 8;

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

/// In doublings, summed over the sides that both give.
double distance(const Tile& tile, const Tile& wanted) {
  double sum = 0;
  for (std::size_t i = 0; i < tile.size(); ++i) {
    if (wanted[i] > 0 && tile[i] > 0) sum += std::abs(std::log2(1.0 * tile[i] / wanted[i]));
  }
  return sum;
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
  std::map<std::string, ConfigTraits> traits;
  for (const std::string& config : configs) {
    family_rank.emplace(kernel_family_of(config), family_rank.size());
    traits.emplace(config, traits_of(config));
  }
  std::ranges::stable_sort(configs, {}, [&](const std::string& config) {
    const ConfigTraits& own = traits.at(config);
    return std::tuple{family_rank.at(std::string(kernel_family_of(config))),
                      !own.pipeline.empty() && !wanted.pipeline.empty() && own.pipeline != wanted.pipeline,
                      distance(own.tile, {wanted.tile_m, wanted.tile_n, wanted.tile_k}),
                      !wanted.scheduler.empty() && own.interwave != (wanted.scheduler == "interwave")};
  });

  if (wanted.pipeline != "mem" && wanted.pipeline != "compv3") return;
  const std::string& first = traits.at(configs.front()).without_ring;
  const auto others = std::ranges::stable_partition(
      configs, [&](const std::string& config) { return traits.at(config).without_ring == first; });
  std::ranges::stable_sort(configs.begin(), others.begin(), {}, [&](const std::string& config) {
    return traits.at(config).stages * (wanted.pipeline == "mem" ? -1 : 1);
  });
}

/// Takes plans in order of preference, and keeps the reasons for those that it turns down.
class Screen {
 public:
  Screen(int alignment_bytes, Clearing clear) : alignment_bytes_(alignment_bytes), clear_(std::move(clear)) {}

  bool is_worth_trying(const std::string& config) const {
    const auto same_family = [&](const std::string& other) {
      return kernel_family_of(other) == kernel_family_of(config);
    };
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
