// Chooses the kernel for a library call, with no device at hand.
#pragma once

#include <climits>
#include <functional>
#include <warpsmith/dispatcher.hpp>

#include "generate/core/plan.hpp"
#include "tuning/tuning_db.hpp"

namespace warpsmith {

struct Selection {
  KernelPlan plan;
  bool is_tuned = false;
  std::string note;
  /// Operands with this alignment or more would get another kernel.
  int better_alignment_bytes = INT_MAX;
};

/// Whether a kernel may be used, with what its user should know.
struct Clearance {
  bool may_run = true;
  std::string note;
};

using Clearing = std::function<Clearance(const KernelPlan&)>;

struct Selector {
  DeviceInfo device;
  std::shared_ptr<const TuningTable> tuning;
  std::optional<KernelConfig> config;

  /// The tuned configuration, or else the cost model's best, among those that `config` and the operands'
  /// alignment allow, and that `clear` then lets run. Throws `unsupported` with the reason.
  Selection select(const Problem& problem, int alignment_bytes, const Clearing& clear = {}) const;
};

}  // namespace warpsmith
