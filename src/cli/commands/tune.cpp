// `warpsmith tune`: searches configurations and stores the winners.
#include <algorithm>

#include "base/files/paths.hpp"
#include "cli/options/sweep_devices.hpp"
#include "cli/options/timing_options.hpp"
#include "cli/tune_job.hpp"
#include "generate/typed_config.hpp"

namespace warpsmith::cli::tune_command {
namespace {

constexpr std::int64_t survey_samples = 5;

struct Arguments {
  explicit Arguments(Options& options)
      : cases(options),
        device(options),
        output(options, {Format::text, Format::json, Format::csv, Format::markdown}),
        sweep(options),
        method(options) {
    options.real("--budget", "SECONDS", budget_s, 0,
                 "Search each problem for at most about this long (default 30; no limit in a survey)");
    options.integer("--top", "N", top, 1,
                    "Try up to N of the cost model's best (default 32; all in a survey)");
    options.list("--config", "NAME", configs,
                 "Try these beside the cost model's first choice and the stored winner");
    options.option("--tuning-db", "FILE", database,
                   "Store the winners here (default: tuning.sqlite in the data folder)");
    options.flag("--survey", survey, "Check and time every candidate alike, drop none, and store no winner");
    options.flag("--no-vendor", no_vendor,
                 "Do not time each winner beside the vendor's library; warpsmith.torch then does not use it");
    options.option("--log", "FILE", log, "Append each problem's record, as a line of JSON, when it ends");
    options.group("Timing");
    options.flag("--warm", warm, "Leave operands in the cache between launches");
    options.integer("--iterations", "N", samples, 1,
                    "Samples of the winner (default: 60 ms of them), or of each in a survey (default 5)");
    options.integer("--retries", "N", retries, 0, "New attempts at a disturbed race (default 2)");
    options.real("--timeout", "SECONDS", timeout_s, 0.001,
                 "Give up on a candidate when one step takes this long (default 60)");
    options.footer(
        "Examples:\n  warpsmith tune -c problems.txt\n"
        "  warpsmith tune --budget 5 -- gemm -t f16 -transA false -transB true -m 1024 -n 512 -k 768\n"
        "  warpsmith tune --survey -c problems.txt --log survey.jsonl");
  }

  CaseOptions cases;
  SweepDevices device;
  Output output;
  LongSweep sweep;
  MethodOption method;
  std::optional<double> budget_s;
  std::optional<std::int64_t> top;
  std::vector<std::string> configs;
  std::string database;
  bool survey = false;
  bool no_vendor = false;
  std::string log;
  bool warm = false;
  std::optional<std::int64_t> samples;
  std::optional<std::int64_t> retries;
  std::optional<double> timeout_s;
};

TuneSettings tune_settings(const Arguments& arguments) {
  if (arguments.survey && !arguments.database.empty())
    fail(ErrorKind::bad_input, "a survey stores no winner; leave out --survey or --tuning-db");
  if (arguments.top && !arguments.configs.empty())
    fail(ErrorKind::bad_input, "--top and --config both say what to try; give one of them");
  TuneSettings settings = usual_tune_settings(arguments.database);
  settings.races_vendor = !arguments.no_vendor;
  settings.configs = typed_configs(arguments.configs);
  settings.top = arguments.top      ? static_cast<std::size_t>(*arguments.top)
                 : arguments.survey ? SIZE_MAX
                                    : settings.top;
  settings.tuner.timeout_s = arguments.timeout_s.value_or(settings.tuner.timeout_s);

  SearchSettings& search = settings.tuner.search;
  search.survey = arguments.survey;
  search.budget_s = arguments.budget_s.value_or(search.survey ? SearchSettings().budget_s : search.budget_s);
  search.timing.warm = arguments.warm;
  search.timing.method = arguments.method.method();
  search.timing.stop.samples = arguments.samples;
  if (search.survey && !arguments.samples) search.timing.stop.samples = survey_samples;
  if (arguments.retries)
    search.timing.retries = static_cast<int>(std::min<std::int64_t>(*arguments.retries, 1000));
  return settings;
}

void check_log(const Arguments& arguments, const Path& database) {
  if (!arguments.log.empty() && arguments.sweep.uses_slurm())
    fail(ErrorKind::bad_input,
         "Slurm's machines cannot share a --log; leave it out, as -o has the same records");
  if (is_file(arguments.log)) require_replaceable(arguments.log, arguments.cases.files());
  require_different_files("--log", arguments.log, "-o", arguments.output.path());
  require_different_files("--log", arguments.log, "--tuning-db", database);
  require_different_files("--log", arguments.log, "--store", arguments.sweep.store());
}

int run_tune(const Arguments& arguments) {
  arguments.output.check(arguments.cases.files());
  TuneJob job{.cases = arguments.cases};
  job.choose_devices = [&] { return arguments.device.choose({"warpsmith"}); };
  job.settings = tune_settings(arguments);
  job.log = arguments.log;
  check_log(arguments, job.settings.database);
  return tune_and_report(job, arguments.sweep, arguments.output);
}

const Command command("tune", "Search for each problem's fastest configuration, and store it",
                      declare<Arguments, run_tune>);

const Command worker("tune-worker", "",
                     [](Options& /*options*/) -> Action { return []() -> int { serve_tuning(); }; });

}  // namespace

}  // namespace warpsmith::cli::tune_command
