// Tuning as the commands run it and report on it: `tune`, `bench` and `merge`.
#pragma once

#include "cli/options/case_options.hpp"
#include "workflow/sweep/tune.hpp"

namespace warpsmith::cli {

struct TuneJob {
  const CaseOptions& cases;
  bool convolutions_by_default = false;
  std::function<std::vector<DeviceInfo>()> choose_devices;
  TuneSettings settings;
  std::string log;  ///< A file to append each search to; empty for none.
};

/// Shows progress, writes the report, and returns the exit code.
int tune_and_report(const TuneJob& job, const LongSweep& sweep, const Output& output);

/// Gives each task a tuning database of its own, with the winners that `database` has when it is submitted.
Submission with_winners(Submission submission, const Path& database);

void tell_of_winners(const AddedWinners& added, const Path& database);

}  // namespace warpsmith::cli
