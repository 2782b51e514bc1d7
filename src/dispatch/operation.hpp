// What an `Operation` holds.
#pragma once

#include <span>
#include <warpsmith/dispatcher.hpp>

#include "dispatch/context.hpp"
#include "dispatch/selection.hpp"

namespace warpsmith {

/// No kernel asks more of an operand, and a workspace always has this much.
inline constexpr int full_alignment_bytes = 256;

/// A call's handles, in the order of the signature.
using Handles = std::span<const void* const>;

inline std::array<const void*, 4> handles_of(const Operands& operands) {
  return {operands.a, operands.b, operands.c, operands.d};
}

/// The largest power of two, up to `full_alignment_bytes`, that divides the address of every tensor in use.
int alignment_of(Handles handles, const Signature& signature);

struct Operation::State {
  State(std::shared_ptr<CallerContext> owner, const Problem& problem, Selection selection);

  void run(Handles handles, const Workspace& workspace, void* stream) const;

  std::shared_ptr<CallerContext> context;
  std::unique_ptr<LoadedPlan> loaded;
  std::string line;
  std::string config;
  std::string note;
  bool is_tuned;
  std::int64_t workspace_bytes;
  int alignment_bytes;
  int better_alignment_bytes;  ///< As in `Selection`.
  Signature signature;
  std::vector<Conflict> conflicts;
};

}  // namespace warpsmith
