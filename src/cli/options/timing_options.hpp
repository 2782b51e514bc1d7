// The options that steer the timer.
#pragma once

#include <optional>

#include "cli/command.hpp"
#include "measure/timing/race.hpp"

namespace warpsmith::cli {

/// `--back-to-back`, which `bench` and `tune` have.
class MethodOption {
 public:
  explicit MethodOption(Options& options);
  MethodOption(const MethodOption&) = delete;
  MethodOption& operator=(const MethodOption&) = delete;

  TimingMethod method() const {
    return back_to_back_ ? TimingMethod::back_to_back : TimingMethod::in_program;
  }

 private:
  bool back_to_back_ = false;
};

class TimingOptions {
 public:
  /// `samples_flag` is the command's spelling of `--iterations`.
  explicit TimingOptions(Options& options, const std::string& samples_flag = "--iterations");
  TimingOptions(const TimingOptions&) = delete;
  TimingOptions& operator=(const TimingOptions&) = delete;

  TimingSettings settings(std::optional<double> usual_sample_time_s = {}) const;
  double timeout_s() const { return timeout_s_.value_or(300); }

 private:
  bool warm_ = false;
  std::optional<std::int64_t> warmup_;
  std::optional<std::int64_t> samples_;
  std::optional<std::int64_t> retries_;
  std::optional<double> sample_time_s_;
  std::optional<double> timeout_s_;
};

}  // namespace warpsmith::cli
