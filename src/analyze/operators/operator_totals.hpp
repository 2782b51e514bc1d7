// A trace's operators by the device time that they took, each beside its floor.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyze/operators/operator_cost.hpp"
#include "analyze/work.hpp"

namespace warpsmith {

struct Context;

/// All calls of one operator with the same shapes and the same work, start-up included. Each replay of a
/// graph is a call of the operators that were captured in it.
struct OperatorTotal {
  std::string name;
  std::string shapes;  ///< As the trace has them: a JSON array with an item for each input, or empty.
  std::string text;    ///< The name and the shapes, short enough to read.
  std::int64_t calls = 0;
  double total_ns = 0;   ///< The sum of the durations of its kernels and copies.
  double steady_ns = 0;  ///< The part of that which is in the steady state.
  std::optional<OperatorCost> cost;
  std::optional<OperatorFloor> floor;  ///< Of one call.
  std::vector<std::string> scopes;     ///< The modules or functions that call it, costliest first.
  bool has_unscoped_calls = false;

  /// To follow its name: " in Block > GELU (+2)". Empty if it has no scopes.
  std::string scope_text() const;
  double mean_ns() const { return total_ns / static_cast<double>(calls); }
};

struct OperatorGroup : OperatorTotal {
  std::int64_t steady_calls = 0;
  std::vector<WorkId> steady_work;
};

/// Those that gave a device work, costliest in the steady state first. Reads all of `context` but its
/// operators.
std::vector<OperatorGroup> group_operators(const Context& context);

}  // namespace warpsmith
