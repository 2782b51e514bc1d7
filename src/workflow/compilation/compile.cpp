#include "workflow/compilation/compile.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/process/parallel.hpp"
#include "base/refusal.hpp"
#include "generate/generator.hpp"
#include "generate/tuned_plan.hpp"
#include "measure/check/checker.hpp"
#include "measure/timing/surroundings.hpp"

namespace warpsmith {
namespace {

std::vector<std::string> configs_for(const Problem& problem, const DeviceInfo& device,
                                     const CompileSettings& settings) {
  if (!settings.configs.empty()) return settings.configs;
  // Planning the default says why there is nothing to list.
  std::vector<std::string> configs{""};
  refusal([&] {
    if (settings.all_configs) configs = ranked_configs(problem, device);
    if (settings.top)
      configs = shortlist(ranked_estimates(problem, device), static_cast<std::size_t>(*settings.top));
  });
  return configs;
}

KernelPlan plan_kernel(CompiledKernel& kernel, const Problem& problem, const DeviceInfo& device,
                       const TuningTable& winners) {
  if (!kernel.config.empty()) return plan_problem(problem, device, kernel.config);
  TunedPlan best = plan_tuned(problem, device, winners);
  kernel.tuning = best.state();
  kernel.note = best.note;
  return std::move(best.plan);
}

}  // namespace

std::vector<CompiledKernel> compile_cases(const Target& target, const std::vector<CountedProblem>& cases,
                                          const CompileSettings& settings) {
  std::vector<KernelSource> sources = surrounding_sources();
  sources.push_back(ceilings_source(target.device));
  std::map<std::string, std::size_t> source_of_text;
  const auto index_of = [&](KernelSource source) {
    const auto [place, is_new] = source_of_text.emplace(source.text, sources.size());
    if (is_new) sources.push_back(std::move(source));
    return place->second;
  };
  std::set<std::string_view> checked_kinds;
  std::map<std::size_t, std::pair<std::size_t, std::vector<PlannedLaunch>>> source_and_launches;
  std::vector<CompiledKernel> kernels;
  for (const CountedProblem& item : cases) {
    for (const std::string& config : configs_for(item.problem, target.device, settings)) {
      CompiledKernel& kernel =
          kernels.emplace_back(CompiledKernel{item.problem.line(), item.problem.label(), config});
      try {
        KernelPlan plan = plan_kernel(kernel, item.problem, target.device, settings.winners);
        kernel.config = plan.config;
        source_and_launches[kernels.size() - 1] = {index_of(std::move(plan.source)),
                                                   std::move(plan.launches)};
        if (checked_kinds.insert(item.problem.kind().verb).second)
          std::ranges::for_each(checker_sources(target.device, item.problem), index_of);
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::unsupported) throw;
        kernel.unsupported = error.what();
      }
    }
  }
  std::vector<KernelBinary> binaries(sources.size());
  parallel_for(sources.size(),
               [&](std::size_t i) { binaries[i] = compile_cached(*target.compiler, sources[i]); });
  for (const auto& [kernel, planned] : source_and_launches)
    kernels[kernel].resources = resources_of(binaries[planned.first], planned.second, target.device);
  return kernels;
}

}  // namespace warpsmith
