#include "workflow/sweep/sweep.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/hash.hpp"
#include "base/text/strings.hpp"
#include "device/device_lock.hpp"
#include "vendor/amd/driver_lineup.hpp"
#include "vendor/amd/gpus.hpp"
#include "vendor/precision_variables.hpp"
#include "workflow/sweep/problem_sweep.hpp"

namespace warpsmith {
namespace {

DriverSettings driver_settings(const SweepSettings& settings) {
  constexpr std::int64_t most = 1'000'000'000;  // The drivers count in 32 bits.
  DriverSettings drivers = settings.drivers;
  const StopRule& stop = settings.bench.timing.stop;
  drivers.iterations = std::min(stop.samples.value_or(drivers.iterations), most);
  drivers.warmup = std::min(stop.warmup_turns.value_or(drivers.warmup), most);
  drivers.timeout_s = settings.bench.timeout_s;
  drivers.warm = settings.bench.timing.warm;
  return drivers;
}

/// Changes with any configuration that rocMLIR may be given.
std::string perf_configs_hash(const DriverSettings& drivers, const std::string& arch) {
  std::string text;
  const auto add = [&](const char* source, const PerfConfigs& configs) {
    for (const auto& [line, chosen] : configs)
      text += fmt::format("{} {} {}\n", source, line, join({chosen.begin(), chosen.end()}, " "));
  };
  add("listed", drivers.listed_configs);
  if (drivers.tuned_configs.contains(arch)) add("tuned", drivers.tuned_configs.at(arch));
  if (drivers.quick_configs.contains(arch)) add("quick", drivers.quick_configs.at(arch));
  return text.empty() ? "" : content_hash(text).substr(0, 12);
}

/// Changes with any winner that these problems may use.
std::string winners_hash(const Path& database, const DeviceInfo& device, const SweepPlan& plan) {
  TuningTable table;
  try {
    if (!database.empty()) table = TuningTable(database, device);
  } catch (const Error&) {
    return "unreadable";  // A worker that needs it says why.
  }
  std::set<std::string> winners;
  for (const PlannedCase& each : plan.cases) {
    for (const TuningEntry& entry : table.entries(each.name))
      winners.insert(join({each.name, entry.kernel_version, entry.config, entry.vendor_config,
                           entry.timing_method, entry.compiler},
                          " "));
  }
  return winners.empty() ? "" : content_hash(join({winners.begin(), winners.end()}, "\n")).substr(0, 12);
}

SweepPlan plan_benchmarks(const DeviceInfo& device, const std::vector<CountedProblem>& cases,
                          const SweepSettings& settings) {
  const BenchSettings& bench = settings.bench;
  SweepPlan plan = plan_problems("bench", cases, settings.storage.shard, bench.timing);
  plan.rounds = settings.rounds;
  plan.damaged = settings.damaged;
  plan.method["--provider"] = join(bench.providers, ",");
  for (const std::string& name : bench.providers_if_any) plan.method["--provider"] += "," + name;
  for (const UserKernel& kernel : bench.candidates)
    plan.method[std::string(candidate_setting) + kernel.name] = trim(kernel.version + " " + kernel.config);
  plan.method["tuned winners"] = winners_hash(bench.tuning_db, device, plan);
  plan.method["--no-verify"] = settings.drivers.verify ? "" : "given";
  plan.method["--rocmlir_gen_flags"] = join(settings.drivers.rocmlir_gen_flags, " ");
  // These two are absent unless given, as they are from the stores of earlier versions.
  if (const std::string hash = perf_configs_hash(settings.drivers, device.arch); !hash.empty())
    plan.method["rocMLIR's perf configs"] = hash;
  if (!settings.drivers.gemm_library.empty())
    plan.method["--external-gemm-library"] = settings.drivers.gemm_library;
  plan.method["--mlir-build-dir"] = settings.drivers.mlir_build.empty() ? "" : "given";
  plan.method["--miopen-build-dir"] = settings.drivers.miopen_build.empty() ? "" : "given";
  return plan;
}

class BenchLane : public Lane {
 public:
  /// The providers are those of the whole list, so that every shard has the same.
  BenchLane(const DeviceInfo& device, const std::vector<CountedProblem>& cases, const SweepSettings& settings,
            const SweepObserver& observer, const Warn& warn)
      : cases_(cases), observer_(observer), run_(start_run(device, true)) {
    BenchSettings bench = settings.bench;
    bench.device = device.id;
    std::vector<Problem> problems;
    std::ranges::transform(cases, std::back_inserter(problems), &CountedProblem::problem);
    drivers_.emplace(bench.providers, bench.providers_if_any, device, problems, driver_settings(settings));
    std::ranges::for_each(drivers_->warnings(), warn);
    std::ranges::for_each(precision_warnings(), warn);
    for (std::vector<std::string>* names : {&bench.providers, &bench.providers_if_any})
      *names = with_vendors_named(*names, device, problems);
    lock_.emplace(device, warn);
    const bool has_ours = !bench.providers.empty() || !bench.candidates.empty();
    if (const std::vector<std::string> warm = drivers_->always_warm();
        !bench.timing.warm && !warm.empty() && (has_ours || warm.size() < drivers_->size())) {
      warn(
          fmt::format("{} can be timed only on warm caches, and the rest are on cold ones; --warm compares "
                      "like with like",
                      join(warm, ", ")));
    }
    if (!drivers_->empty() && !has_ours) return;
    run_ = supervisor_.emplace(bench).run_info();
    require_same_device(device, run_.device);
    std::ranges::for_each(supervisor_->warnings(), warn);
  }

  RunInfo run_info() const override { return run_; }

  CaseOutcome run_case(std::size_t place, int round) override {
    const auto& [problem, count] = cases_[place];
    std::vector<Result> results;
    if (supervisor_ && round_ != 0 && round_ != round) supervisor_->end_worker();
    round_ = round;
    if (supervisor_) results = supervisor_->run_case(problem);
    std::ranges::move(drivers_->run_case(problem), std::back_inserter(results));
    CaseOutcome outcome;
    for (Result& result : results) {
      result.count = count;
      result.round = round;
      outcome.records.push_back(case_record(result));
      outcome.failed |= result.status == Status::failed;
    }
    outcome.stored = [this, results = std::move(results)] { observer_.finished(results); };
    return outcome;
  }

 private:
  const std::vector<CountedProblem>& cases_;
  const SweepObserver& observer_;
  RunInfo run_;
  std::optional<DriverLineup> drivers_;
  std::optional<DeviceLock> lock_;
  std::optional<BenchSupervisor> supervisor_;
  int round_ = 0;
};

}  // namespace

DeviceChoice choose_sweep_device(const std::string& request, const std::vector<std::string>& providers) {
  const auto drivers = std::ranges::count_if(providers, find_amd_driver);
  const bool has_others = drivers + std::ranges::count(providers, "vendor") < std::ssize(providers);
  if (request.empty() ? drivers == 0 : !is_hip(request)) return choose_device(request);
  if (has_others) return choose_device(request.empty() ? "hip" : request);
  return {choose_amd_gpu(request)};
}

StoredSweep sweep_benchmarks(const std::vector<DeviceInfo>& devices, const std::vector<CountedProblem>& cases,
                             const SweepSettings& settings, const SweepObserver& observer) {
  return run_problems<BenchLane>(plan_benchmarks(devices.at(0), cases, settings), devices, cases, settings,
                                 observer);
}

Results run_sweep(const DeviceInfo& device, const std::vector<CountedProblem>& cases,
                  const SweepSettings& settings, const SweepObserver& observer) {
  return results_of(sweep_benchmarks({device}, cases, settings, observer));
}

}  // namespace warpsmith
