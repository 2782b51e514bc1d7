// A suite's problem that is one of KernelBench's files. The Python in suite_harness/ runs it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "device/device_lock.hpp"
#include "workflow/suite/suite_problems.hpp"
#include "workflow/suite/suite_step.hpp"

namespace warpsmith {

class ModelHarness {
 public:
  /// Unpacks the harness, and takes the GPU's lock. Throws `missing` if there is no PyTorch or no such
  /// device.
  ModelHarness(const SuiteRequest& request, const Warn& warn);

  const TorchSetup& setup() const { return setup_; }
  /// Every device of this one's model that PyTorch sees, this one included. Warns of the other GPUs.
  std::vector<std::string> devices_alike(const Warn& warn) const;

  /// The baseline and the trace in one process, and the candidate in another. Failures go into `result`.
  void run(const SuiteProblem& problem, SuiteResult& result) const;

 private:
  SuiteSteps steps_in(const Path& folder, const Path& output) const;
  /// The harness's command, with `words` added to those that every step takes. It forgets the last answer.
  std::vector<std::string> command(const std::vector<std::string>& words) const;
  Path answer_path() const { return scratch_.path() / "answer.json"; }
  Json answer() const;
  CandidateResult judge(const SuiteProblem& problem, const SuiteSteps& steps, double baseline_ns) const;

  const SuiteRequest& request_;
  TemporaryFolder scratch_;
  TorchSetup setup_;
  std::vector<std::string> gpu_names_;
  std::optional<DeviceLock> lock_;
};

}  // namespace warpsmith
