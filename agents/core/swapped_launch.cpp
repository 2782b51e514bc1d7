#include "core/swapped_launch.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <nlohmann/json.hpp>
#include <thread>

#include "core/agent.hpp"
#include "core/check_ledger.hpp"
#include "core/per_process.hpp"

namespace warpsmith::agent {
namespace {

/// A capture may be waiting for work that this thread has yet to submit, so the wait for one is limited. The
/// wait for a verdict need not be.
constexpr std::chrono::seconds longest_wait_for_capture(2);

struct SwapState {
  enum class Phase { idle, capturing, judging };

  std::atomic<std::int64_t> launches = 0;
  std::mutex mutex;
  Descriptor log;
  CheckLedger ledger{swap_settings().check_time_s};
  Phase phase = Phase::idle;  ///< A process has one check at a time.
  std::condition_variable check_ended;
};

using Phase = SwapState::Phase;

bool is_runner_gone() {
  const Descriptor file(open(runner_lock_path(folder()).c_str(), O_RDONLY | O_CLOEXEC));
  return !file || flock(file.get(), LOCK_SH | LOCK_NB) == 0;
}

}  // namespace

const SwapSettings& swap_settings() {
  static const auto* const parsed = new SwapSettings(settings().at("swap").get<SwapSettings>());
  return *parsed;
}

SwappedLaunch::SwappedLaunch() : dispatch_(per_process<SwapState>().launches++) {}

SwappedLaunch::~SwappedLaunch() {
  guarded([&] {
    auto& state = per_process<SwapState>();
    const std::scoped_lock lock(state.mutex);
    if (claim_) {
      state.phase = Phase::idle;
      state.check_ended.notify_all();
      state.ledger.record(key_, fate_, check_watch_.seconds());
    }
    append_to_log(state.log, swap_log_extension, std::string(1, static_cast<char>(fate_)));
  });
}

void SwappedLaunch::decide(const std::string& identity, const LaunchShape& shape,
                           const std::function<LaunchArguments()>& arguments, bool in_graph) {
  const SwapSettings& swap = swap_settings();
  if (!swap.program.empty() && !identity.empty() && identity != swap.program)
    return leave(LaunchFate::namesake);
  if (!swap.any_geometry && !same_geometry(shape, swap.shape)) return leave(LaunchFate::other_geometry);
  if (swap.check) {
    key_ = key_of(shape, arguments(), swap.scalars);
    const LaunchFate fate = consult_checks(in_graph);
    if (fate != LaunchFate::replaced && fate != LaunchFate::replaced_by_likeness) return leave(fate);
    replacing_fate_ = fate;
  }
  variant_shape_ = swap.variant_shape.apply(shape);
}

/// A launch whose check it begins counts as uncheckable until the verdict has come.
LaunchFate SwappedLaunch::consult_checks(bool in_graph) {
  auto& state = per_process<SwapState>();
  std::unique_lock lock(state.mutex);
  while (!state.check_ended.wait_for(lock, longest_wait_for_capture,
                                     [&] { return state.phase == Phase::idle; })) {
    if (state.phase == Phase::capturing) return LaunchFate::between_checks;
  }
  if (exists(mismatch_path(folder()))) return LaunchFate::after_mismatch;
  if (const std::optional<LaunchFate> fate = state.ledger.decide(key_, in_graph)) return *fate;
  if (is_runner_gone()) return LaunchFate::uncheckable;

  check_watch_ = {};
  const Path slot = checks_folder(folder()) / new_process_file("").filename();
  create_directory(slot);
  write_file_atomically(launch_kind_path(slot), key_.kind);
  claim_ = Claim{slot, dispatch_};
  state.phase = Phase::capturing;
  return LaunchFate::uncheckable;
}

void SwappedLaunch::await_verdict() {
  if (!claim_) return;
  {
    auto& state = per_process<SwapState>();
    const std::scoped_lock lock(state.mutex);
    state.phase = Phase::judging;
  }
  const Path verdict = verdict_path(claim_->folder);
  while (!exists(verdict)) {
    if (is_runner_gone()) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  fate_ = static_cast<LaunchFate>(read_file(verdict).at(0));
}

}  // namespace warpsmith::agent
