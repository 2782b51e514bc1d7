#include "bench/tune_case.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include "base/process/parallel.hpp"
#include "base/refusal.hpp"
#include "base/stopwatch.hpp"
#include "generate/tuned_plan.hpp"
#include "measure/check/problem_checker.hpp"
#include "measure/timing/halving.hpp"
#include "stats/stats.hpp"

namespace warpsmith {
namespace {

/// Long enough that the few microseconds around a batch are under 1% of it.
constexpr double heat_span_ns = 4e5;
/// Past these shares of the budget no further candidate enters a stage, which leaves time for the next.
constexpr double compiling_share = 0.5;
constexpr double checking_share = 0.7;
constexpr double batching_share = 0.85;

/// A candidate on its way through a search. It is out once it has no plan; its trial then says why.
struct Runner {
  std::string stage;
  Trial trial;
  std::optional<KernelPlan> plan;
  std::shared_ptr<Launchable> launchable;
  std::optional<Batch> heat;

  bool running() const { return plan.has_value(); }
  void retire(std::optional<Status> status, std::string reason) {
    heat.reset();
    launchable.reset();
    plan.reset();
    trial.status = status;
    trial.reason = std::move(reason);
    trial.samples_ns.clear();
  }
  void skip() { retire(std::nullopt, "the budget ran out"); }
  void judge(const Verdict& verdict, const std::string& circumstance = {}) {
    trial.max_error = verdict.max_error;
    if (!verdict.passed()) retire(Status::wrong, circumstance + verdict.fault);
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
      for (Runner& runner : runners_) {
        if (runner.trial.reason.empty()) runner.retire(Status::unsupported, *reason);
      }
    }
    if (running().empty()) search_ = {.result = best_excuse()};
    search_.result.problem = to_line(request_.problem);
    search_.result.provider = "warpsmith";
    for (Runner& runner : runners_) search_.trials.push_back(std::move(runner.trial));
    return std::move(search_);
  }

 private:
  void contest() {
    const Rotation rotation = fitting_rotation(device_.info(), request_.problem, settings_.timing.warm);
    for (Runner& runner : runners_) {
      if (runner.trial.status) continue;
      attempt(runner,
              [&] { runner.plan = tools_.plan(request_.problem, device_.info(), runner.trial.config); });
    }
    compile();
    if (running().empty()) return;

    announce_("");
    checker_ = make_checker(device_, request_.problem, rotation.sets);
    const std::vector<Pattern> patterns = checker_->untimed_patterns();
    for (double done = 1; const Pattern pattern : patterns) {
      checker_->load(pattern);
      const double share =
          std::lerp(compiling_share, checking_share, done++ / static_cast<double>(patterns.size()));
      admit(share, [&](Runner& runner) {
        if (!runner.launchable) runner.launchable = bind_plan(*runner.plan, device_);
        runner.judge(checker_->check(*runner.launchable));
      });
    }
    checker_->load(Pattern::random);
    maker_.emplace(device_, checker_->sets(), rotation.flush, settings_.timing.method);
    admit(batching_share, [&](Runner& runner) {
      runner.judge(checker_->check(*runner.launchable));
      if (runner.running()) runner.heat = blamed(runner, maker_->make(*runner.launchable, heat_span_ns, 1));
    });
    if (settings_.survey) return survey();
    while (!running().empty() && !race()) {
    }
  }

  /// Candidates that differ only in their launches share one compilation.
  void compile() {
    std::map<std::string, std::size_t> positions;
    std::vector<std::vector<Runner*>> groups;
    for (Runner* runner : running()) {
      const auto [found, is_new] = positions.emplace(kernel_version(*runner->plan), groups.size());
      if (is_new) groups.emplace_back();
      groups[found->second].push_back(runner);
    }
    std::mutex announcing;
    const auto build = [&](std::size_t i) {
      const Runner& first = *groups[i].front();
      if (!first.trial.seeded && spent(compiling_share))
        return void(std::ranges::for_each(groups[i], &Runner::skip));
      {
        const std::scoped_lock lock(announcing);
        announce_(request_.compile_in_turn ? first.stage : compiling_stage);
      }
      try {
        compile_cached(device_.compiler(), first.plan->source);
      } catch (const Error& error) {
        for (Runner* runner : groups[i]) runner->retire(Status::failed, error.what());
      }
    };
    if (!request_.compile_in_turn) return parallel_for(groups.size(), build);
    for (std::size_t i = 0; i < groups.size(); ++i) build(i);
  }

  /// Puts the runners through `work` in order: until one has passed, and then while the budget lasts.
  void admit(double share, const std::function<void(Runner&)>& work) {
    bool any_passed = false;
    for (Runner* runner : running()) {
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
    const std::vector<Runner*> field = running();
    Timing timing;
    watch(field, timing, [&](Monitor& monitor) {
      timing.samples_ns = sample_interleaved(heats_of(field), settings_.timing.stop, monitor);
    });
    std::optional<std::size_t> best;
    for (std::size_t i = 0; i < field.size(); ++i) {
      field[i]->trial.samples_ns = timing.samples_ns[i];
      timing.launches_per_sample.push_back(field[i]->heat->launches());
      if (!passes_repeatedly(*field[i], *field[i]->heat)) continue;
      if (!best || median(timing.samples_ns[i]) < median(timing.samples_ns[*best])) best = i;
    }
    if (best) declare_winner(*field[*best], timing, *best);
  }

  /// Races the field, then times the winner afresh beside the model's choice, which it must beat. False if
  /// one of the two then proves wrong.
  bool race() {
    const std::vector<Runner*> field = running();
    std::vector<Runner*> finalists;
    std::vector<Batch> batches;
    Timing timing;
    watch(field, timing, [&](Monitor& monitor) {
      const Heats heats = race_by_halving(heats_of(field), settings_.budget_s - watch_.seconds(), monitor);
      for (std::size_t i = 0; i < field.size(); ++i) field[i]->trial.samples_ns = heats.samples_ns[i];
      finalists = {field[heats.winner]};
      if (heats.winner > 0 && runners_.front().running()) finalists.insert(finalists.begin(), field.front());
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
  Timing time_afresh(const std::vector<Runner*>& finalists, std::vector<Batch>& batches, Monitor& monitor) {
    batches.clear();
    for (const Runner* runner : finalists) {
      announce_(runner->stage);
      batches.push_back(blamed(*runner, maker_->make(*runner->launchable)));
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
  void watch(const std::vector<Runner*>& field, Timing& timing, const std::function<void(Monitor&)>& work) {
    timing.conditions =
        until_undisturbed([&] { return tools_.monitor(device_); }, settings_.timing.retries, work);
    for (Runner* runner : field) {
      runner->trial.reason = timing.conditions.disturbance;
      runner->trial.status = runner->trial.reason.empty() ? Status::ok : Status::disturbed;
    }
  }

  /// A race between back-to-back launches, or state kept from one to the next, shows only in a batch.
  bool passes_repeatedly(Runner& runner, const Batch& batch) {
    runner.judge(checker_->check_all([&] { batch.sample_ns(); }), "when launched repeatedly, ");
    return runner.running();
  }

  void declare_winner(const Runner& runner, const Timing& timing, std::size_t contender) {
    search_.result = {.config = runner.trial.config, .max_error = runner.trial.max_error};
    record_timing(search_.result, timing, contender);
    search_.kernel_version = kernel_version(*runner.plan);
    if (runners_.front().running()) search_.untuned_ns = timing.samples_ns.front();
  }

  /// With no winner, the first failure stands for the problem, or else the first refusal.
  Result best_excuse() const {
    const auto failed = std::ranges::find_if(runners_, [](const Runner& runner) {
      return runner.trial.status && is_failure(*runner.trial.status);
    });
    const Trial& trial = (failed == runners_.end() ? runners_.front() : *failed).trial;
    return {.config = trial.config, .status = trial.status.value_or(Status::failed), .reason = trial.reason};
  }

  void attempt(Runner& runner, const std::function<void()>& work) {
    announce_(runner.stage);
    if (const auto reason = refusal(work)) runner.retire(Status::unsupported, *reason);
  }

  Batch blamed(const Runner& runner, Batch batch) const {
    batch.before_each_sample([this, &runner] { announce_(runner.stage); });
    return batch;
  }

  std::vector<Runner*> running() {
    std::vector<Runner*> field;
    for (Runner& runner : runners_) {
      if (runner.running()) field.push_back(&runner);
    }
    return field;
  }

  static std::vector<const Batch*> heats_of(const std::vector<Runner*>& field) {
    std::vector<const Batch*> heats(field.size());
    std::ranges::transform(field, heats.begin(), [](const Runner* runner) { return &*runner->heat; });
    return heats;
  }

  bool spent(double share) const { return watch_.seconds() > share * settings_.budget_s; }

  Device& device_;
  const SearchRequest& request_;
  const SearchSettings& settings_;
  const Announce& announce_;
  const SearchTools& tools_;
  Stopwatch watch_;
  std::unique_ptr<Checker> checker_;
  std::optional<BatchMaker> maker_;
  std::vector<Runner> runners_;
  Search search_;
};

}  // namespace

Search tune_case(Device& device, const SearchRequest& request, const Announce& announce,
                 const SearchTools& tools) {
  return Searcher(device, request, announce, tools).run();
}

}  // namespace warpsmith
