#include "cli/long_sweep.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files/paths.hpp"
#include "base/text/printable.hpp"
#include "base/text/quantities.hpp"
#include "base/text/strings.hpp"
#include "report/sweep/sweep_report.hpp"
#include "workflow/sweep/store_names.hpp"

namespace warpsmith::cli {
namespace {

/// This process's command line, with the program's full path.
std::vector<std::string> own_command() {
  const std::string line = read_file("/proc/self/cmdline");
  const std::vector<std::string_view> words = split(line, '\0');
  std::vector<std::string> command(words.begin(), words.end() - 1);
  command.at(0) = executable_path();
  return command;
}

const char* finding_text(const StoredSweep& sweep) {
  return sweep.plan.command == "suite" ? "a result is wrong, failed, timed out or unproven"
                                       : "a result is wrong, failed or timed out";
}

}  // namespace

LongSweep::LongSweep(Options& options) {
  options.group("Long runs");
  options.option("--store", "FILE", store_,
                 "Keep each case, as it finishes, in this new SQLite file (default: one in the data folder)");
  options.flag("--resume", resume_, "Run only what --store lacks, or else what this list's last run lacks");
  options.flag("--rerun-failed", reruns_,
               "As --resume, and also run again what failed, timed out or was disturbed");
  options.option("--shard", "I/N", shard_, "Run part I, from 1, of N; 'warpsmith merge' joins them");
  options.integer("--slurm", "N", slurm_, 1, "Run N shards as a Slurm job array, and join them");
  options.repeated("--sbatch-arg", "OPTION", sbatch_arguments_,
                   "Pass an option to sbatch, as in --sbatch-arg=--gpus=1");
  options.group("");
  options.option("--slurm-folder", "DIR", task_folder_, "");
  options.integer("--slurm-task", "I", task_index_, 1, "");
  options.group("Options");
}

int LongSweep::run(const SweepCommand& command, const Output& output) const {
  if (slurm_ && !shard_.empty())
    fail(ErrorKind::bad_input, "--slurm makes its own shards; leave out --shard");
  if (slurm_ > most_shards) fail(ErrorKind::bad_input, "--slurm takes at most {} shards", most_shards);
  if (!slurm_ && !sbatch_arguments_.empty()) fail(ErrorKind::bad_input, "--sbatch-arg needs --slurm N");
  if (!shard_.empty()) parse_shard(shard_);
  require_different_files("-o", output.path(), "--store", store_);
  if (task_index_) {
    run_here(command,
             SlurmTask{task_folder_, parse_shard(fmt::format("{}/{}", *task_index_, slurm_.value_or(0)))});
    return 0;
  }
  JoinedSweep joined;
  if (slurm_) {
    joined = submit(command);
  } else {
    joined.sweep = run_here(command, std::nullopt);
  }
  if (may_write(joined, output)) output.write(render_sweep(joined.sweep, output.format(), output.colour()));
  return conclude(joined, has_finding(joined.sweep), output);
}

Path LongSweep::store_for(const std::string& subject) const {
  if (!store_.empty()) return store_;
  const std::string whole =
      fmt::format("{}\n{}", subject, shard_.empty() ? "" : to_text(parse_shard(shard_)));
  const Path newest = resumes() ? newest_store_path(whole) : Path();
  if (resumes() && newest.empty())
    warn("there is no earlier run of this list, so it starts from the beginning");
  return newest.empty() ? new_store_path(whole) : newest;
}

JoinedSweep LongSweep::submit(const SweepCommand& command) const {
  const Submission submission = command.submission();
  SlurmSweep sweep;
  sweep.command = own_command();
  sweep.sbatch_arguments = sbatch_arguments_;
  sweep.shards = static_cast<int>(slurm_.value_or(1));
  sweep.subject = submission.subject;
  sweep.store = store_for(submission.subject);
  sweep.resume = resumes();
  sweep.prepare = submission.prepare;
  const auto tell_how_to_go_on = [&] {
    warn(fmt::format("the shards are in {}; the same command with --resume continues",
                     shards_folder(sweep.store).string()));
  };
  JoinedSweep joined;
  try {
    const InterruptScope interrupts;
    Progress progress(submission.cases);
    const auto note = [&](const std::string& line) { progress.note("warpsmith: " + line); };
    const auto show = [&](std::int64_t done, const std::string& state) { progress.update(done, state); };
    joined = run_on_slurm(sweep, {note, show});
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::interrupted && is_folder(shards_folder(sweep.store))) tell_how_to_go_on();
    throw;
  }
  command.receive(joined.sweep);
  if (joined.faults.empty()) {
    warn(fmt::format("{} stored in {}", counted(submission.cases, "case"), sweep.store.string()));
  } else {
    tell_how_to_go_on();
  }
  return joined;
}

StoredSweep LongSweep::run_here(const SweepCommand& command, const std::optional<SlurmTask>& task) const {
  SweepSession session(*this, task);
  StoredSweep sweep;
  try {
    sweep = command.run_here(session);
  } catch (const std::exception& error) {
    session.end(&error);
    throw;
  }
  session.end(nullptr);
  const auto disturbed = std::ranges::count(sweep.records, name(Status::disturbed), &CaseRecord::status);
  if (disturbed > 0) {
    warn(fmt::format("other work disturbed {}; on a quiet device, --rerun-failed repeats those",
                     counted(disturbed, "result")));
  }
  return sweep;
}

SweepSession::SweepSession(const LongSweep& options, std::optional<SlurmTask> its_task)
    : task(std::move(its_task)), options_(options) {
  if (!task) return;
  const TaskProgress before = task->progress();
  done_ = before.done;
  fresh_ = before.fresh;
  task->report({.done = done_, .fresh = fresh_});  // Forgets the last attempt's error.
}

SweepStorage SweepSession::storage(const std::string& subject) {
  store_ = task ? task->store() : options_.store_for(subject);
  // The next merge of the shards would undo a rerun.
  if ((!is_file(store_) || options_.reruns_) && is_folder(shards_folder(store_))) {
    fail(ErrorKind::bad_input, "{} was started on Slurm; continue it with its --slurm N and {}",
         store_.string(), options_.reruns_ ? "--rerun-failed" : "--resume");
  }
  interrupts_.emplace();
  SweepStorage storage{.store = store_,
                       .resume = task || options_.resumes(),
                       .reruns = options_.reruns_,
                       .fresh_cases = fresh_};
  if (!options_.shard_.empty()) storage.shard = parse_shard(options_.shard_);
  if (task) storage.shard = task->shard;
  storage.counted = [this](std::int64_t done, std::int64_t total) { count(done, total); };
  return storage;
}

void SweepSession::count(std::int64_t done, std::int64_t total) {
  done_ = done;
  if (progress_) ++fresh_;
  if (task) task->report({.done = done, .fresh = fresh_});
  if (progress_) return;
  if (done > 0)
    warn(fmt::format("resuming {}, which has {} of {}", store_.string(), done, counted(total, "case")));
  progress_.emplace(total - done);
}

void SweepSession::starting(std::int64_t started, std::string_view label) {
  if (progress_) progress_->update(started, label);
}

void SweepSession::note(const std::string& line) {
  if (progress_) return progress_->note(line);
  write_all(STDERR_FILENO, printable(line) + "\n");
}

Warn SweepSession::warner() {
  return [this](const std::string& warning) { note("warpsmith: " + warning); };
}

void SweepSession::end(const std::exception* error) {
  const bool has_begun = progress_.has_value();
  progress_.reset();
  if (has_begun) {
    warn(fmt::format("{} stored in {}{}", counted(done_, "case"), store_.string(),
                     error != nullptr ? "; the same command with --resume continues" : ""));
  }
  if (!task) return;
  const auto* ours = dynamic_cast<const Error*>(error);
  task->report({.done = done_,
                .fresh = fresh_,
                .finished = error == nullptr,
                .error = error != nullptr ? error->what() : "",
                .refused = !has_begun && ours != nullptr && ours->kind() == ErrorKind::bad_input});
}

int conclude(const JoinedSweep& joined, bool is_finding, const Output& output) {
  if (!joined.faults.empty()) return 1;
  const int exit_code = exit_code_for(omissions_of(joined.sweep));
  return is_finding ? output.finding(finding_text(joined.sweep)) : exit_code;
}

bool may_write(const JoinedSweep& joined, const Output& output) {
  std::ranges::for_each(joined.faults, warn);
  if (joined.faults.empty() || !is_file(output.path())) return true;
  warn(fmt::format("{} is left as it was; a new name takes what there is", output.path()));
  return false;
}

}  // namespace warpsmith::cli
