#include "workflow/suite/suite.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/files/paths.hpp"
#include "base/hash.hpp"
#include "base/process/interrupt.hpp"
#include "base/text/printable.hpp"
#include "device/runtimes.hpp"
#include "workflow/suite/suite_model.hpp"
#include "workflow/suite/suite_script.hpp"
#include "workflow/sweep/all_devices.hpp"

namespace warpsmith {
namespace {

/// Empty for a file that cannot be read, which costs only its own problem.
std::string source_hash(const SuiteProblem& problem) {
  try {
    return is_file(problem.source()) ? file_hash(problem.source()) : "";
  } catch (const Error&) {
    return "";
  }
}

/// What a script most likely runs on. It has no name on a machine with no GPU.
DeviceInfo first_gpu() {
  for (const char* runtime : {"cuda", "hip"}) {
    try {
      return list_devices(runtime).front();
    } catch (const Error&) {
      continue;
    }
  }
  return {};
}

/// Nothing tells what a problem will cost, so shards get equal numbers of them.
SweepPlan plan_suite(const SuiteRequest& request, const std::vector<SuiteProblem>& problems) {
  SweepPlan plan{.command = "suite", .shard = request.storage.shard};
  std::string sources;
  std::string candidates;
  for (const SuiteProblem& problem : problems) {
    plan.cases.push_back({printable(problem.name)});
    sources += problem.name + source_hash(problem);
    if (!problem.candidate.empty()) candidates += problem.name + file_hash(problem.candidate);
  }
  assign_shards(plan, std::vector<std::int64_t>(problems.size(), 1));
  plan.method = {{"--level", request.level}, {"--sample-time", fmt::format("{}", request.sample_time_s)}};
  plan.method["the problems' files"] = content_hash(sources).substr(0, 12);
  if (const auto type = parse_element_type(request.dtype)) plan.method["--dtype"] = name(*type);
  if (!request.candidates.empty()) {
    plan.method["--candidates"] = content_hash(candidates).substr(0, 12);
    plan.method["--fast-p"] = to_text(request.thresholds);
  }
  return plan;
}

class SuiteLane : public Lane {
 public:
  SuiteLane(SuiteRequest request, const std::vector<SuiteProblem>& problems, const Warn& warn)
      : request_(std::move(request)), problems_(problems) {
    if (std::ranges::any_of(problems, &SuiteProblem::is_model)) harness_.emplace(request_, warn);
  }

  RunInfo run_info() const override {
    if (!harness_) return start_run(first_gpu(), false);
    RunInfo run = start_run({}, false);
    run.device.id = harness_->setup().device;
    run.device.name = harness_->setup().device_name;
    run.versions["torch"] = harness_->setup().version;
    return run;
  }

  CaseOutcome run_case(std::size_t place, int /*round*/) override {
    const SuiteProblem& problem = problems_[place];
    SuiteResult result{problem.name};
    note_failure(result.error, [&] {
      if (harness_ && problem.is_model) {
        harness_->run(problem, result);
      } else {
        run_script_problem(request_, problem.path, result);
      }
    });
    CaseOutcome outcome;
    outcome.records = {record_of(result, !request_.candidates.empty())};
    outcome.failed =
        !result.error.empty() || (result.candidate && result.candidate->status == Status::failed);
    return outcome;
  }

 private:
  SuiteRequest request_;
  const std::vector<SuiteProblem>& problems_;
  std::optional<ModelHarness> harness_;
};

SuiteRequest on_device(SuiteRequest request, std::string device) {
  request.device = std::move(device);
  return request;
}

/// One for each lane.
std::vector<std::string> suite_devices(const SuiteRequest& request, const std::vector<SuiteProblem>& problems,
                                       const Warn& warn) {
  const std::optional<std::string> first = first_of_all(request.device);
  if (!first) return {request.device};
  if (!std::ranges::all_of(problems, &SuiteProblem::is_model)) {
    fail(ErrorKind::bad_input,
         "a run.sh chooses its own device; start a suite for each, with CUDA_VISIBLE_DEVICES and --shard");
  }
  return ModelHarness(on_device(request, *first), warn).devices_alike(warn);
}

}  // namespace

StoredSweep run_suite(const SuiteRequest& request, const std::vector<SuiteProblem>& problems,
                      const SuiteObserver& observer) {
  require_writable(suite_summary_path(request.root, request.storage.shard));
  const InterruptScope interrupts;
  const std::vector<std::string> devices = suite_devices(request, problems, observer.warn);
  if (std::ranges::none_of(problems, &SuiteProblem::is_model) &&
      !(request.device.empty() && request.dtype.empty()))
    observer.warn("--device and --dtype have no effect: a run.sh chooses its own");
  CaseRunner runner{.lanes = devices.size(), .warn = observer.warn, .folders = {request.root}};
  runner.open = [&](std::size_t lane, const Warn& warn) {
    return std::make_unique<SuiteLane>(on_device(request, devices[lane]), problems, warn);
  };
  runner.starting = [&](const StoredSweep& so_far, std::int64_t started, std::size_t place) {
    // An earlier run's summary stays until this one has a result.
    if (!so_far.records.empty()) write_suite_summary(request.root, so_far);
    observer.starting(started, problems[place].name);
  };
  StoredSweep sweep = run_cases(plan_suite(request, problems), request.storage, runner);
  write_suite_summary(request.root, sweep);
  return sweep;
}

}  // namespace warpsmith
