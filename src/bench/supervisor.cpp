#include "bench/supervisor.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "device/runtimes.hpp"
#include "vendor/precision_variables.hpp"
#include "vendor/vendors.hpp"

namespace warpsmith {
namespace {

/// The path comes as bytes, because it need not be UTF-8 as JSON's text must.
TuningTable read_tuning(const std::vector<char>& bytes, const Device& device, TimingMethod method) {
  const Path path(bytes.begin(), bytes.end());
  try {
    if (path.empty()) return {};
    return {path, device.info(), {method, compiler_name(device.compiler().version(), device.info())}};
  } catch (const Error& error) {
    fail(error.kind(), "{}; --no-tuning does without it", error.what());
  }
}

/// The worker's state between requests.
class BenchWorker {
 public:
  Json open(const Json& request, const LineupMaker& make) {
    device_ = open_device(request["device"].get<std::string>());
    settings_ = request["timing"];
    lineup_ = make(*device_, request["providers"], request["providers_if_any"],
                   read_tuning(request["tuning_db"], *device_, settings_.method));
    for (const UserKernel kernel : request["candidates"])
      lineup_.providers.push_back(make_user_provider(*device_, kernel));

    RunInfo run = start_run(device_->info(), settings_.warm, settings_.method);
    run.versions["compiler"] = device_->compiler().version();
    std::vector<std::string> names;
    for (const auto& provider : lineup_.providers) {
      names.push_back(provider->name());
      run.versions[provider->name()] = provider->version();
    }
    std::erase_if(run.versions, [](const auto& entry) { return entry.second.empty(); });
    if (request["first"]) {
      Ceilings ceilings = recent_ceilings(*device_);
      run.bandwidth_bytes_per_s = ceilings.bandwidth_bytes_per_s;
      run.peak_flops_per_s = std::move(ceilings.peak_flops_per_s);
    }
    return {
        {"run", run}, {"providers", names}, {"baseline", lineup_.baseline}, {"warnings", lineup_.warnings}};
  }

  Json run_case(const Json& request, const Announce& announce) {
    const std::vector<std::string> wanted = request["providers"];
    std::vector<Provider*> providers;
    for (const auto& provider : lineup_.providers) {
      if (std::ranges::find(wanted, provider->name()) != wanted.end()) providers.push_back(provider.get());
    }
    return bench_case(*device_, parse_problem(request["problem"].get<std::string>()), providers, settings_,
                      announce);
  }

 private:
  std::unique_ptr<Device> device_;
  Lineup lineup_;
  TimingSettings settings_;
};

}  // namespace

BenchSupervisor::BenchSupervisor(BenchSettings settings)
    : settings_(std::move(settings)),
      races_(settings_.worker_command, settings_.device, settings_.timeout_s) {
  start_worker();
}

void BenchSupervisor::start_worker() {
  const bool first = providers_.empty();
  worker_ = std::make_unique<Worker>(settings_.worker_command);
  const std::string& tuning_db = settings_.tuning_db.native();
  const Json request{{"device", settings_.device},
                     {"providers", settings_.providers},
                     {"providers_if_any", settings_.providers_if_any},
                     {"tuning_db", std::vector(tuning_db.begin(), tuning_db.end())},
                     {"timing", settings_.timing},
                     {"candidates", settings_.candidates},
                     {"first", first}};
  Json answer;
  if (const auto failure = worker_->ask(request, answer, Worker::start_timeout_s)) {
    worker_.reset();
    fail(failure->kind, "{}", failure->reason);
  }
  if (!first) return;
  run_ = answer["run"];
  providers_ = answer["providers"];
  baseline_ = answer["baseline"];
  warnings_ = answer["warnings"];
}

std::optional<WorkerFailure> BenchSupervisor::attempt(const Problem& problem,
                                                      const std::vector<std::string>& providers,
                                                      Json& answer) {
  if (!worker_) start_worker();
  auto failure =
      worker_->ask({{"problem", problem.line()}, {"providers", providers}}, answer, settings_.timeout_s);
  if (failure) worker_.reset();
  return failure;
}

WorkerFailure BenchSupervisor::single_out(const Problem& problem, const std::vector<std::string>& providers,
                                          const WorkerFailure& failure) {
  for (const std::string& provider : providers) {
    Json ignored;
    if (auto own = attempt(problem, {provider}, ignored)) {
      own->stage = provider;
      return *own;
    }
  }
  return failure;
}

std::vector<Result> BenchSupervisor::measure(const Problem& problem) {
  std::vector<Result> results;
  for (std::vector<std::string> left = providers_for(providers_, problem); !left.empty();) {
    Json answer;
    auto failure = attempt(problem, left, answer);
    if (!failure) {
      results.insert(results.end(), answer.begin(), answer.end());
      break;
    }
    if (failure->stage == timing_stage && left.size() > 1) failure = single_out(problem, left, *failure);
    const bool known_culprit = std::ranges::find(left, failure->stage) != left.end();
    for (const std::string& provider : known_culprit ? std::vector{failure->stage} : std::vector(left)) {
      results.push_back({.provider = provider,
                         .status = failure->timed_out ? Status::timeout : Status::failed,
                         .reason = failure->reason});
      std::erase(left, provider);
    }
  }
  return results;
}

std::vector<Result> BenchSupervisor::run_case(const Problem& problem) {
  std::vector<Result> results = measure(problem);
  std::ranges::sort(results, {},
                    [&](const Result& result) { return std::ranges::find(providers_, result.provider); });
  for (Result& result : results) {
    const auto candidate = std::ranges::find(settings_.candidates, result.provider, &UserKernel::name);
    if (candidate != settings_.candidates.end() && !result.samples_ns.empty())
      races_.examine(*candidate, problem, result);
    describe_case(result, problem);
    result.floor_ns =
        floor_ns(problem, {run_.bandwidth_bytes_per_s, run_.peak_flops_per_s}, settings_.timing.warm);
    result.is_baseline = result.provider == baseline_ || find_vendor(result.provider) != nullptr;
  }
  return results;
}

void serve_bench(const LineupMaker& make) {
  clear_precision_variables();
  BenchWorker worker;
  serve([&](const Json& request, const Announce& announce) -> Json {
    if (request.contains("races")) return launch_for_race_detector(request);
    return request.contains("problem") ? worker.run_case(request, announce) : worker.open(request, make);
  });
}

}  // namespace warpsmith
