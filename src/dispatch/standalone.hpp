// Writes a plan out as one CUDA file that needs nothing but nvcc.
#pragma once

#include <string>

#include "generate/core/plan.hpp"

namespace warpsmith {

struct StandaloneSource {
  std::string name;  ///< The launcher's, which differs for each problem and configuration.
  std::string text;
};

/// The kernels, and a launcher that makes the plan's launches. Several such files link into one program.
StandaloneSource standalone_source(const Problem& problem, const KernelPlan& plan, const DeviceInfo& device);

}  // namespace warpsmith
