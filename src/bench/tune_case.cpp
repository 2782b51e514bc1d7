#include "bench/tune_case.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "base/process/parallel.hpp"
#include "base/refusal.hpp"
#include "base/stopwatch.hpp"
#include "generate/tuned_plan.hpp"
#include "measure/timing/testbed.hpp"
#include "stats/stats.hpp"

namespace warpsmith {
namespace {

/// Past these shares of the budget no further candidate enters a stage, which leaves time for the next.
constexpr double compiling_share = 0.5;
constexpr double checking_share = 0.7;
constexpr double batching_share = 0.85;

/// A candidate on its way through a search. It is out once it has no plan; its trial then says why.
struct CandidateRun {
  std::string stage;
  Trial trial;
  std::optional<KernelPlan> plan;
  std::shared_ptr<Launchable> launchable;
  std::optional<Batch> race_batch;

  bool running() const { return plan.has_value(); }
  void retire(std::optional<Status> status, std::string reason) {
    race_batch.reset();
    launchable.reset();
    plan.reset();
    trial.status = status;
    trial.reason = std::move(reason);
    trial.samples_ns.clear();
  }
  void skip() { retire(std::nullopt, "the budget ran out"); }
  void judge(const Verdict& verdict) {
    trial.max_error = verdict.max_error;
    if (!verdict.passed()) retire(Status::wrong, verdict.fault);
  }
};

class Searcher {
 public:
  Searcher(Device& device, const SearchRequest& request, const Announce& announce, const SearchTools& tools)
      : device_(device), request_(request), settings_(request.settings), announce_(announce), tools_(tools) {
    for (const Trial& trial : request.trials) runners_.push_back({std::to_string(runners_.size()), trial});
  }

  Search run() {
    if (const auto reason = refusal([&] { contest(); })) {
      for (CandidateRun& runner : runners_) {
        if (runner.trial.reason.empty()) runner.retire(Status::unsupported, *reason);
      }
    }
    if (running().empty()) search_ = {.result = most_relevant_reason()};
    search_.result.problem = request_.problem.line();
    search_.result.provider = "warpsmith";
    for (CandidateRun& runner : runners_) search_.trials.push_back(std::move(runner.trial));
    return std::move(search_);
  }

 private:
  void contest() {
    const Rotation rotation = fitting_rotation(device_.info(), request_.problem, settings_.timing.warm);
    for (CandidateRun& runner : runners_) {
      if (runner.trial.status) continue;
      attempt(runner,
              [&] { runner.plan = tools_.plan(request_.problem, device_.info(), runner.trial.config); });
    }
    compile();
    if (running().empty()) return;

    announce_("");
    Checker& checker = testbed_.emplace(device_, request_.problem, rotation, settings_.timing.method).checker;
    const std::vector<Pattern> patterns = checker.patterns();
    for (double done = 1; const Pattern pattern : patterns) {
      checker.load(pattern);
      const bool is_last = pattern == patterns.back();
      const double progress = done++ / static_cast<double>(patterns.size() - 1);
      admit(is_last ? batching_share : std::lerp(compiling_share, checking_share, progress),
            [&](CandidateRun& runner) {
              if (!runner.launchable) runner.launchable = bind_plan(*runner.plan, device_);
              runner.judge(checker.check(*runner.launchable));
              if (is_last && runner.running())
                runner.race_batch = blamed(runner, testbed_->race_batch(*runner.launchable));
            });
    }
    if (settings_.survey) return survey();
    while (!running().empty() && !race()) {
    }
  }

  /// Candidates that differ only in their launches share one compilation.
  void compile() {
    std::map<std::string, std::size_t> positions;
    std::vector<std::vector<CandidateRun*>> groups;
    for (CandidateRun* runner : running()) {
      const auto [found, is_new] = positions.emplace(kernel_version(*runner->plan), groups.size());
      if (is_new) groups.emplace_back();
      groups[found->second].push_back(runner);
    }
    std::mutex announcing;
    const auto build = [&](std::size_t i) {
      const CandidateRun& first = *groups[i].front();
      if (!first.trial.seeded && spent(compiling_share))
        return void(std::ranges::for_each(groups[i], &CandidateRun::skip));
      {
        const std::scoped_lock lock(announcing);
        announce_(request_.compile_in_turn ? first.stage : compiling_stage);
      }
      try {
        compile_cached(device_.compiler(), first.plan->source);
      } catch (const Error& error) {
        for (CandidateRun* runner : groups[i]) runner->retire(Status::failed, error.what());
      }
    };
    if (!request_.compile_in_turn) return parallel_for(groups.size(), build);
    for (std::size_t i = 0; i < groups.size(); ++i) build(i);
  }

  /// Puts the runners through `work` in order: until one has passed, and then while the budget lasts.
  void admit(double share, const std::function<void(CandidateRun&)>& work) {
    bool any_passed = false;
    for (CandidateRun* runner : running()) {
      if (any_passed && !runner->trial.seeded && spent(share)) {
        runner->skip();
        continue;
      }
      attempt(*runner, [&] { work(*runner); });
      any_passed = any_passed || runner->running();
    }
    announce_("");
  }

  void survey() {
    const std::vector<CandidateRun*> field = running();
    Timing timing;
    watch(field, timing, [&](Monitor& monitor) {
      timing.samples_ns = sample_interleaved(race_batches(field), settings_.timing.stop, monitor);
    });
    std::optional<std::size_t> best;
    for (std::size_t i = 0; i < field.size(); ++i) {
      field[i]->trial.samples_ns = timing.samples_ns[i];
      timing.launches_per_sample.push_back(field[i]->race_batch->launches());
      if (!passes_repeatedly(*field[i], *field[i]->race_batch)) continue;
      if (!best || median(timing.samples_ns[i]) < median(timing.samples_ns[*best])) best = i;
    }
    if (best) declare_winner(*field[*best], timing, *best);
  }

  /// Races the field, then times the winner afresh beside the model's choice, which it must beat. False if
  /// one of the two then proves wrong.
  bool race() {
    const std::vector<CandidateRun*> field = running();
    std::vector<CandidateRun*> finalists;
    std::vector<Batch> batches;
    Timing timing;
    watch(field, timing, [&](Monitor& monitor) {
      const Race rounds =
          race_by_halving(race_batches(field), settings_.budget_s - watch_.seconds(), monitor);
      for (std::size_t i = 0; i < field.size(); ++i) field[i]->trial.samples_ns = rounds.samples_ns[i];
      finalists = {field[rounds.winner]};
      if (rounds.winner > 0 && runners_.front().running()) finalists.insert(finalists.begin(), field.front());
      timing = time_afresh(finalists, batches, monitor);
    });
    for (std::size_t i = 0; i < finalists.size(); ++i) {
      if (!passes_repeatedly(*finalists[i], batches[i])) return false;
    }
    // A tie goes to the model. At the clock to which a hot GPU has sunk, a kernel that is bound by the L2 can
    // draw level with one that is faster at any other.
    const bool beaten =
        outcome(paired_speedup(timing.samples_ns.front(), timing.samples_ns.back())) == Outcome::win;
    const std::size_t winner = beaten ? finalists.size() - 1 : 0;
    declare_winner(*finalists[winner], timing, winner);
    return true;
  }

  /// In batches as long as `bench`'s, which it leaves in `batches`.
  Timing time_afresh(const std::vector<CandidateRun*>& finalists, std::vector<Batch>& batches,
                     Monitor& monitor) {
    batches.clear();
    for (const CandidateRun* runner : finalists) {
      announce_(runner->stage);
      batches.push_back(blamed(*runner, testbed_->batches.make(*runner->launchable)));
    }
    Timing timing;
    std::vector<const Batch*> contenders;
    for (const Batch& batch : batches) {
      contenders.push_back(&batch);
      timing.launches_per_sample.push_back(batch.launches());
    }
    timing.samples_ns = sample_interleaved(contenders, settings_.timing.stop, monitor);
    return timing;
  }

  /// One monitor covers all of `work`, since a disturbed race may have dropped the best candidate.
  void watch(const std::vector<CandidateRun*>& field, Timing& timing,
             const std::function<void(Monitor&)>& work) {
    timing.conditions =
        until_undisturbed([&] { return tools_.monitor(device_); }, settings_.timing.retries, work);
    for (CandidateRun* runner : field) {
      runner->trial.reason = timing.conditions.disturbance;
      runner->trial.status = runner->trial.reason.empty() ? Status::ok : Status::disturbed;
    }
  }

  bool passes_repeatedly(CandidateRun& runner, const Batch& batch) {
    runner.judge(testbed_->check_batch(batch, *runner.launchable));
    return runner.running();
  }

  void declare_winner(const CandidateRun& runner, const Timing& timing, std::size_t contender) {
    search_.result = {.config = runner.trial.config, .max_error = runner.trial.max_error};
    record_timing(search_.result, timing, contender);
    search_.kernel_version = kernel_version(*runner.plan);
    if (runners_.front().running()) search_.untuned_ns = timing.samples_ns.front();
  }

  /// With no winner, the first failure stands for the problem, or else the first refusal.
  Result most_relevant_reason() const {
    const auto failed = std::ranges::find_if(runners_, [](const CandidateRun& runner) {
      return runner.trial.status && is_failure(*runner.trial.status);
    });
    const Trial& trial = (failed == runners_.end() ? runners_.front() : *failed).trial;
    return {.config = trial.config, .status = trial.status.value_or(Status::failed), .reason = trial.reason};
  }

  void attempt(CandidateRun& runner, const std::function<void()>& work) {
    announce_(runner.stage);
    if (const auto reason = refusal(work)) runner.retire(Status::unsupported, *reason);
  }

  Batch blamed(const CandidateRun& runner, Batch batch) const {
    batch.before_each_sample([this, &runner] { announce_(runner.stage); });
    return batch;
  }

  std::vector<CandidateRun*> running() {
    std::vector<CandidateRun*> field;
    for (CandidateRun& runner : runners_) {
      if (runner.running()) field.push_back(&runner);
    }
    return field;
  }

  static std::vector<const Batch*> race_batches(const std::vector<CandidateRun*>& field) {
    std::vector<const Batch*> batches(field.size());
    std::ranges::transform(field, batches.begin(),
                           [](const CandidateRun* runner) { return &*runner->race_batch; });
    return batches;
  }

  bool spent(double share) const { return watch_.seconds() > share * settings_.budget_s; }

  Device& device_;
  const SearchRequest& request_;
  const SearchSettings& settings_;
  const Announce& announce_;
  const SearchTools& tools_;
  Stopwatch watch_;
  std::optional<Testbed> testbed_;
  std::vector<CandidateRun> runners_;
  Search search_;
};

}  // namespace

Search tune_case(Device& device, const SearchRequest& request, const Announce& announce,
                 const SearchTools& tools) {
  return Searcher(device, request, announce, tools).run();
}

}  // namespace warpsmith
