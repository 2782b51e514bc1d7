#include "bench/bench_case.hpp"

#include <algorithm>
#include <deque>
#include <limits>
#include <map>

#include "base/refusal.hpp"
#include "bench/user_kernel.hpp"
#include "measure/check/shared_memory_filler.hpp"
#include "measure/timing/race.hpp"
#include "measure/timing/testbed.hpp"
#include "stats/stats.hpp"

namespace warpsmith {
namespace {

/// A provider on its way through a case. It is out once it has no candidates; its result then says why.
struct ProviderRun {
  Provider* provider;
  std::vector<Candidate> candidates;
  std::map<const Launchable*, std::vector<double>> checks_ns;  ///< Of each candidate, in order.
  std::optional<Batch> batch;
  Result result;

  bool running() const { return !candidates.empty(); }
  double checked_ns(const Candidate& candidate) const {
    return std::ranges::min(checks_ns.at(candidate.launchable.get()));
  }
  std::vector<double>& chosen_checks_ns() { return checks_ns.at(candidates.front().launchable.get()); }
  Candidate fastest_checked() const {
    return std::ranges::min(candidates, {}, [this](const Candidate& each) { return checked_ns(each); });
  }
  void retire(Status status, std::string reason) {
    batch.reset();
    candidates.clear();
    result.status = status;
    result.reason = std::move(reason);
    result.samples_ns.clear();
  }
};

/// Drops the candidates that fail. If all do, the provider's own first choice gives the reason.
void keep_correct(ProviderRun& run, Checker& checker) {
  std::optional<Result> first_failure;
  std::erase_if(run.candidates, [&](const Candidate& candidate) {
    Verdict verdict;
    const auto refused = refusal([&] { verdict = checker.check(*candidate.launchable); });
    if (!refused && verdict.passed()) {
      run.checks_ns[candidate.launchable.get()].push_back(verdict.work_ns);
      return false;
    }
    if (!first_failure || (first_failure->status == Status::unsupported && !refused)) {
      first_failure = Result{.config = candidate.config,
                             .tuning = candidate.tuning,
                             .note = candidate.note,
                             .status = refused ? Status::unsupported : Status::wrong,
                             .reason = refused.value_or(verdict.fault),
                             .max_error = refused ? std::nullopt : std::optional(verdict.max_error)};
    }
    return true;
  });
  if (!run.running() && first_failure) run.result = *first_failure;
}

/// Launches a kernel with NaNs in shared memory, which spoil any result that reads them unwritten.
class AfterFiller final : public Launchable {
 public:
  AfterFiller(Device& device, Launchable& kernel) : filler_(device), kernel_(kernel) {}

  void enqueue(const BufferSet& buffers) override {
    filler_.enqueue(0xff);
    kernel_.enqueue(buffers);
  }

 private:
  SharedMemoryFiller filler_;
  Launchable& kernel_;
};

/// For a user's kernel that has passed on the checker's present data.
void check_shared_memory(ProviderRun& run, Checker& checker, Device& device) {
  AfterFiller after_filler(device, *run.candidates.front().launchable);
  if (const Verdict verdict = checker.check(after_filler); !verdict.passed())
    run.retire(Status::wrong, "with other bytes in shared memory at its start, " + verdict.fault);
}

Candidate winner_of_race(const std::vector<Candidate>& candidates, const Testbed& testbed) {
  std::deque<Batch> batches;
  std::vector<const Batch*> field;
  field.reserve(candidates.size());
  for (const Candidate& each : candidates)
    field.push_back(&batches.emplace_back(testbed.race_batch(*each.launchable)));
  Monitor unwatched;
  return candidates[race_by_halving(field, std::numeric_limits<double>::infinity(), unwatched).winner];
}

/// Leaves one candidate, and its batch. Where launches are long, those of the checks have been the race.
void keep_fastest(ProviderRun& run, const Testbed& testbed) {
  Candidate chosen = run.fastest_checked();
  const double launch_ns = run.checked_ns(chosen);
  const bool is_long = launch_ns >= long_launch_ns;
  // The host timed those launches, and may have loaded code or been interrupted. So they rule out only what
  // is far behind, and slow to race.
  constexpr double far_behind = 4, host_ns = 5e7;
  std::erase_if(run.candidates, [&](const Candidate& each) {
    return run.checked_ns(each) > far_behind * launch_ns + host_ns;
  });
  if (!is_long && run.candidates.size() > 1) chosen = winner_of_race(run.candidates, testbed);
  run.candidates = {chosen};
  run.result = {.config = chosen.config, .tuning = chosen.tuning, .note = chosen.note};
  run.batch =
      is_long ? testbed.batches.make_pass(*chosen.launchable) : testbed.batches.make(*chosen.launchable);
  if (is_long) run.batch->note_ns(launch_ns);
}

void check_batch(ProviderRun& run, Testbed& testbed) {
  const Verdict verdict = testbed.check_batch(*run.batch, *run.candidates.front().launchable);
  run.chosen_checks_ns().push_back(verdict.work_ns);
  run.result.max_error = verdict.max_error;
  run.batch.reset();
  if (!verdict.passed()) run.retire(Status::wrong, verdict.fault);
}

class Case {
 public:
  Case(Device& device, const std::vector<Provider*>& providers, const TimingSettings& settings,
       const Announce& announce)
      : device_(device), settings_(settings), announce_(announce) {
    for (Provider* provider : providers) runs_.push_back({.provider = provider});
  }

  std::vector<Result> measure(const Problem& problem) {
    if (const auto reason = refusal([&] { contest(problem); })) {
      for (ProviderRun& run : runs_) {
        if (run.result.reason.empty()) run.retire(Status::unsupported, *reason);
      }
    }
    std::vector<Result> results;
    for (ProviderRun& run : runs_) {
      run.result.problem = problem.line();
      run.result.provider = run.provider->name();
      results.push_back(std::move(run.result));
    }
    return results;
  }

 private:
  void contest(const Problem& problem) {
    const Rotation rotation = fitting_rotation(device_.info(), problem, settings_.warm);

    for (ProviderRun& run : runs_) {
      announce_(run.provider->name());
      if (const auto reason = refusal([&] { run.candidates = run.provider->candidates(problem); })) {
        run.retire(Status::unsupported, *reason);
      }
    }
    announce_("");
    if (std::ranges::none_of(runs_, &ProviderRun::running)) return;

    Testbed testbed(device_, problem, rotation, settings_.method);
    const auto check = [&] { each_running([&](ProviderRun& run) { keep_correct(run, testbed.checker); }); };
    bool first_counts = false;
    for (const Pattern pattern : testbed.checker.patterns()) {
      testbed.checker.load(pattern);
      if (pattern == Pattern::random) {
        first_counts = counts_as_sample(check);
      } else {
        check();
      }
    }
    each_running([&](ProviderRun& run) {
      if (is_user_provider(*run.provider)) check_shared_memory(run, testbed.checker, device_);
    });
    each_running([&](ProviderRun& run) { keep_fastest(run, testbed); });

    TimingSettings settings = settings_;
    if (has_slow_samples()) settings.stop.samples = min_judged_pairs - (first_counts ? 2 : 1);
    time(settings);
    if (first_counts) add_checked_sample();
    if (counts_as_sample([&] { each_running([&](ProviderRun& run) { check_batch(run, testbed); }); }))
      add_checked_sample();
  }

  bool has_slow_samples() const {
    std::vector<double> launches_ns;
    for (const ProviderRun& run : runs_) {
      if (run.running()) launches_ns.push_back(run.checked_ns(run.fastest_checked()));
    }
    return samples_are_slow(launches_ns, settings_.stop);
  }

  /// Runs `checks`. Where samples are slow, their launches count as one for each provider, unless something
  /// disturbed them.
  bool counts_as_sample(const std::function<void()>& checks) {
    const std::unique_ptr<Monitor> monitor = has_slow_samples() ? device_.monitor() : nullptr;
    checks();
    return monitor && monitor->finish().disturbance.empty() && has_slow_samples();
  }

  void add_checked_sample() {
    for (ProviderRun& run : runs_) {
      if (run.running()) run.result.samples_ns.push_back(run.chosen_checks_ns().back());
    }
  }

  template <typename Work>
  void each_running(Work work) {
    for (ProviderRun& run : runs_) {
      if (!run.running()) continue;
      announce_(run.provider->name());
      work(run);
    }
    announce_("");
  }

  void time(const TimingSettings& settings) {
    std::vector<const Batch*> batches;
    for (const ProviderRun& run : runs_) {
      if (run.batch) batches.push_back(&*run.batch);
    }
    announce_(timing_stage);
    const Timing timing = time_undisturbed(device_, batches, settings);
    for (std::size_t contender = 0; ProviderRun & run : runs_) {
      if (run.batch) record_timing(run.result, timing, contender++);
    }
  }

  Device& device_;
  const TimingSettings& settings_;
  const Announce& announce_;
  std::vector<ProviderRun> runs_;
};

}  // namespace

std::vector<Result> bench_case(Device& device, const Problem& problem,
                               const std::vector<Provider*>& providers, const TimingSettings& settings,
                               const Announce& announce) {
  return Case(device, providers, settings, announce).measure(problem);
}

}  // namespace warpsmith
