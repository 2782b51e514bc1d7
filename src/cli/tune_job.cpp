#include "cli/tune_job.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/text/quantities.hpp"
#include "report/sweep/tuning_report.hpp"

namespace warpsmith::cli {
namespace {

Descriptor open_log(const std::string& path) {
  if (path.empty()) return Descriptor();
  Descriptor log(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!log) fail(ErrorKind::bad_input, "cannot write to {}: {}", path, errno_text());
  return log;
}

/// Counts the winners in `stored`.
StoredSweep tune_here(const TuneJob& job, SweepSession& session, std::int64_t& stored) {
  const std::vector<DeviceInfo> devices = job.choose_devices();
  const auto [cases, damaged, perf_configs] =
      job.cases.read(devices.front(), job.convolutions_by_default, session.task);
  const Descriptor log = open_log(job.log);
  TuneSettings settings = job.settings;
  settings.damaged = damaged;
  if (session.task) settings.database = session.task->tuning_database();
  settings.storage = session.storage(subject_of("tune", cases));
  const auto finished = [&](const RunInfo& run, const Search& search) {
    stored += search.stored && !session.task ? 1 : 0;
    if (log && !write_all(log.get(), render_search_line(run, search)))
      fail(ErrorKind::failed, "cannot write to the log: {}", errno_text());
    for (const std::string& note : search_notes(search)) session.note(note);
  };
  const auto starting = [&](std::int64_t started, const Problem& next) {
    session.starting(started, next.label());
  };
  return sweep_tuning(devices, cases, settings, {session.warner(), starting, finished});
}

Submission tuning_submission(const TuneJob& job) {
  Submission submission = job.cases.submission("tune", job.convolutions_by_default, 1);
  if (job.settings.tuner.search.survey) return submission;
  const TuningWriter is_writable(job.settings.database);
  return with_winners(std::move(submission), job.settings.database);
}

}  // namespace

Submission with_winners(Submission submission, const Path& database) {
  submission.prepare = [winners = read_winners(database),
                        hand_list = submission.prepare](const SlurmTask& task) {
    hand_list(task);
    for (const char* ending : {"", "-journal"}) remove(task.tuning_database() += ending);
    TuningWriter(task.tuning_database()).add(winners);
  };
  return submission;
}

void tell_of_winners(const AddedWinners& added, const Path& database) {
  std::ranges::for_each(added.passed_over, warn);
  warn(fmt::format("{} stored in {}", counted(added.count, "winner"), database.string()));
}

int tune_and_report(const TuneJob& job, const LongSweep& sweep, const Output& output) {
  const Path& database = job.settings.database;
  require_different_files("-o", output.path(), "--tuning-db", database);
  require_different_files("--store", sweep.store(), "--tuning-db", database);
  AddedWinners stored;
  const auto tell = [&] {
    if (stored.count > 0 || !stored.passed_over.empty()) tell_of_winners(stored, database);
  };
  SweepCommand tuning;
  tuning.run_here = [&](SweepSession& session) { return tune_here(job, session, stored.count); };
  tuning.submission = [&] { return tuning_submission(job); };
  tuning.receive = [&](const StoredSweep& whole) {
    if (!is_survey(whole.plan)) stored = store_winners(tuning_of(whole), database);
  };
  try {
    const int exit_code = sweep.run(tuning, output);
    tell();
    return exit_code;
  } catch (const Error&) {
    tell();
    throw;
  }
}

}  // namespace warpsmith::cli
