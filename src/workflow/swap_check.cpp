#include "workflow/swap_check.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <tuple>

#include "base/strings.hpp"
#include "device/device_lock.hpp"

namespace warpsmith {

namespace fs = std::filesystem;

SwapChecker::SwapChecker(Path agent_folder, ReplayRequest request, Variant variant, SwapSettings swap,
                         std::vector<CapturedArgument> declared)
    : folder_(std::move(agent_folder)),
      request_(std::move(request)),
      variant_(std::move(variant)),
      swap_(std::move(swap)),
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

bool SwapChecker::passes(const Path& slot) {
  std::string launch = "a launch";
  try {
    throw_refusal(slot);
    const Reproducer reproducer = read_with_declarations(slot);
    launch = fmt::format("launch {} ({})", reproducer.dispatch, describe(reproducer.shape));
    ReplaySettings settings = request_.settings;
    settings.folder = slot;
    const DeviceInfo device = choose_replay_device(reproducer, settings.device);
    const DeviceLock lock(device, request_.warn);
    Replayer replayer(settings);
    if (const Validation& original = replayer.prepare_judging(); !original.passed)
      fail(ErrorKind::failed, "the original does not replay: {}", original.details.front());
    replayer.set_variant(variant_, swap_.shape_for(reproducer.shape));
    const Validation validation = replayer.validate_variant();
    if (validation.passed) {
      ++checks_.passed;
      for (const std::string& detail : validation.details) {
        if (detail.starts_with("inconclusive") && checks_.doubts.insert(detail).second)
          request_.warn(fmt::format("the check of {} is {}", launch, detail));
      }
      return true;
    }
    checks_.mismatch = fmt::format("{}: {}", launch, validation.details.front());
    request_.warn(fmt::format("MISMATCH on {}\nFrom here on the original runs, and nothing is replaced",
                              checks_.mismatch));
    write_file_atomically(mismatch_path(folder_), "");
  } catch (const std::exception& error) {
    ++checks_.impossible;
    request_.warn(fmt::format("CANNOT CHECK {}, so its shape is not replaced: {}", launch, error.what()));
  }
  return false;
}

void SwapChecker::poll() noexcept {
  try {
    for (const auto& entry : fs::directory_iterator(checks_folder(folder_))) {
      const Path& slot = entry.path();
      if (fs::exists(verdict_path(slot)) || !(has_reproducer(slot) || has_refusal(slot))) continue;
      const bool passed = checks_.mismatch.empty() && passes(slot);
      fs::remove_all(capture_folder(slot));
      write_file_atomically(verdict_path(slot), passed ? passing_verdict : "");
    }
  } catch (const std::exception& error) {
    // With no way to answer them, the agents are let go, and check and replace no new shape.
    if (!lock_) return;
    lock_ = Descriptor();
    ++checks_.impossible;
    request_.warn(fmt::format("CANNOT CHECK any more launches: {}", error.what()));
  }
}

}  // namespace warpsmith
