// Times and tunes problems. Both return the command's JSON.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/files/installation.hpp"
#include "base/text/strings.hpp"
#include "calls.hpp"
#include "device/runtimes.hpp"
#include "report/sweep/problems_report.hpp"
#include "report/sweep/results_report.hpp"
#include "report/sweep/tuning_report.hpp"
#include "tuning/tuning_db.hpp"
#include "workflow/sweep/store_names.hpp"
#include "workflow/sweep/sweep.hpp"
#include "workflow/sweep/tune.hpp"
#include "workflow/tracing/trace_problems.hpp"

namespace warpsmith::python {
namespace {

using Lines = std::vector<std::string>;

DeviceInfo chosen_device(const std::string& request, const Lines& providers = {"warpsmith"}) {
  const DeviceChoice choice = choose_sweep_device(request, providers);
  for (const std::string& warning : choice.warnings) warn(warning);
  return choice.device;
}

/// A log is mostly other lines, so in a file they are skipped. A line that a script wrote must be a problem.
ProblemList list_of(const Lines& lines, const std::vector<Path>& files) {
  ProblemList list = parse_problem_list(join(lines, "\n"), "problems");
  if (!list.skipped.empty()) {
    fail(ErrorKind::bad_input, "'{}' is neither a file nor a problem: {}", list.skipped.front().text,
         list.skipped.front().reason);
  }
  append(list, read_problem_files({files.begin(), files.end()}));
  for (const std::string& warning : skipped_warnings(list)) warn(warning);
  if (list.entries.empty())
    fail(ErrorKind::bad_input, "found no problems; a line looks like 'gemm -t f16 -m 1024 -n 512 -k 768'");
  return list;
}

auto progress(std::size_t cases) {
  return [cases](std::int64_t done, const Problem& next) {
    inform(fmt::format("{} of {}: {}", done + 1, cases, next.label()));
  };
}

std::string bench(const Lines& lines, const std::vector<Path>& files, const std::string& device,
                  const Lines& providers, std::optional<std::int64_t> iterations, bool use_tuning,
                  const std::optional<Path>& tuning_db, bool back_to_back, bool skip_damaged) {
  SweepSettings settings;
  settings.bench.worker_command = {command_path(), "bench-worker"};
  settings.drivers.guard_program = command_path();
  settings.bench.timing.stop.samples = iterations;
  if (back_to_back) settings.bench.timing.method = TimingMethod::back_to_back;
  if (use_tuning) settings.bench.tuning_db = tuning_db.value_or(default_tuning_path());
  if (!providers.empty()) {
    std::ranges::for_each(providers, require_provider_name);
    settings.bench.providers = providers;
    settings.bench.providers_if_any.clear();
  }
  return unlocked([&] {
    const ProblemList list = list_of(lines, files);
    const std::vector<CountedProblem> cases = distinct_cases(list);
    settings.damaged = damaged_lines(list, skip_damaged);
    const DeviceInfo chosen = chosen_device(device, settings.bench.providers);
    settings.storage.store = new_store_path();
    inform("results are stored in " + settings.storage.store.string());
    return render_results(run_sweep(chosen, cases, settings, {warn, progress(cases.size())}), Format::json,
                          false);
  });
}

std::string tune(const Lines& lines, const std::vector<Path>& files, const std::string& device,
                 std::optional<double> budget_s, std::optional<std::size_t> top,
                 const std::optional<Path>& tuning_db, bool back_to_back, bool skip_damaged) {
  TuneSettings settings = usual_tune_settings(tuning_db.value_or(""));
  settings.top = top.value_or(settings.top);
  settings.tuner.search.budget_s = budget_s.value_or(settings.tuner.search.budget_s);
  if (back_to_back) settings.tuner.search.timing.method = TimingMethod::back_to_back;
  const auto finished = [](const RunInfo& /*run*/, const Search& search) {
    std::ranges::for_each(search_notes(search), warn);
  };
  return unlocked([&] {
    const ProblemList list = list_of(lines, files);
    const std::vector<CountedProblem> cases = distinct_cases(list);
    settings.damaged = damaged_lines(list, skip_damaged);
    const Tuning tuning =
        run_tuning(chosen_device(device), cases, settings, {warn, progress(cases.size()), finished});
    return render_tuning(tuning, false, Format::json, false);
  });
}

}  // namespace

void bind_benchmarks(nb::module_& module) {
  using namespace nb::literals;
  module.def("device_arch",
             [](const std::string& device) { return unlocked([&] { return chosen_device(device).arch; }); });
  module.def("bench", bench, "lines"_a, "files"_a, "device"_a, "providers"_a, "iterations"_a, "use_tuning"_a,
             "tuning_db"_a, "back_to_back"_a, "skip_damaged"_a);
  module.def("tune", tune, "lines"_a, "files"_a, "device"_a, "budget_s"_a, "top"_a, "tuning_db"_a,
             "back_to_back"_a, "skip_damaged"_a);
}

}  // namespace warpsmith::python
