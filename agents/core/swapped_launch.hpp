// The agents' side of `swap`, under every runtime. A new launch runs the original and is captured. The runner
// validates the variant on that capture in a process of its own, so a wrong variant never touches the
// program. Everything here is safe to call from several threads.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/stopwatch.hpp"
#include "core/capture.hpp"
#include "core/launch_key.hpp"

namespace warpsmith::agent {

const SwapSettings& swap_settings();

/// One launch of a kernel of the swapped name. It logs its fate when it is destroyed, so each launch is
/// counted exactly once, whatever is thrown on the way.
class SwappedLaunch {
 public:
  SwappedLaunch();
  SwappedLaunch(const SwappedLaunch&) = delete;
  SwappedLaunch& operator=(const SwappedLaunch&) = delete;
  ~SwappedLaunch();

  /// Afterwards it has a `variant_shape`, a `claim`, or neither if the launch is to be left alone. `identity`
  /// is that of the launch's code. A launch that is only being recorded `in_graph` cannot be checked. It
  /// waits for another thread's check to end.
  void decide(const std::string& identity, const LaunchShape& shape,
              const std::function<LaunchArguments()>& arguments, bool in_graph = false);

  /// What to launch the variant with. Then call `note_replaced` or `leave`.
  const std::optional<LaunchShape>& variant_shape() const { return variant_shape_; }
  void note_replaced() { fate_ = replacing_fate_; }
  void leave(LaunchFate reason) { fate_ = reason; }

  /// Where to capture the original, as for `extract`.
  const std::optional<Claim>& claim() const { return claim_; }
  /// Call when the capture has ended, in a reproducer or a refusal. Blocks until the runner has judged it.
  void await_verdict();

 private:
  LaunchFate consult_checks(bool in_graph);

  std::int64_t dispatch_;
  LaunchFate fate_ = LaunchFate::failed;
  LaunchFate replacing_fate_ = LaunchFate::replaced;
  std::optional<LaunchShape> variant_shape_;
  std::optional<Claim> claim_;
  LaunchKey key_;
  Stopwatch check_watch_;
};

}  // namespace warpsmith::agent
