#include "bench/bench_case.hpp"

#include <algorithm>
#include <map>

#include "base/refusal.hpp"
#include "bench/user_kernel.hpp"
#include "measure/check/problem_checker.hpp"
#include "measure/check/shared_memory_filler.hpp"
#include "measure/timing/race.hpp"
#include "stats/stats.hpp"

namespace warpsmith {
namespace {

/// A provider on its way through a case. It is out once it has no candidates; its result then says why.
struct Entrant {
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
void keep_correct(Entrant& entrant, Checker& checker) {
  std::optional<Result> first_failure;
  std::erase_if(entrant.candidates, [&](const Candidate& candidate) {
    Verdict verdict;
    const auto refused = refusal([&] { verdict = checker.check(*candidate.launchable); });
    if (!refused && verdict.passed()) {
      entrant.checks_ns[candidate.launchable.get()].push_back(verdict.work_ns);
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
  if (!entrant.running() && first_failure) entrant.result = *first_failure;
}

/// Launches a kernel with NaNs in shared memory, which spoil any result that reads them unwritten.
class AfterLitter final : public Launchable {
 public:
  AfterLitter(Device& device, Launchable& kernel) : filler_(device), kernel_(kernel) {}

  void enqueue(const BufferSet& buffers) override {
    filler_.enqueue(0xff);
    kernel_.enqueue(buffers);
  }

 private:
  SharedMemoryFiller filler_;
  Launchable& kernel_;
};

/// For a user's kernel that has passed on the checker's present data.
void check_shared_memory(Entrant& entrant, Checker& checker, Device& device) {
  AfterLitter littered(device, *entrant.candidates.front().launchable);
  if (const Verdict verdict = checker.check(littered); !verdict.passed())
    entrant.retire(Status::wrong, "with other bytes in shared memory at its start, " + verdict.fault);
}

/// Leaves one candidate, and its batch. Where launches are long, those of the checks have been the race.
void keep_fastest(Entrant& entrant, const BatchMaker& maker) {
  Candidate chosen = entrant.fastest_checked();
  const double launch_ns = entrant.checked_ns(chosen);
  const bool is_long = launch_ns >= long_launch_ns;
  // The host timed those launches, and may have loaded code or been interrupted. So they rule out only what
  // is far behind, and dear to race.
  constexpr double far_behind = 4, host_ns = 5e7;
  std::erase_if(entrant.candidates, [&](const Candidate& each) {
    return entrant.checked_ns(each) > far_behind * launch_ns + host_ns;
  });
  if (!is_long) chosen = entrant.candidates[fastest(entrant.candidates, maker)];
  entrant.candidates = {chosen};
  entrant.result = {.config = chosen.config, .tuning = chosen.tuning, .note = chosen.note};
  entrant.batch = is_long ? maker.make_pass(*chosen.launchable) : maker.make(*chosen.launchable);
  if (is_long) entrant.batch->note_ns(launch_ns);
}

/// A race between back-to-back launches, or state kept from one to the next, shows only in the batch.
void check_batch(Entrant& entrant, Checker& checker) {
  const Verdict verdict =
      checker.check_all([&] { entrant.chosen_checks_ns().push_back(entrant.batch->sample_ns()); },
                        *entrant.candidates.front().launchable);
  entrant.result.max_error = verdict.max_error;
  entrant.batch.reset();
  if (!verdict.passed()) entrant.retire(Status::wrong, "when launched repeatedly, " + verdict.fault);
}

class Case {
 public:
  Case(Device& device, const std::vector<Provider*>& providers, const TimingSettings& settings,
       const Announce& announce)
      : device_(device), settings_(settings), announce_(announce) {
    for (Provider* provider : providers) entrants_.push_back({.provider = provider});
  }

  std::vector<Result> run(const Problem& problem) {
    if (const auto reason = refusal([&] { contest(problem); })) {
      for (Entrant& entrant : entrants_) {
        if (entrant.result.reason.empty()) entrant.retire(Status::unsupported, *reason);
      }
    }
    std::vector<Result> results;
    for (Entrant& entrant : entrants_) {
      entrant.result.problem = to_line(problem);
      entrant.result.provider = entrant.provider->name();
      results.push_back(std::move(entrant.result));
    }
    return results;
  }

 private:
  void contest(const Problem& problem) {
    const Rotation rotation = fitting_rotation(device_.info(), problem, settings_.warm);

    for (Entrant& entrant : entrants_) {
      announce_(entrant.provider->name());
      if (const auto reason = refusal([&] { entrant.candidates = entrant.provider->candidates(problem); })) {
        entrant.retire(Status::unsupported, *reason);
      }
    }
    announce_("");
    if (std::ranges::none_of(entrants_, &Entrant::running)) return;

    const std::unique_ptr<Checker> checker = make_checker(device_, problem, rotation.sets);
    const auto check = [&] { each_running([&](Entrant& entrant) { keep_correct(entrant, *checker); }); };
    for (const Pattern pattern : checker->untimed_patterns()) {
      checker->load(pattern);
      check();
    }
    checker->load(Pattern::random);
    const bool first_counts = counts_as_turn(check);
    each_running([&](Entrant& entrant) {
      if (is_user_provider(*entrant.provider)) check_shared_memory(entrant, *checker, device_);
    });
    const BatchMaker maker(device_, checker->sets(), rotation.flush, settings_.method);
    each_running([&](Entrant& entrant) { keep_fastest(entrant, maker); });

    TimingSettings settings = settings_;
    if (has_dear_turns()) settings.stop.samples = min_judged_pairs - (first_counts ? 2 : 1);
    time(settings);
    if (first_counts) add_checked_turn();
    if (counts_as_turn([&] { each_running([&](Entrant& entrant) { check_batch(entrant, *checker); }); }))
      add_checked_turn();
  }

  bool has_dear_turns() const {
    std::vector<double> launches_ns;
    for (const Entrant& entrant : entrants_) {
      if (entrant.running()) launches_ns.push_back(entrant.checked_ns(entrant.fastest_checked()));
    }
    return turns_are_dear(launches_ns, settings_.stop);
  }

  /// Runs `checks`. Their launches make a turn if turns are dear, and nothing disturbed them.
  bool counts_as_turn(const std::function<void()>& checks) {
    const std::unique_ptr<Monitor> monitor = has_dear_turns() ? device_.monitor() : nullptr;
    checks();
    return monitor && monitor->finish().disturbance.empty() && has_dear_turns();
  }

  void add_checked_turn() {
    for (Entrant& entrant : entrants_) {
      if (entrant.running()) entrant.result.samples_ns.push_back(entrant.chosen_checks_ns().back());
    }
  }

  template <typename Work>
  void each_running(Work work) {
    for (Entrant& entrant : entrants_) {
      if (!entrant.running()) continue;
      announce_(entrant.provider->name());
      work(entrant);
    }
    announce_("");
  }

  void time(const TimingSettings& settings) {
    std::vector<const Batch*> batches;
    for (const Entrant& entrant : entrants_) {
      if (entrant.batch) batches.push_back(&*entrant.batch);
    }
    announce_(timing_stage);
    const Timing timing = time_undisturbed(device_, batches, settings);
    for (std::size_t contender = 0; Entrant & entrant : entrants_) {
      if (entrant.batch) record_timing(entrant.result, timing, contender++);
    }
  }

  Device& device_;
  const TimingSettings& settings_;
  const Announce& announce_;
  std::vector<Entrant> entrants_;
};

}  // namespace

std::vector<Result> bench_case(Device& device, const Problem& problem,
                               const std::vector<Provider*>& providers, const TimingSettings& settings,
                               const Announce& announce) {
  return Case(device, providers, settings, announce).run(problem);
}

}  // namespace warpsmith
