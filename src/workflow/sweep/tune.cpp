#include "workflow/sweep/tune.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/files/installation.hpp"
#include "base/json_input.hpp"
#include "base/refusal.hpp"
#include "base/stopwatch.hpp"
#include "base/text/printable.hpp"
#include "base/text/strings.hpp"
#include "device/device_lock.hpp"
#include "generate/tuned_plan.hpp"
#include "stats/stats.hpp"
#include "vendor/precision_variables.hpp"
#include "workflow/sweep/problem_sweep.hpp"

namespace warpsmith {
namespace {

constexpr double least_vendor_share = 0.1;

/// The model's choice, then the stored winner, so that a short search cannot lose it, then the rest.
std::vector<Trial> trials_for(const Problem& problem, const DeviceInfo& device, const TuneSettings& settings,
                              const TuningTable& stored) {
  const std::vector<Estimate> estimates = ranked_estimates(problem, device);
  std::vector<Trial> trials;
  const auto add = [&](const std::string& config) {
    if (config.empty() || std::ranges::count(trials, config, &Trial::config) > 0) return;
    Trial& trial = trials.emplace_back(Trial{config});
    const auto known = std::ranges::find(estimates, config, &Estimate::config);
    if (known != estimates.end() && std::isfinite(known->predicted_ns))
      trial.predicted_ns = known->predicted_ns;
  };
  add(estimates.front().config);
  add(plan_tuned(problem, device, stored).plan.config);
  for (Trial& trial : trials) trial.seeded = true;
  std::ranges::for_each(settings.configs, add);
  if (!settings.configs.empty()) return trials;
  const bool is_chain = settings.tuner.search.timing.method == TimingMethod::back_to_back;
  for (const std::string& config : shortlist(estimates, settings.top))
    add(is_chain ? chained_config(config) : config);
  return trials;
}

TuningEntry entry_for(const Search& search, const RunInfo& run, const std::string& tuned_at = utc_now()) {
  const auto compiler = run.versions.find("compiler");
  return {.problem = search.result.problem,
          .config = search.result.config,
          .kernel_version = search.kernel_version,
          .median_ns = median(search.result.samples_ns),
          .cache_mode = run.cache_mode,
          .build = run.build,
          .tuned_at = tuned_at,
          .vendor = search.vendor,
          .heuristic = search.heuristic,
          .vendor_config = search.vendor_config,
          // A sweep that does not name its method was timed back to back.
          .timing_method = run.timing_method.empty() ? name(TimingMethod::back_to_back) : run.timing_method,
          .compiler = compiler_name(compiler == run.versions.end() ? "" : compiler->second, run.device)};
}

/// The winner's result, with the rest of the search under a key of its own.
CaseRecord record_of(const Search& search) {
  const VendorRace& race = search.vendor;
  Json record = search.result;
  record["search"] = {{"kernel_version", search.kernel_version},
                      {"untuned_samples_ns", search.untuned_ns},
                      {"candidates", search.trials},
                      {"seconds", search.seconds},
                      {"stored", search.stored},
                      {"vendor", race.library},
                      {"vendor_ns", race.median_ns},
                      {"speedup_over_vendor", race.speedup},
                      {"beats_vendor", race.won},
                      {"heuristic_ns", search.heuristic.median_ns},
                      {"speedup_over_heuristic", search.heuristic.speedup},
                      {"beats_heuristic", search.heuristic.won},
                      {"vendor_config", search.vendor_config},
                      {"vendor_note", search.vendor_note}};
  return case_record(record);
}

Search search_of(const CaseRecord& record) {
  Search search;
  try {
    const Json json = Json::parse(record.json);
    const Json& more = json.at("search");
    json.get_to(search.result);
    more.at("kernel_version").get_to(search.kernel_version);
    more.at("untuned_samples_ns").get_to(search.untuned_ns);
    more.at("candidates").get_to(search.trials);
    more.at("seconds").get_to(search.seconds);
    more.at("stored").get_to(search.stored);
    more.at("vendor").get_to(search.vendor.library);
    more.at("vendor_ns").get_to(search.vendor.median_ns);
    more.at("speedup_over_vendor").get_to(search.vendor.speedup);
    more.at("beats_vendor").get_to(search.vendor.won);
    more.at("vendor_note").get_to(search.vendor_note);
    // A record without these keys is of a race against the heuristic alone.
    const VendorRace& vendor = search.vendor;
    search.heuristic = {vendor.library, more.value("heuristic_ns", vendor.median_ns),
                        more.value("speedup_over_heuristic", vendor.speedup),
                        more.value("beats_heuristic", vendor.won)};
    search.vendor_config = more.value("vendor_config", "");
  } catch (const Json::exception& error) {
    fail(ErrorKind::bad_input, "the search of '{}' is damaged: {}; run it again",
         excerpt(record.problem, 200), cause_of(error));
  }
  search.stored &= search.result.status == Status::ok;
  return search;
}

SweepPlan plan_tuning(const std::vector<CountedProblem>& cases, const TuneSettings& settings) {
  const SearchSettings& search = settings.tuner.search;
  SweepPlan plan = plan_problems("tune", cases, settings.storage.shard, search.timing);
  plan.damaged = settings.damaged;
  plan.method["--budget"] = fmt::format("{}", search.budget_s);
  plan.method["--top"] = std::to_string(settings.top);
  plan.method["--config"] = join(settings.configs, ",");
  plan.method["--survey"] = search.survey ? "given" : "";
  plan.method["--no-vendor"] = settings.races_vendor ? "" : "given";
  return plan;
}

class TuneLane : public Lane {
 public:
  TuneLane(const DeviceInfo& device, const std::vector<CountedProblem>& cases, const TuneSettings& settings,
           const TuneObserver& observer, const Warn& warn)
      : device_(device), cases_(cases), settings_(settings), observer_(observer) {
    if (!settings.tuner.search.survey) writer_.emplace(settings.database);
    lock_.emplace(device, warn);
    if (writer_) stored_ = TuningTable(settings.database, device, {settings.tuner.search.timing.method});
    if (writer_ && settings.races_vendor) std::ranges::for_each(precision_warnings(), warn);
    TunerSettings tuner = settings.tuner;
    tuner.device = device.id;
    require_same_device(device, supervisor_.emplace(tuner).run_info().device);
  }

  RunInfo run_info() const override { return supervisor_->run_info(); }

  CaseOutcome run_case(std::size_t place, int /*round*/) override {
    const Search search = tune(cases_[place]);
    CaseOutcome outcome;
    outcome.records = {record_of(search)};
    outcome.failed = search.result.status == Status::failed ||
                     std::ranges::count(search.trials, std::optional(Status::failed), &Trial::status) > 0;
    outcome.stored = [this, search] { observer_.finished(supervisor_->run_info(), search); };
    return outcome;
  }

 private:
  Search tune(const CountedProblem& item) {
    const Problem& problem = item.problem;
    const Stopwatch watch;
    std::vector<Trial> trials;
    const auto refused = refusal([&] { trials = trials_for(problem, device_, settings_, stored_); });
    Search search =
        refused
            ? Search{.result = {.provider = "warpsmith", .status = Status::unsupported, .reason = *refused}}
            : supervisor_->search(problem, std::move(trials));
    describe_case(search.result, problem);
    search.result.count = item.count;
    if (writer_ && search.result.status == Status::ok) {
      // Stored first without the race, so that an interruption of that does not lose the winner.
      writer_->store(device_, entry_for(search, supervisor_->run_info()));
      if (settings_.races_vendor) {
        // A slow compiler must not leave the library unsearched, which would flatter the winner.
        const double budget_s = settings_.tuner.search.budget_s;
        supervisor_->race_vendor(problem, std::max(budget_s - watch.seconds(), least_vendor_share * budget_s),
                                 search);
        writer_->store(device_, entry_for(search, supervisor_->run_info()));
      }
      search.stored = true;
      search.result.tuning = "tuned";
    }
    search.seconds = watch.seconds();
    return search;
  }

  const DeviceInfo& device_;
  const std::vector<CountedProblem>& cases_;
  const TuneSettings& settings_;
  const TuneObserver& observer_;
  std::optional<TuningWriter> writer_;
  std::optional<DeviceLock> lock_;
  TuningTable stored_;
  std::optional<TuneSupervisor> supervisor_;
};

}  // namespace

TuneSettings usual_tune_settings(const std::string& database) {
  TuneSettings settings;
  settings.tuner.worker_command = {command_path(), "tune-worker"};
  settings.database = database.empty() ? default_tuning_path() : Path(database);
  settings.tuner.search.budget_s = 30;
  settings.tuner.search.timing = {.stop = {.warmup_s = 0.01, .budget_s = 0.06}};
  return settings;
}

StoredSweep sweep_tuning(const std::vector<DeviceInfo>& devices, const std::vector<CountedProblem>& cases,
                         const TuneSettings& settings, const TuneObserver& observer) {
  StoredSweep sweep =
      run_problems<TuneLane>(plan_tuning(cases, settings), devices, cases, settings, observer);
  if (settings.storage.resume && !is_survey(sweep.plan)) {
    // The first part may have written another database.
    Tuning earlier = tuning_of(sweep);
    const TuningTable table(settings.database, devices.at(0));
    std::erase_if(earlier.searches, [&](const Search& search) {
      return std::ranges::count(table.entries(search.result.problem), sweep.run.timing_method,
                                &TuningEntry::timing_method) > 0;
    });
    store_winners(earlier, settings.database);
  }
  return sweep;
}

Tuning tuning_of(const StoredSweep& sweep) {
  Tuning tuning{.run = sweep.run, .omissions = omissions_of(sweep)};
  std::ranges::transform(sweep.records, std::back_inserter(tuning.searches), search_of);
  return tuning;
}

bool is_survey(const SweepPlan& plan) {
  const auto survey = plan.method.find("--survey");
  return survey != plan.method.end() && !survey->second.empty();
}

AddedWinners store_winners(const Tuning& tuning, const Path& database) {
  std::vector<Winner> winners;
  for (const Search& search : tuning.searches) {
    if (search.stored)
      winners.emplace_back(tuning_key(tuning.run.device),
                           entry_for(search, tuning.run, tuning.run.started_at));
  }
  return TuningWriter(database).add(winners);
}

Tuning run_tuning(const DeviceInfo& device, const std::vector<CountedProblem>& cases,
                  const TuneSettings& settings, const TuneObserver& observer) {
  return tuning_of(sweep_tuning({device}, cases, settings, observer));
}

}  // namespace warpsmith
