// The options of commands that run a user's program: which program, and which part of its run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "record/runner.hpp"

namespace warpsmith::cli {

/// `--delay`, `--duration`, `--nvtx` and, where a program is run, `--profiler-api`.
class WindowOptions {
 public:
  explicit WindowOptions(Options& options, bool runs_program = true);
  WindowOptions(const WindowOptions&) = delete;
  WindowOptions& operator=(const WindowOptions&) = delete;

  Window window() const;
  /// The options as they were given, for another command line.
  std::vector<std::string> flags() const;

 private:
  Window window_;
  std::optional<double> delay_s_;
};

/// The program, from `-- CMD...` or from `--cmd "STRING"`.
class ProgramOptions {
 public:
  explicit ProgramOptions(Options& options);
  ProgramOptions(const ProgramOptions&) = delete;
  ProgramOptions& operator=(const ProgramOptions&) = delete;

  /// Throws `bad_input` unless exactly one of the two was given.
  std::vector<std::string> command() const;

 private:
  std::vector<std::string> words_;
  std::string line_;
};

}  // namespace warpsmith::cli
