// `warpsmith bench`: generates, checks and times kernels beside the vendor's.
#include <algorithm>

#include "base/text/strings.hpp"
#include "cli/options/case_options.hpp"
#include "cli/options/perfrunner_options.hpp"
#include "cli/options/sweep_devices.hpp"
#include "cli/options/timing_options.hpp"
#include "cli/options/tuning_options.hpp"
#include "cli/output.hpp"
#include "cli/tune_job.hpp"
#include "generate/typed_config.hpp"
#include "report/sweep/results_report.hpp"
#include "workflow/sweep/candidates.hpp"

namespace warpsmith::cli::bench_command {
namespace {

/// perfRunner's job is hundreds of cases, which this keeps to a few minutes.
constexpr double perfrunner_sample_time_s = 0.25;

struct Arguments {
  explicit Arguments(Options& options)
      : cases(options),
        device(options),
        output(options, results_formats()),
        tuning(options),
        timing(options),
        method(options),
        sweep(options),
        perfrunner(options) {
    options.list("--provider", "NAME", providers,
                 "warpsmith, vendor, untuned, or a name such as cublaslt or miopen (default: the first two)");
    options.list("--config", "NAME", configs,
                 "Run this configuration of ours in place of the cost model's choice");
    options.repeated("--candidate", "FILE", candidates,
                     "Check and time your own kernel too: a .cu, .cl or .so file");
    options.repeated("-D", "NAME[=VALUE]", defines, "Define a macro in the candidates' source");
    options.flag("--no-verify", no_verify, "Do not ask ROCm's drivers to check their own results");
    options.option("--arch", "ARCH", arch, "Stop unless the device has this architecture, such as sm_90");
    options.integer("--rounds", "N", rounds, 1, "Repeat the list, each time in a new process");
    options.footer(
        "Examples:\n  warpsmith bench\n  warpsmith bench -c problems.txt -o results.json\n"
        "  warpsmith bench --suite resnet50 --dtype f16 --layout NHWC\n"
        "  warpsmith bench -- gemm -t f16 -transA false -transB true -m 1024 -n 512 -k 768");
  }

  CaseOptions cases;
  SweepDevices device;
  Output output;
  TuningOptions tuning;
  TimingOptions timing;
  MethodOption method;
  LongSweep sweep;
  PerfRunnerOptions perfrunner;
  std::vector<std::string> providers;
  std::vector<std::string> configs;
  std::vector<std::string> candidates;
  std::vector<std::string> defines;
  std::optional<std::int64_t> rounds;
  std::string arch;
  bool no_verify = false;
};

BenchSettings bench_settings(const Arguments& arguments, const std::optional<PerfRunnerMode>& mode,
                             const DriverSettings& drivers) {
  BenchSettings settings{
      .worker_command = {executable_path(), "bench-worker"},
      .tuning_db = arguments.tuning.path(),
      .timing = arguments.timing.settings(mode ? std::optional(perfrunner_sample_time_s) : std::nullopt),
      .timeout_s = arguments.timing.timeout_s()};
  settings.timing.method = arguments.method.method();
  if (!drivers.mlir_build.empty()) settings.providers = {"rocmlir"};
  if (!arguments.providers.empty()) settings.providers_if_any.clear();
  if (!arguments.providers.empty() || !arguments.configs.empty()) settings.providers.clear();
  for (const std::string& config : typed_configs(arguments.configs))
    settings.providers.push_back("warpsmith:" + config);
  for (const std::string& provider : arguments.providers) {
    const std::string name = to_lower(trim(provider));
    require_provider_name(name);
    settings.providers.push_back(name);
  }
  if (mode) {
    settings.providers = mode->providers;
    settings.providers_if_any.clear();
  }
  // As in perfRunner, only the mode that compares also runs what is not tuned.
  if (arguments.providers.empty())
    add_tuned_rocmlir(settings.providers, drivers, mode && mode->providers.size() > 1);
  if (std::ranges::none_of(settings.providers,
                           [](const std::string& name) { return name.starts_with("rocmlir"); })) {
    if (!drivers.tuned_configs.empty() || !drivers.quick_configs.empty())
      warn("rocMLIR's tuning database has no effect: rocMLIR is not run; --mlir-build-dir names its build");
    if (!drivers.rocmlir_gen_flags.empty()) warn("--rocmlir_gen_flags has no effect: rocmlir-gen is not run");
    if (!drivers.mlir_build.empty() && !mode)
      warn("--mlir-build-dir has no effect: rocmlir is not among the providers");
  }
  return settings;
}

std::vector<DeviceInfo> choose_devices(const Arguments& arguments, std::vector<std::string> providers) {
  if (!arguments.candidates.empty()) providers.emplace_back("candidate");
  std::vector<DeviceInfo> devices = arguments.device.choose(providers);
  const DeviceInfo& device = devices.front();
  if (const std::string arch = to_lower(arguments.arch);
      !arch.empty() && arch != device.arch && arch != device.arch + "a") {
    fail(ErrorKind::missing, "--arch is {}, but {} is {}; 'warpsmith compile --arch' builds for another",
         arguments.arch, device.id, device.arch);
  }
  return devices;
}

int run_tuning_mode(const Arguments& arguments) {
  const Format format = arguments.output.format();
  if (format == Format::perfrunner || format == Format::html || !arguments.candidates.empty())
    fail(ErrorKind::bad_input, "--tuning takes no --candidate, and writes text, json, csv or markdown");
  arguments.output.check(arguments.cases.files());
  TuneJob job{.cases = arguments.cases, .convolutions_by_default = true};
  job.choose_devices = [&] { return choose_devices(arguments, {"warpsmith"}); };
  job.settings = usual_tune_settings(arguments.tuning.file_to_write());
  job.settings.tuner.search.timing.method = arguments.method.method();
  return tune_and_report(job, arguments.sweep, arguments.output);
}

/// Where a mode's CSV goes without `-o`; empty otherwise.
std::string perfrunner_file(const Arguments& arguments, const DeviceInfo& device,
                            const std::vector<CountedProblem>& cases, const DriverSettings& drivers) {
  const std::optional<PerfRunnerMode> mode = arguments.perfrunner.mode();
  if (!mode || mode->tunes() || arguments.output.is_named()) return {};
  std::string file = mode->file_name(device.arch, cases, drivers.gemm_library);
  require_writable(file);
  for (const std::string& list : arguments.cases.files())
    require_different_files("the results", file, "-c", list);
  require_different_files("the results", file, "--store", arguments.sweep.store());
  return file;
}

StoredSweep bench_here(const Arguments& arguments, SweepSettings settings, SweepSession& session) {
  const std::vector<DeviceInfo> devices = choose_devices(arguments, settings.bench.providers);
  const DeviceInfo& device = devices.front();
  const auto [cases, damaged, perf_configs] =
      arguments.cases.read(device, arguments.perfrunner.mode().has_value(), session.task);
  settings.damaged = damaged;
  if (std::ranges::count(settings.bench.providers, "rocmlir") > 0) {
    settings.drivers.listed_configs = perf_configs;
  } else if (!perf_configs.empty()) {
    session.warner()("-perf_config has no effect: it is for the provider rocmlir, which is not run");
  }
  const std::string csv_file = perfrunner_file(arguments, device, cases, settings.drivers);
  const BuiltCandidates built = build_candidates(arguments.candidates, arguments.defines, device);
  settings.bench.candidates = built.kernels;
  if (session.task && !settings.bench.tuning_db.empty())
    settings.bench.tuning_db = session.task->tuning_database();
  settings.storage = session.storage(subject_of("bench", cases));

  const auto starting = [&](std::int64_t started, const Problem& next) {
    session.starting(started, next.label());
  };
  const auto finished = [&](const std::vector<Result>& of_case) {
    for (const Result& result : of_case) {
      if (!result.note.empty()) session.note(fmt::format("{}: {}", result.label, result.note));
      if (!is_failure(result.status)) continue;
      session.note(
          fmt::format("{}: {} {}: {}", result.label, result.provider, name(result.status), result.reason));
    }
  };
  StoredSweep sweep = sweep_benchmarks(devices, cases, settings, {session.warner(), starting, finished});
  if (!csv_file.empty()) {
    write_file_atomically(csv_file, render_results(results_of(sweep), Format::perfrunner, false));
    session.warner()("wrote " + csv_file);
  }
  return sweep;
}

int run_bench(Arguments& arguments) {
  std::optional<PerfRunnerMode> mode = arguments.perfrunner.mode();
  if (mode && !(arguments.providers.empty() && arguments.configs.empty()))
    fail(ErrorKind::bad_input, "{} says what to run; leave out --provider and --config", mode->flags);
  DriverSettings drivers = arguments.perfrunner.drivers(arguments.device.request());
  drivers.verify = !arguments.no_verify;
  drivers.guard_program = executable_path();
  if (mode && !drivers.mlir_build.empty() && !mode->mlir_providers.empty())
    mode->providers = mode->mlir_providers;
  if (mode && mode->tunes()) return run_tuning_mode(arguments);
  if (mode && arguments.output.is_named()) arguments.output.default_to("", Format::perfrunner);
  if (mode && !arguments.output.is_named() && arguments.sweep.is_split())
    fail(ErrorKind::bad_input, "every shard would write the CSV file of {}; name the output with -o",
         mode->flags);
  arguments.output.check(arguments.cases.files());
  for (const std::string& candidate : arguments.candidates)
    require_different_files("-o", arguments.output.path(), "--candidate", candidate);
  const SweepSettings settings{
      .bench = bench_settings(arguments, mode, drivers),
      .drivers = drivers,
      .rounds = static_cast<int>(std::min<std::int64_t>(arguments.rounds.value_or(1), 1'000'000))};
  require_different_files("-o", arguments.output.path(), "--tuning-db", settings.bench.tuning_db);
  SweepCommand bench;
  bench.run_here = [&](SweepSession& session) { return bench_here(arguments, settings, session); };
  bench.submission = [&] {
    const Submission submission = arguments.cases.submission("bench", mode.has_value(), settings.rounds);
    return settings.bench.tuning_db.empty() ? submission : with_winners(submission, settings.bench.tuning_db);
  };
  return arguments.sweep.run(bench, arguments.output);
}

const Command command("bench", "Generate, check and time kernels beside the vendor's library",
                      [](Options& options) -> Action {
                        return [arguments = std::make_shared<Arguments>(options)] {
                          return run_bench(*arguments);
                        };
                      });

const Command worker("bench-worker", "",
                     [](Options& /*options*/) -> Action { return []() -> int { serve_bench(); }; });

}  // namespace
}  // namespace warpsmith::cli::bench_command
