// The options that say which problems a command works on.
#pragma once

#include <string>
#include <vector>

#include "cli/long_sweep.hpp"
#include "cli/options/sweep_options.hpp"
#include "workflow/sweep/sweep.hpp"

namespace warpsmith::cli {

struct CaseList {
  std::vector<CountedProblem> cases;
  DamagedLines damaged;
  PerfConfigs perf_configs;
};

/// Declares `-c`, `--suite`, `--size`, the problem after `--`, and the sweep's options.
class CaseOptions {
 public:
  explicit CaseOptions(Options& options);

  const std::vector<std::string>& files() const { return files_; }

  /// Warns of skipped lines. With nothing given, the default suite. Throws `bad_input` if no case is left.
  /// A `task` has the files' problems from the process that submitted it.
  CaseList read(const DeviceInfo& device, bool convolutions_by_default = false,
                const std::optional<SlurmTask>& task = {}) const;

  /// Reads the files, once for all of Slurm's tasks. Throws as `read` does.
  Submission submission(const std::string& command, bool convolutions_by_default, int rounds) const;

 private:
  CaseList with_files(ProblemList list, const DeviceInfo& device, bool convolutions_by_default) const;

  SweepOptions sweep_;
  std::vector<std::string> files_;
  std::vector<std::string> suites_;
  std::vector<std::string> sizes_;
  std::vector<std::string> problem_;
};

/// For `SweepSession::keeping`. The order of the cases does not count.
std::string subject_of(const std::string& command, const std::vector<CountedProblem>& cases);

}  // namespace warpsmith::cli
