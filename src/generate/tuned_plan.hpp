// Plans a problem with the tuning database's winner, where there is one that still holds.
#pragma once

#include <string>

#include "generate/core/plan.hpp"
#include "tuning/tuning_db.hpp"

namespace warpsmith {

/// Changes with the code that the plan runs.
std::string kernel_version(const KernelPlan& plan);

struct TunedPlan {
  KernelPlan plan;
  const TuningEntry* winner = nullptr;  ///< In the table; null if the plan is the cost model's choice.
  std::string note;                     ///< Why a stale entry was ignored; empty if none stood in the way.

  /// As reports give it.
  const char* state() const { return winner != nullptr ? "tuned" : note.empty() ? "untuned" : "stale"; }
};

/// The newest winner that counts under the table's conditions and whose kernel is unchanged, else as
/// `plan_problem`, which may throw `unsupported`.
TunedPlan plan_tuned(const Problem& problem, const DeviceInfo& device, const TuningTable& table);

}  // namespace warpsmith
