#include "cli/options/timing_options.hpp"

#include <algorithm>

namespace warpsmith::cli {

MethodOption::MethodOption(Options& options) {
  options.group("Timing");
  options.flag("--back-to-back", back_to_back_,
               "Time a chain of one kernel (default: what a launch adds after an ordinary kernel)");
  options.group("Options");
}

TimingOptions::TimingOptions(Options& options, const std::string& samples_flag) {
  options.group("Timing");
  options.flag("--warm", warm_, "Leave operands in the cache between launches");
  options.integer("--warmup", "N", warmup_, 0, "Samples to discard first (default: 50 ms of them)");
  options.integer(samples_flag, "N", samples_, 1,
                  "Take exactly this many samples (default: until the interval is tight)");
  options.real("--sample-time", "SECONDS", sample_time_s_, 0,
               "Stop sampling a case after this long (default 1)");
  options.integer("--retries", "N", retries_, 0, "New attempts at a disturbed timing (default 2)");
  options.real("--timeout", "SECONDS", timeout_s_, 0.001, "Give up on a case after this long (default 300)");
  options.group("Options");
}

TimingSettings TimingOptions::settings(std::optional<double> usual_sample_time_s) const {
  TimingSettings settings{.warm = warm_, .stop = {.warmup_turns = warmup_, .samples = samples_}};
  settings.stop.budget_s = sample_time_s_.value_or(usual_sample_time_s.value_or(settings.stop.budget_s));
  settings.retries = static_cast<int>(std::min<std::int64_t>(retries_.value_or(settings.retries), 1000));
  return settings;
}

}  // namespace warpsmith::cli
