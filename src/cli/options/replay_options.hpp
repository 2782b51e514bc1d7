// The options that `validate`, `replay` and `swap` share: the reproducer, the variant and the tolerances.
#pragma once

#include "cli/options/device_option.hpp"
#include "cli/output.hpp"
#include "workflow/reproducer/replay.hpp"

namespace warpsmith::cli {

/// This program, as a worker that replays.
std::vector<std::string> replay_worker_command();

/// Gives the exit code of a replay, and says why it is 1 where `output` does not show it.
int conclude(const Replay& done, const Output& output);

class ReplayOptions {
 public:
  /// `dumps` adds `--dump-output`.
  ReplayOptions(Options& options, bool dumps);

  ReplayRequest request(double timeout_s = 300) const;
  /// The variant, and the reproducer's files.
  std::vector<std::string> inputs() const;

 private:
  DeviceOption device_;
  std::string folder_;
  std::string variant_;
  std::vector<std::string> defines_;
  std::string grid_;
  std::string block_;
  std::optional<std::int64_t> shared_bytes_;
  BufferRules rules_;
  bool accept_inconclusive_ = false;
  bool dump_ = false;
};

}  // namespace warpsmith::cli
