#include "bench/tune_supervisor.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "base/text/strings.hpp"
#include "bench/bench_case.hpp"
#include "bench/providers.hpp"
#include "bench/vendor_search.hpp"
#include "device/runtimes.hpp"
#include "generate/provider.hpp"
#include "stats/stats.hpp"
#include "vendor/precision_variables.hpp"

namespace warpsmith {
namespace {

/// The worker's state between requests.
class TuneWorker {
 public:
  Json open(const Json& request) {
    device_ = open_device(request["device"].get<std::string>());
    settings_ = request["settings"];
    RunInfo run = start_run(device_->info(), settings_.timing.warm, settings_.timing.method);
    if (std::string version = device_->compiler().version(); !version.empty())
      run.versions["compiler"] = std::move(version);
    return run;
  }

  Json run(const Json& request, const Announce& announce, const SearchTools& tools) {
    const Problem problem = parse_problem(request["problem"].get<std::string>());
    if (request.contains("winner"))
      return race_vendor(problem, request["winner"], request["budget_s"], announce);
    return tune_case(*device_, {problem, request["trials"], settings_, request["compile_in_turn"]}, announce,
                     tools);
  }

 private:
  /// The results of the winner, of the library's proposals and of any configurations that its search found;
  /// or, if there is no library, why.
  Json race_vendor(const Problem& problem, const std::string& winner, double budget_s,
                   const Announce& announce) {
    const std::string name = with_vendors_named({"vendor"}, device_->info(), {problem}).front();
    if (!libraries_.contains(name)) libraries_[name] = make_lineup(*device_, {}, {name}, {});
    const Lineup& library = libraries_.at(name);
    if (library.providers.empty()) return library.warnings.front();
    const std::unique_ptr<Provider> ours = make_fixed_generator(*device_, winner);
    std::vector<Provider*> providers{ours.get(), library.providers.front().get()};
    std::unique_ptr<Provider> searched;
    if (auto* searchable = dynamic_cast<SearchableProvider*>(providers.back());
        searchable != nullptr && budget_s > 0) {
      std::vector<std::string> found =
          search_library(*device_, *searchable, problem, settings_.timing, budget_s, announce);
      if (!found.empty()) {
        searched = only_configs(*searchable, std::move(found));
        providers.push_back(searched.get());
      }
    }
    return bench_case(*device_, problem, providers, settings_.timing, announce);
  }

  std::unique_ptr<Device> device_;
  SearchSettings settings_;
  std::map<std::string, Lineup> libraries_;
};

VendorRace race_between(const Result& ours, const Result& theirs) {
  const Interval speedup = paired_speedup(theirs.samples_ns, ours.samples_ns);
  return {theirs.provider, median(theirs.samples_ns), speedup.value, outcome(speedup) == Outcome::win};
}

}  // namespace

TuneSupervisor::TuneSupervisor(TunerSettings settings)
    : settings_(std::move(settings)), run_(start_worker()) {}

RunInfo TuneSupervisor::start_worker() {
  worker_ = std::make_unique<Worker>(settings_.worker_command);
  Json answer;
  const Json request{{"device", settings_.device}, {"settings", settings_.search}};
  if (const auto failure = worker_->ask(request, answer, Worker::start_timeout_s)) {
    worker_.reset();
    fail(failure->kind, "{}", failure->reason);
  }
  return answer;
}

Search TuneSupervisor::search(const Problem& problem, std::vector<Trial> trials) {
  for (bool compile_in_turn = false;;) {
    if (!worker_) start_worker();
    Json answer;
    const auto failure =
        worker_->ask({{"problem", problem.line()}, {"trials", trials}, {"compile_in_turn", compile_in_turn}},
                     answer, settings_.timeout_s, Worker::Limit::each_stage);
    if (!failure) return answer;
    worker_.reset();
    if (failure->stage == compiling_stage && !std::exchange(compile_in_turn, true)) continue;

    const Status status = failure->timed_out ? Status::timeout : Status::failed;
    const std::optional<std::int64_t> culprit = parse_integer(failure->stage);
    if (!culprit) {
      return {.result = {.problem = problem.line(),
                         .provider = "warpsmith",
                         .status = status,
                         .reason = failure->reason},
              .trials = std::move(trials)};
    }
    Trial& trial = trials.at(static_cast<std::size_t>(*culprit));
    trial.status = status;
    trial.reason = failure->reason;
  }
}

void TuneSupervisor::race_vendor(const Problem& problem, double budget_s, Search& search) {
  if (!worker_) start_worker();
  Json answer;
  const Json request{{"problem", problem.line()}, {"winner", search.result.config}, {"budget_s", budget_s}};
  if (const auto failure = worker_->ask(request, answer, settings_.timeout_s, Worker::Limit::each_stage)) {
    worker_.reset();
    // A configuration that the heuristic would not propose may be the one that failed.
    if (budget_s > 0 && failure->stage == searching_stage) return race_vendor(problem, 0, search);
    answer = failure->reason;
  }
  if (answer.is_string()) {
    search.vendor_note = answer;
    return;
  }
  const std::vector<Result> results = answer;
  for (const Result& result : std::span(results).first(2)) {
    if (result.status == Status::ok) continue;
    search.vendor_note = fmt::format("{} {}: {}", result.provider, name(result.status), result.reason);
    return;
  }
  search.vendor = search.heuristic = race_between(results[0], results[1]);
  if (results.size() < 3 || results[2].status != Status::ok) return;
  if (const VendorRace found = race_between(results[0], results[2]);
      found.speedup < search.heuristic.speedup) {
    search.vendor = found;
    search.vendor_config = results[2].config;
  }
}

void serve_tuning(const SearchTools& tools) {
  clear_precision_variables();
  TuneWorker worker;
  serve([&](const Json& request, const Announce& announce) {
    return request.contains("problem") ? worker.run(request, announce, tools) : worker.open(request);
  });
}

}  // namespace warpsmith
