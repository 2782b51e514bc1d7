// Child processes, always exec'd and never through a shell.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files/files.hpp"

namespace warpsmith {

struct ProcessSpec {
  std::vector<std::string> command;                ///< The program is looked for on the PATH.
  std::map<std::string, std::string> environment;  ///< Set on top of ours.
  Path folder;                                     ///< The working folder; empty keeps ours.
  std::map<int, int> descriptors;                  ///< The child's number for each of ours that it gets.
  /// Its own process group: the terminal's signals miss it, and `signal` reaches its children too.
  bool own_group = false;
  std::vector<std::string> unset;  ///< Variables of ours that it does not get.
};

struct ExitStatus {
  int code = 0;
  int signal = 0;  ///< The one that killed it, or 0.

  bool succeeded() const { return code == 0 && signal == 0; }
  int shell_code() const { return signal != 0 ? 128 + signal : code; }
  /// "exited with code 3", "was killed by signal 11 (Segmentation fault)".
  std::string describe() const;
};

/// A running child, killed on destruction if it has not ended.
class Process {
 public:
  /// Throws `bad_input` if the program cannot be started.
  explicit Process(const ProcessSpec& spec);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  void signal(int number) const;
  ExitStatus wait();
  /// Nothing if it is still running after `seconds`.
  std::optional<ExitStatus> wait_for(double seconds);

 private:
  bool reap(int flags);

  pid_t pid_ = 0;
  bool own_group_;
  std::optional<ExitStatus> exit_;
};

struct Captured {
  ExitStatus exit;
  bool timed_out = false;
  std::string out;
  std::string err;
};

/// Runs a program to its end. After `timeout_s` its whole process group is killed.
Captured run_captured(ProcessSpec spec, std::string_view input, double timeout_s);

/// A file in memory with no name, to stand in for a child's standard stream.
Descriptor memory_file(std::string_view content = {});
/// Everything in a `memory_file`.
std::string read_memory_file(const Descriptor& file);

}  // namespace warpsmith
