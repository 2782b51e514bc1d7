// Traces a program and stores the trace; reads stored traces back.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "record/runner.hpp"
#include "trace/trace.hpp"

namespace warpsmith {

struct ProfileRequest {
  std::vector<std::string> command;
  Window window;
  bool keep_running = false;  ///< Leave the program be when `window.duration_s` runs out.
  bool record_calls = true;   ///< CUDA's and HIP's API calls, which cost the launching thread time.
  std::optional<double> timeout_s;
  std::vector<std::string> window_flags;  ///< `window`, as the trace will repeat it in commands.
  bool with_arguments = false;            ///< The trace holds the whole command, and not only the program.
  bool record_operators = false;  ///< Have PyTorch name its operators and modules, for graphs' kernels too.
};

/// Runs the program, and calls `deliver` once: when it ends or, with `keep_running`, when the window does.
/// The agents' messages, errors too, are among the trace's warnings, and a crash, an exit code other than 0
/// or a timeout is among its failures. A HIP program runs under rocprofv3.
AgentOutcome profile_program(const ProfileRequest& request, const std::function<void(const Trace&)>& deliver);

/// "PROGRAM.wstrace" in the current folder or, if that is taken, "PROGRAM-2.wstrace" and so on. As one rank
/// of many, it is "PROGRAM-HOST-rankN-PID.wstrace".
Path unused_trace_path(const std::vector<std::string>& command);

/// The files that `command` may name: its words, and its program in each folder of the PATH.
std::vector<std::string> files_named_by(const std::vector<std::string>& command);

/// Cuts a stored trace to `window`. Throws `bad_input` if it lacks the range that the window names.
void select_window(Trace& trace, const Window& window);

/// The files as one run, cut by `select_window`.
Trace load_traces(const std::vector<std::string>& paths, const Window& window = {});

}  // namespace warpsmith
