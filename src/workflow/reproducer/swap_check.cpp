#include "workflow/reproducer/swap_check.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <tuple>

#include "device/device_lock.hpp"

namespace warpsmith {

namespace fs = std::filesystem;

SwapChecker::SwapChecker(Path agent_folder, ReplayRequest request, Variant variant, ShapeRule shape,
                         std::vector<CapturedArgument> declared)
    : folder_(std::move(agent_folder)),
      request_(std::move(request)),
      variant_(std::move(variant)),
      shape_(std::move(shape)),
      declared_(std::move(declared)),
      lock_(open(runner_lock_path(folder_).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)) {
  if (!lock_ || flock(lock_.get(), LOCK_EX) != 0) {
    fail(ErrorKind::missing, "cannot lock a file in {}: {}; set TMPDIR to a local folder", folder_.string(),
         errno_text());
  }
  fs::create_directory(checks_folder(folder_));
}

/// An agent cannot tell the names and types of a Triton kernel's arguments, which `extract` has recorded.
Reproducer SwapChecker::read_with_declarations(const Path& slot) const {
  Reproducer reproducer = read_reproducer(slot);
  if (reproducer.arguments.size() != declared_.size()) return reproducer;
  bool has_changed = false;
  for (std::size_t i = 0; i < declared_.size(); ++i) {
    auto captured = std::tie(reproducer.arguments[i].name, reproducer.arguments[i].type);
    const auto declared = std::tie(declared_[i].name, declared_[i].type);
    if (declared_[i].name.empty() || captured == declared) continue;
    captured = declared;
    has_changed = true;
  }
  // The replay's worker reads them from there.
  if (has_changed) write_reproducer(slot, reproducer);
  return reproducer;
}

/// Throws if the variant cannot be judged on this launch.
Validation SwapChecker::validate(const Path& slot, const Reproducer& reproducer) {
  ReplaySettings settings = request_.settings;
  settings.folder = slot;
  // The race detector takes seconds, and what it finds depends little on a launch's scalars or grid.
  settings.detects_races = raced_blocks_.insert(shape_.apply(reproducer.shape).block).second;
  const DeviceLock lock(choose_replay_device(reproducer, settings.device), request_.warn);
  Replayer replayer(settings);
  if (const Validation& original = replayer.prepare_judging(); !original.passed)
    fail(ErrorKind::failed, "the original does not replay: {}", original.details.front());
  replayer.set_variant(variant_, shape_.apply(reproducer.shape));
  return replayer.validate_variant();
}

/// For a validation that found no fault.
LaunchFate SwapChecker::weigh_pass(const std::string& kind, const std::string& launch,
                                   const Validation& validation) {
  for (const std::string& gap : validation.unexamined) {
    if (reported_gaps_.insert(gap).second) request_.warn("not examined: " + gap);
  }
  if (!validation.conclusive) {
    const std::string& doubt = validation.doubt;
    if (!request_.accept_inconclusive) {
      doubts_by_kind_[kind] = fmt::format("{}: {}", launch, doubt);
      return LaunchFate::inconclusive;
    }
    if (accepted_doubts_.insert(doubt).second)
      request_.warn(fmt::format("the check of {} is accepted, though inconclusive: {}", launch, doubt));
  }
  proven_kinds_.insert(kind);
  return LaunchFate::passed;
}

void SwapChecker::note_obstacle(const std::string& launches, const std::string& reason) {
  if (std::ranges::count(findings_.obstacles, reason) > 0) return;
  findings_.obstacles.push_back(reason);
  request_.warn(fmt::format("CANNOT CHECK {}, so the original runs: {}", launches, reason));
}

LaunchFate SwapChecker::judge(const Path& slot) {
  if (!findings_.mismatch.empty()) return LaunchFate::after_mismatch;
  std::string launch = "a launch";
  try {
    throw_refusal(slot);
    const Reproducer reproducer = read_with_declarations(slot);
    launch = fmt::format("launch {} ({})", reproducer.dispatch, describe(reproducer.shape));
    const Validation validation = validate(slot, reproducer);
    if (validation.passed) return weigh_pass(read_file(launch_kind_path(slot)), launch, validation);
    findings_.mismatch = fmt::format("{}: {}", launch, validation.details.front());
    request_.warn(fmt::format("MISMATCH on {}\nFrom here on the original runs, and nothing is replaced",
                              findings_.mismatch));
    write_file_atomically(mismatch_path(folder_), "");
    return LaunchFate::mismatched;
  } catch (const std::exception& error) {
    note_obstacle(launch + " or those like it", error.what());
    return LaunchFate::uncheckable;
  }
}

SwapFindings SwapChecker::findings() const {
  SwapFindings all = findings_;
  for (const auto& [kind, doubt] : doubts_by_kind_) {
    if (!proven_kinds_.contains(kind)) all.unproven.push_back(doubt);
  }
  return all;
}

void SwapChecker::poll() noexcept {
  try {
    for (const auto& entry : fs::directory_iterator(checks_folder(folder_))) {
      const Path& slot = entry.path();
      if (fs::exists(verdict_path(slot)) || !(has_reproducer(slot) || has_refusal(slot))) continue;
      const LaunchFate verdict = judge(slot);
      fs::remove_all(capture_folder(slot));
      write_file_atomically(verdict_path(slot), std::string(1, static_cast<char>(verdict)));
    }
  } catch (const std::exception& error) {
    // With no way to answer them, the agents are let go, and check and replace no new launch.
    if (!lock_) return;
    lock_ = Descriptor();
    note_obstacle("any more launches", error.what());
  }
}

}  // namespace warpsmith
