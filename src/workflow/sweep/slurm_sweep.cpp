#include "workflow/sweep/slurm_sweep.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <thread>

#include "base/error.hpp"
#include "base/files/paths.hpp"
#include "base/hash.hpp"
#include "base/process/interrupt.hpp"
#include "base/text/quantities.hpp"
#include "base/text/strings.hpp"
#include "results/read.hpp"
#include "results/store.hpp"
#include "workflow/sweep/slurm_array.hpp"
#include "workflow/sweep/store_names.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

constexpr int most_fruitless_attempts = 3;
/// Long enough for Slurm's controller to be restarted.
constexpr double longest_outage_s = 600;

/// Short at first, and long once the sweep has proved long, to spare the controller.
void pause_between_polls(const Stopwatch& since_start) {
  const double pause_s = std::clamp(since_start.seconds() / 20, 0.25, 15.0);
  for (const Stopwatch watch; watch.seconds() < pause_s; check_interrupt())
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

/// Makes the folder, or checks that it is this sweep's. The descriptor keeps a second submitter out.
Descriptor claim_folder(const SlurmSweep& sweep, const Path& folder) {
  const Path marker = folder / "subject";
  if (is_there(sweep.store) && !(sweep.resume && is_there(marker))) {
    fail(ErrorKind::bad_input, "{} exists; choose another --store, or continue it with --resume{}",
         sweep.store.string(), is_there(marker) ? "" : " and without --slurm");
  }
  if (is_there(folder) && !sweep.resume) {
    fail(ErrorKind::bad_input, "{} exists; choose another --store, or continue it with --resume",
         folder.string());
  }
  std::error_code error;
  if (fs::create_directory(folder, error); error)
    fail(ErrorKind::bad_input, "cannot make {}: {}; choose another --store", folder.string(),
         error.message());
  Descriptor lock(open((folder / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!lock) fail(ErrorKind::bad_input, "cannot write in {}: {}", folder.string(), errno_text());
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    fail(ErrorKind::missing, "another run is following {}; wait for it, or stop it", folder.string());
  const std::string subject = fmt::format("{} {}\n", sweep.shards, content_hash(sweep.subject));
  if (is_there(marker) && read_file(marker) != subject) {
    fail(ErrorKind::bad_input,
         "{} has another list or number of shards; run it as it was started, or choose another --store",
         folder.string());
  }
  write_file_atomically(marker, subject);
  return lock;
}

struct FollowedShard {
  SlurmTask task;
  TaskProgress progress;
  bool submitted = false;
  std::int64_t fresh_before = 0;  ///< This attempt.
  int fruitless_attempts = 0;

  bool is_settled() const {
    return !submitted && (progress.finished || fruitless_attempts >= most_fruitless_attempts);
  }
};

class ShardFollower {
 public:
  ShardFollower(const SlurmSweep& sweep, const Path& folder, const SlurmArray& array,
                const SlurmObserver& observer)
      : array_(array), observer_(observer), script_(task_script(sweep.command, folder)) {
    for (int index = 1; index <= sweep.shards; ++index) {
      const SlurmTask task{folder, {index, sweep.shards}};
      // A finished shard is submitted too: only its own machine can tell that the sweep is still the same.
      const TaskProgress progress{.done = task.progress().done};
      task.report(progress);
      sweep.prepare(task);
      shards_.push_back({task, progress});
    }
  }

  /// Of the shards that need it.
  void submit() {
    const auto waits = [](const FollowedShard& shard) { return !shard.submitted && !shard.is_settled(); };
    std::vector<int> indices;
    for (const FollowedShard& shard : shards_) {
      if (waits(shard)) indices.push_back(shard.task.shard.index);
    }
    if (indices.empty()) return;
    const std::string job = array_.submit(indices, script_);
    for (FollowedShard& shard : shards_) shard.submitted |= waits(shard);
    observer_.warn(fmt::format("submitted {} as job {}", counted(std::ssize(indices), "shard"), job));
  }

  void follow() {
    const Stopwatch since_start;
    Stopwatch since_answered;
    bool has_warned = false;
    while (!std::ranges::all_of(shards_, &FollowedShard::is_settled)) {
      pause_between_polls(since_start);
      try {
        poll();
        submit();
        since_answered = {};
        has_warned = false;
      } catch (const Error& error) {
        if (error.kind() != ErrorKind::failed || since_answered.seconds() > longest_outage_s) throw;
        if (std::exchange(has_warned, true)) continue;
        observer_.warn(fmt::format("{}; trying again for {} s", error.what(), longest_outage_s));
      }
    }
  }

  JoinedSweep join_stores() const {
    std::vector<NamedShard> stores;
    for (const FollowedShard& shard : shards_) {
      const Path store = shard.task.store();
      if (shard.progress.finished || shard.progress.done > 0) stores.push_back({store, read_sweep(store)});
    }
    if (stores.empty())
      fail(ErrorKind::failed, "no shard stored anything; put right what they said, and add --resume");
    return join_shards(stores);
  }

 private:
  void poll() {
    SlurmTasks tasks = array_.tasks();
    std::int64_t done = 0;
    std::map<std::string, int> states;
    for (FollowedShard& shard : shards_) {
      const int index = shard.task.shard.index;
      if (!shard.is_settled()) shard.progress = shard.task.progress();
      if (tasks.live.contains(index)) {
        shard.submitted = true;  // Even if sbatch failed to say so.
        ++states[to_lower(tasks.live[index])];
      } else {
        if (std::exchange(shard.submitted, false)) judge(shard, tasks.ended[index]);
        ++states[shard.progress.finished ? "finished" : "failed"];
      }
      done += shard.progress.done;
    }
    std::vector<std::string> parts;
    parts.reserve(states.size());
    for (const auto& [state, count] : states) parts.push_back(fmt::format("{} {}", count, state));
    const std::pair now(done, "shards: " + join(parts, ", "));
    if (std::exchange(shown_, now) != now) observer_.changed(now.first, now.second);
  }

  /// Of a shard that has just left the queue.
  void judge(FollowedShard& shard, const std::string& state) const {
    const TaskProgress& progress = shard.progress;
    const std::string name = "shard " + to_text(shard.task.shard);
    if (progress.finished) return;
    if (progress.refused) fail(ErrorKind::bad_input, "{}: {}", name, progress.error);
    const bool gained = progress.fresh > std::exchange(shard.fresh_before, progress.fresh);
    shard.fruitless_attempts = gained ? 0 : shard.fruitless_attempts + 1;
    const Path log = shard.task.log();
    observer_.warn(fmt::format(
        "{} ended unfinished{}{}; {}. {}", name, state.empty() ? "" : " (" + state + ")",
        progress.error.empty() ? "" : ": " + progress.error,
        shard.is_settled() ? "giving it up" : "submitting it again",
        is_there(log) ? "Its log is " + log.string() : "It left no log: --store must be on a shared disk"));
  }

  const SlurmArray& array_;
  const SlurmObserver& observer_;
  const std::string script_;
  std::vector<FollowedShard> shards_;
  std::pair<std::int64_t, std::string> shown_;
};

/// A submitter that was killed leaves its jobs running, and two must never write one store.
void stop_earlier_jobs(const SlurmArray& array, const Warn& warn) {
  if (array.tasks().live.empty()) return;
  warn("cancelling the jobs that an earlier run of this sweep left");
  array.cancel();
  for (const Stopwatch watch; !array.tasks().live.empty();) pause_between_polls(watch);
}

void cancel_or_warn(const SlurmArray& array, const Warn& warn) {
  try {
    array.cancel();
    warn("cancelled the jobs");
  } catch (const Error& error) {
    warn(fmt::format("jobs may be left; squeue lists them: {}", error.what()));
  }
}

}  // namespace

JoinedSweep run_on_slurm(const SlurmSweep& sweep, const SlurmObserver& observer) {
  const Path folder = weakly_canonical(absolute(shards_folder(sweep.store)));
  const SlurmArray array("warpsmith-" + content_hash(folder.native()).substr(0, 12), sweep.sbatch_arguments);
  const bool is_new = !is_there(folder);
  const Descriptor lock = claim_folder(sweep, folder);
  std::optional<ShardFollower> follower;
  try {
    stop_earlier_jobs(array, observer.warn);
    follower.emplace(sweep, folder, array, observer).submit();
  } catch (const Error& error) {
    // sbatch may have been stopped after the controller took the array.
    if (follower && error.kind() != ErrorKind::missing) cancel_or_warn(array, observer.warn);
    if (std::error_code ignored; is_new) fs::remove_all(folder, ignored);
    if (error.kind() != ErrorKind::failed) throw;
    fail(ErrorKind::bad_input, "{}\nnothing was submitted; check Slurm and --sbatch-arg", error.what());
  }
  try {
    follower->follow();
  } catch (const Error&) {
    cancel_or_warn(array, observer.warn);
    throw;
  }
  JoinedSweep joined = follower->join_stores();
  if (joined.faults.empty()) write_store(sweep.store, joined.sweep);
  return joined;
}

}  // namespace warpsmith
