#include "workflow/sweep/case_runner.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <mutex>
#include <set>
#include <thread>

#include "base/error.hpp"
#include "base/process/interrupt.hpp"
#include "base/text/strings.hpp"
#include "results/store.hpp"

namespace warpsmith {
namespace {

constexpr std::uintmax_t least_free_bytes = 1 << 20;
/// A scheduler signals a job's processes one by one, so a worker can die just before our own signal comes.
constexpr std::chrono::milliseconds signal_lag(200);

/// A quota shows only when room is taken.
bool is_full(const Path& folder) {
  std::error_code error;
  if (const auto disk = space(folder, error);
      !error && disk.capacity > 0 && disk.available < least_free_bytes)
    return true;
  const Descriptor nameless(open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  const int refusal = nameless ? posix_fallocate(nameless.get(), 0, least_free_bytes) : errno;
  return refusal == ENOSPC || refusal == EDQUOT;
}

/// Whether another attempt may well end otherwise.
bool is_unsettled(const CaseRecord& record) {
  const std::optional<Status> status = parse_status(record.status);
  return status == Status::failed || status == Status::timeout || status == Status::disturbed;
}

/// Throws if a failure is likely not the case's own, so that a resumed sweep runs the case again.
void require_fair_failure(std::vector<Path> folders) {
  std::this_thread::sleep_for(signal_lag);
  check_interrupt();
  folders.insert(folders.end(), {cache_folder(), temporary_root()});
  if (rlimit files{}; getrlimit(RLIMIT_FSIZE, &files) == 0 && files.rlim_cur < least_free_bytes)
    fail(ErrorKind::failed, "a case failed while no file may grow past {} bytes; raise 'ulimit -f'",
         files.rlim_cur);
  for (const Path& folder : folders) {
    if (is_full(folder))
      fail(ErrorKind::failed, "a case failed while the disk or the quota of {} is full; make room",
           folder.string());
  }
}

/// The queue and the store, which the lanes share.
class SharedSweep {
 public:
  SharedSweep(const SweepPlan& plan, const SweepStorage& storage, const CaseRunner& runner)
      : storage_(storage), runner_(runner), own_(plan.own_cases()), total_(std::ssize(own_) * plan.rounds) {
    sweep_.plan = plan;
  }

  void run_lane(std::size_t index) {
    const std::unique_ptr<Lane> lane = runner_.open(index, [this](const std::string& warning) {
      const std::scoped_lock lock(mutex_);
      if (warned_.insert(warning).second) runner_.warn(warning);
    });
    admit(lane->run_info());
    while (const auto next = take()) {
      const CaseOutcome outcome = lane->run_case(next->first, next->second);
      if (outcome.failed) require_fair_failure(runner_.folders);
      keep(outcome);
    }
  }

  /// The first error stops the other lanes, as does the last case: one may still be waiting for its device.
  void run_lanes() {
    std::exception_ptr first_error;
    const auto work = [&](std::size_t index) {
      const Embedder stopper([this] { return stopped_.load(); });
      try {
        run_lane(index);
      } catch (...) {
        if (!stopped_.exchange(true)) first_error = std::current_exception();
      }
    };
    std::vector<std::jthread> threads;
    threads.reserve(runner_.lanes);
    for (std::size_t index = 0; index < runner_.lanes; ++index) threads.emplace_back(work, index);
    threads.clear();
    if (first_error) std::rethrow_exception(first_error);
  }

  StoredSweep finish() {
    sort_records(sweep_);
    return std::move(sweep_);
  }

 private:
  using CaseKey = std::pair<std::string, int>;  ///< A problem and a round.

  /// The first lane opens the store, and the others must be like it.
  void admit(const RunInfo& run) {
    const std::scoped_lock lock(mutex_);
    if (stopped_) return;
    if (!is_open_) return open(run);
    if (const auto differences = sweep_differences({sweep_.run}, {run}); !differences.empty()) {
      fail(ErrorKind::bad_input, "{} and {} are not alike; name one device\n  {}", sweep_.run.device.id,
           run.device.id, join(differences, "\n  "));
    }
    add_card(sweep_.run, run.device);
    if (store_) store_->set_run(sweep_.run);
  }

  void open(const RunInfo& run) {
    sweep_.run = run;
    if (!storage_.store.empty())
      store_ = storage_.resume ? ResultStore::resume(storage_.store, sweep_)
                               : ResultStore(storage_.store, run, sweep_.plan);
    is_open_ = true;
    for (const CaseRecord& record : sweep_.records) stored_before_.emplace(record.problem, record.round);
    if (storage_.reruns) choose_reruns();
    done_ = std::ssize(stored_before_);
    count();
  }

  /// A wrong result is a finding, which a second attempt must not hide.
  void choose_reruns() {
    for (const CaseRecord& record : sweep_.records) {
      if (is_unsettled(record)) reruns_.emplace(record.problem, record.round);
    }
    for (const CaseRecord& record : sweep_.records) {
      if (record.status == name(Status::wrong)) reruns_.erase({record.problem, record.round});
    }
    std::set<CaseKey> fresh;
    for (std::size_t i = sweep_.records.size(); i-- > 0 && std::ssize(fresh) < storage_.fresh_cases;)
      reruns_.erase(*fresh.emplace(sweep_.records[i].problem, sweep_.records[i].round).first);
    for (const CaseKey& key : reruns_) stored_before_.erase(key);
  }

  /// The next case's place and round.
  std::optional<std::pair<std::size_t, int>> take() {
    const std::scoped_lock lock(mutex_);
    while (!stopped_ && next_ < total_) {
      const std::size_t place = own_[static_cast<std::size_t>(next_) % own_.size()];
      const int round = static_cast<int>(next_++ / std::ssize(own_)) + 1;
      if (stored_before_.contains({sweep_.plan.cases[place].name, round})) continue;
      runner_.starting(sweep_, started_++, place);
      return std::pair(place, round);
    }
    return std::nullopt;
  }

  void keep(const CaseOutcome& outcome) {
    const std::scoped_lock lock(mutex_);
    const CaseKey key(outcome.records.at(0).problem, outcome.records[0].round);
    if (store_ && reruns_.contains(key)) {
      store_->replace(outcome.records);
      std::erase_if(sweep_.records,
                    [&](const CaseRecord& old) { return CaseKey(old.problem, old.round) == key; });
    } else if (store_) {
      store_->append(outcome.records);
    }
    sweep_.records.insert(sweep_.records.end(), outcome.records.begin(), outcome.records.end());
    ++done_;
    outcome.stored();
    count();
  }

  void count() {
    storage_.counted(done_, total_);
    if (done_ == total_) stopped_ = true;
  }

  const SweepStorage& storage_;
  const CaseRunner& runner_;
  const std::vector<std::size_t> own_;
  const std::int64_t total_;
  std::atomic<bool> stopped_ = false;

  std::mutex mutex_;  ///< Guards the rest, and the callbacks.
  StoredSweep sweep_;
  std::optional<ResultStore> store_;
  bool is_open_ = false;
  std::set<CaseKey> stored_before_;
  std::set<CaseKey> reruns_;
  std::set<std::string> warned_;
  std::int64_t next_ = 0;
  std::int64_t started_ = 0;
  std::int64_t done_ = 0;
};

}  // namespace

StoredSweep run_cases(const SweepPlan& plan, const SweepStorage& storage, const CaseRunner& runner) {
  SharedSweep shared(plan, storage, runner);
  if (runner.lanes == 1) {
    shared.run_lane(0);
  } else {
    shared.run_lanes();
  }
  return shared.finish();
}

}  // namespace warpsmith
