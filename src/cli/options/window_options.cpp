#include "cli/options/window_options.hpp"

#include "base/error.hpp"
#include "base/text/command_words.hpp"

namespace warpsmith::cli {

WindowOptions::WindowOptions(Options& options, bool runs_program) {
  options.group("Window");
  options.real("--delay", "SECONDS", delay_s_, 0, "Leave out this long from the start");
  options.real("--duration", "SECONDS", window_.duration_s, 0.001,
               "End the window this long after the delay");
  options.option("--nvtx", "RANGE", window_.nvtx_range, "Only while a thread is inside this NVTX range");
  if (runs_program) {
    options.flag("--profiler-api", window_.profiler_api,
                 "Only between cudaProfilerStart and cudaProfilerStop");
  }
  options.group("Options");
}

Window WindowOptions::window() const {
  Window window = window_;
  window.delay_s = delay_s_.value_or(0);
  return window;
}

std::vector<std::string> WindowOptions::flags() const {
  std::vector<std::string> words;
  if (delay_s_) words.insert(words.end(), {"--delay", fmt::format("{}", *delay_s_)});
  if (window_.duration_s) words.insert(words.end(), {"--duration", fmt::format("{}", *window_.duration_s)});
  if (!window_.nvtx_range.empty()) words.push_back("--nvtx=" + window_.nvtx_range);
  if (window_.profiler_api) words.emplace_back("--profiler-api");
  return words;
}

ProgramOptions::ProgramOptions(Options& options) {
  options.trailing("PROGRAM [ARGUMENT...]", words_);
  options.option("--cmd", "STRING", line_, "The program and its arguments as one string, in place of --");
}

std::vector<std::string> ProgramOptions::command() const {
  if (!words_.empty() && !line_.empty()) {
    fail(ErrorKind::bad_input, "give the program after -- or with --cmd, not both");
  }
  std::vector<std::string> words = line_.empty() ? words_ : split_command(line_);
  if (words.empty())
    fail(ErrorKind::bad_input, "give the program to run after --, as in: -- python train.py");
  return words;
}

}  // namespace warpsmith::cli
