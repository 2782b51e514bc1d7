// One piece of advice, with its evidence and what it would gain.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

enum class Priority { high, medium, info };

/// "HIGH", "MEDIUM", "INFO".
std::string_view name(Priority priority);

struct NextCommand {
  std::string description;
  std::string full_command;  ///< Quoted for a shell.
};

/// What a rule says. Each text is whole sentences.
struct Advice {
  std::string id;        ///< The rule's: "launch_overhead".
  std::string category;  ///< "host", "transfer", "kernel", "communication", "collection" or "summary".
  std::string issue;     ///< What is wrong, in one line.
  std::string evidence;  ///< In this trace's own numbers.
  std::string suggestion;
  std::vector<std::string> actions;
  std::vector<NextCommand> commands;
  std::vector<std::string> kernels;  ///< The short names of those that it is about.
};

struct Recommendation : Advice {
  Priority priority = Priority::info;
  /// Of the steady state's wall time with no profiler. No moment is in two recommendations' times.
  double recoverable_ns = 0;
  double out_of_ns = 0;  ///< That wall time or, with no timeline, all kernel time.
  /// Of the whole steady state, if this alone is fixed. It holds the speed-up that
  /// `recoverable_ns` implies, also where fixes that rank higher have taken some of the same time.
  double speedup_low = 1;
  double speedup_high = 1;
};

}  // namespace warpsmith
