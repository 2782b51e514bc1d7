// Runs a user's program, unmodified, with the agents loaded into it and into its children.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "base/process/subprocess.hpp"

namespace warpsmith {

/// The part of a run that counts: the time during which all the conditions that are set hold.
struct Window {
  double delay_s = 0;                ///< From the program's start.
  std::optional<double> duration_s;  ///< From the end of the delay.
  std::string nvtx_range;            ///< While any thread of the process is inside it; "NAME[@DOMAIN]".
  bool profiler_api = false;         ///< Between cudaProfilerStart and cudaProfilerStop.
};

struct AgentRun {
  std::vector<std::string> command;
  /// An object with "mode" and whatever that mode reads. The runner adds "folder" and "window".
  const Json& settings;
  Path folder;  ///< Where the agents write. It must exist, and serve this run alone.
  Window window;
  std::optional<double> timeout_s;
  /// Polled while the program runs, with the seconds since its start. It may be empty.
  std::function<bool(double)> should_stop;
  double grace_s = 5;                              ///< From SIGTERM to SIGKILL, when it is stopped.
  std::map<std::string, std::string> environment;  ///< Set on top of ours.
};

struct AgentMessages {
  std::vector<std::string> warnings;
  std::vector<std::string> errors;
};

struct AgentOutcome {
  ExitStatus exit;
  bool stopped = false;  ///< We ended it, for `should_stop` or the timeout.
  bool timed_out = false;
  bool interrupted = false;  ///< The user pressed Ctrl-C, or we were asked to end.
  int left_running = 0;      ///< Its processes that outlived it.
  AgentMessages messages;
};

/// The program keeps our standard streams and terminal. Ctrl-C and SIGTERM reach it and do not end us; the
/// third kills it. To stop it, all its processes get SIGTERM, and SIGKILL after `grace_s`.
/// Under an `Embedder` that wants to stop, the program is stopped so and `interrupted` is thrown.
/// WARPSMITH_OPENCL_HOOK=layer or preload overrides the choice of the way into OpenCL.
AgentOutcome run_under_agents(const AgentRun& run);

/// What the agents have reported in `folder` so far, without repeats.
AgentMessages read_agent_messages(const Path& folder);

}  // namespace warpsmith
