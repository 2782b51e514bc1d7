// `warpsmith tune`: searches configurations and stores the winners.
#include "cli/tune.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/quantities.hpp"
#include "cli/sweep_devices.hpp"
#include "generate/typed_config.hpp"
#include "report/tuning_report.hpp"
#include "tuning/join_winners.hpp"

namespace warpsmith::cli {
namespace {

constexpr std::int64_t survey_samples = 5;

struct Arguments {
  explicit Arguments(Options& options)
      : cases(options),
        device(options),
        output(options, {Format::text, Format::json, Format::csv, Format::markdown}),
        sweep(options) {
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
  require_different_files("--log", arguments.log, "-o", arguments.output.path());
  require_different_files("--log", arguments.log, "--tuning-db", database);
  require_different_files("--log", arguments.log, "--store", arguments.sweep.store());
  for (const std::string& list : arguments.cases.files())
    require_different_files("--log", arguments.log, "-c", list);
}

Descriptor open_log(const std::string& path) {
  if (path.empty()) return Descriptor();
  Descriptor log(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!log) fail(ErrorKind::bad_input, "cannot write to {}: {}", path, errno_text());
  return log;
}

/// Counts the winners in `stored`.
StoredSweep tune_here(const TuneJob& job, SweepSession& session, std::int64_t& stored) {
  const std::vector<DeviceInfo> devices = job.choose_devices();
  const auto cases = job.cases.cases(devices.front(), job.convolutions_by_default, session.task);
  const Descriptor log = open_log(job.log);
  TuneSettings settings = job.settings;
  if (session.task) settings.database = session.task->tuning_database();
  settings.keeping = session.keeping(subject_of("tune", cases));
  const auto finished = [&](const RunInfo& run, const Search& search) {
    stored += search.stored && !session.task ? 1 : 0;
    if (log && !write_all(log.get(), render_search_line(run, search)))
      fail(ErrorKind::failed, "cannot write to the log: {}", errno_text());
    for (const std::string& note : search_notes(search)) session.note(note);
  };
  const auto starting = [&](std::int64_t started, const Problem& next) {
    session.starting(started, label(next));
  };
  return sweep_tuning(devices, cases, settings, {session.warner(), starting, finished});
}

/// Each task gets a database of its own, which starts with the winners that are stored already.
Submission tuning_submission(const TuneJob& job) {
  Submission submission = job.cases.submission("tune", job.convolutions_by_default, 1);
  if (job.settings.tuner.search.survey) return submission;
  const Path& database = job.settings.database;
  const TuningWriter is_writable(database);
  submission.prepare = [database, hand_list = submission.prepare](const SlurmTask& task) {
    hand_list(task);
    if (!exists(task.tuning_database())) join_winners({database}, task.tuning_database());
  };
  return submission;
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

void tell_of_winners(std::int64_t count, const Path& database) {
  warn(fmt::format("{} stored in {}", counted(count, "winner"), database.string()));
}

int tune_and_report(const TuneJob& job, const LongSweep& sweep, const Output& output) {
  const Path& database = job.settings.database;
  require_different_files("-o", output.path(), "--tuning-db", database);
  require_different_files("--store", sweep.store(), "--tuning-db", database);
  std::int64_t stored = 0;
  SweepCommand tuning;
  tuning.run_here = [&](SweepSession& session) { return tune_here(job, session, stored); };
  tuning.submission = [&] { return tuning_submission(job); };
  tuning.receive = [&](const StoredSweep& whole) {
    if (!is_survey(whole.plan)) stored = store_winners(tuning_of(whole), database);
  };
  try {
    const int exit_code = sweep.run(tuning, output);
    if (stored > 0) tell_of_winners(stored, database);
    return exit_code;
  } catch (const Error&) {
    if (stored > 0) tell_of_winners(stored, database);
    throw;
  }
}

}  // namespace warpsmith::cli
