// Benchmarks a list of problems, storing each case as it finishes.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/supervisor.hpp"
#include "device/runtimes.hpp"
#include "problem/list.hpp"
#include "vendor/amd/driver_call.hpp"
#include "workflow/sweep/case_runner.hpp"

namespace warpsmith {

struct SweepSettings {
  BenchSettings bench;
  DriverSettings drivers;  ///< Its counts and its time limit are taken from `bench`.
  int rounds = 1;          ///< Each in a new process.
  SweepStorage storage;
  DamagedLines damaged;  ///< Of the list, to be kept with the results.
};

struct SweepObserver {
  std::function<void(const std::string& warning)> warn = [](const std::string&) {};
  /// Before each case, with the number that this run has started before it.
  std::function<void(std::int64_t done, const Problem& next)> starting = [](std::int64_t, const Problem&) {};
  std::function<void(const std::vector<Result>& results)> finished = [](const std::vector<Result>&) {};
};

/// As `choose_device`. But if ROCm's drivers are the only providers, the default is the first AMD GPU, and
/// our HIP runtime need not work.
DeviceChoice choose_sweep_device(const std::string& request, const std::vector<std::string>& providers);

/// Runs on all the devices at once, as `run_cases` does, and holds the lock of each while it has work.
StoredSweep sweep_benchmarks(const std::vector<DeviceInfo>& devices, const std::vector<CountedProblem>& cases,
                             const SweepSettings& settings, const SweepObserver& observer = {});

/// The same on one device.
Results run_sweep(const DeviceInfo& device, const std::vector<CountedProblem>& cases,
                  const SweepSettings& settings, const SweepObserver& observer = {});

}  // namespace warpsmith
